// How an index outside an axis finds its sample.
#pragma once

#include <faltung/detail/model/basics.hpp>

namespace faltung {

/// What lies beyond one side of an axis. The comments show the three samples to the left of `a b c d`.
enum class Boundary : unsigned char {
  constant,     ///< `f f f`, where f is Options::fill
  nearest,      ///< `a a a`
  reflect,      ///< `c b a`
  mirror,       ///< `d c b`; on an axis of one sample it acts as reflect
  odd_reflect,  ///< `-c -b -a`
  odd_mirror,   ///< `-d -c -b`
  wrap,         ///< `b c d`; both sides of the axis must have it
  ghost,        ///< nothing: the input already holds the ghost cells of this side
};

namespace detail {

FALTUNG_INLINE constexpr bool is_odd(Boundary b) { return b == Boundary::odd_reflect || b == Boundary::odd_mirror; }
FALTUNG_INLINE constexpr bool is_mirror(Boundary b) { return b == Boundary::mirror || b == Boundary::odd_mirror; }
FALTUNG_INLINE constexpr bool turns_back(Boundary b) { return b == Boundary::reflect || is_mirror(b) || is_odd(b); }

/// The samples at the end of an axis of n that are not repeated beyond it: a mirror's own.
template <class I>
FALTUNG_INLINE constexpr I gap_of(Boundary side, I n) {
  return is_mirror(side) && n > 1 ? 1 : 0;
}

/// Where an index lands. The sample is `sign` times the one at `index`, or the fill value if `sign` is 0, so the signs
/// of several axes combine by multiplication. `index` is always inside the axis.
template <class I>
struct Folded {
  I index;
  int sign;
};

/// Folds `i` into [0, n), n > 0, as often as it takes. Beyond a ghost side there is no sample: only the overhang of a
/// tile asks for one, and gets the fill value.
template <class I>
FALTUNG_INLINE constexpr Folded<I> fold(I i, I n, Boundary low, Boundary high) {
  int sign = 1;
  while (i < 0 || i >= n) {
    const Boundary side = i < 0 ? low : high;
    if (side == Boundary::nearest) return {i < 0 ? 0 : n - 1, sign};
    if (side == Boundary::wrap) {
      i = i < 0 ? i + n : i - n;
      return {i < 0 || i >= n ? (i % n + n) % n : i, sign};
    }
    if (!turns_back(side)) return {0, 0};

    const I low_gap = gap_of(low, n);
    const I high_gap = gap_of(high, n);
    if (magnitude(i) / 8 > n && turns_back(low) && turns_back(high)) {
      // Four folds restore the sign and move the index by one cycle. One cycle is kept, since the sign with which an
      // index arrives on a mirror's own sample depends on the side that it comes from.
      const I cycle = 2 * (2 * n - low_gap - high_gap);
      i = i % cycle + (i < 0 ? -cycle : cycle);
    }
    i = i < 0 ? low_gap - 1 - i : n - (i - n) - 1 - high_gap;
    if (is_odd(side)) sign = -sign;
  }
  return {i, sign};
}

/// The first fold beyond one side as a formula, for tiles: index i lands on `base + slope * i`.
template <class I>
struct Edge {
  I base = 0;
  int slope = 0;
  int sign = 0;

  /// That of `fold` itself. An unsigned I holds it modulo its range.
  FALTUNG_INLINE static constexpr Edge of(Boundary side, bool is_high, Index n) {
    const Index outside = is_high ? n : -1;
    const Folded<Index> at = fold(outside, n, side, side);
    const int slope = side == Boundary::wrap ? 1 : turns_back(side) ? -1 : 0;
    return {static_cast<I>(at.index - slope * outside), slope, at.sign};
  }
};

/// Whether an Edge holds for so many samples beyond its side.
FALTUNG_INLINE constexpr bool folds_once(Boundary side, Index outside, Index n) {
  return (side != Boundary::wrap && !turns_back(side)) || outside <= n - gap_of(side, n);
}

}  // namespace detail
}  // namespace faltung
