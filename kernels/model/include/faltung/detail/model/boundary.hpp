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

/// Where the sample lands that has `before` others between it and the side `near`, as its distance from that side.
template <class I>
FALTUNG_INLINE constexpr Folded<I> fold_from(I before, I n, Boundary near, Boundary far) {
  if (near == Boundary::wrap) return {n - 1 - (before < n ? before : before % n), 1};
  if (!turns_back(near)) return {0, near == Boundary::nearest ? 1 : 0};
  const I there = n - gap_of(near, n);
  int sign = is_odd(near) ? -1 : 1;
  if (before >= there && !turns_back(far)) return {n - 1, far == Boundary::nearest ? sign : 0};
  const I cycle = there + n - gap_of(far, n);
  if (before >= cycle) {
    if (is_odd(near) != is_odd(far) && before / cycle % 2 == 1) sign = -sign;
    before %= cycle;
  }
  return before < there ? Folded<I>{gap_of(near, n) + before, sign}
                        : Folded<I>{cycle - 1 - before, is_odd(far) ? -sign : sign};
}

/// Folds `i` into [0, n), n > 0, as often as it takes. Beyond a ghost side there is no sample: only the overhang of a
/// tile asks for one, and gets the fill value.
template <class I>
FALTUNG_INLINE constexpr Folded<I> fold(I i, I n, Boundary low, Boundary high) {
  if (i >= 0 && i < n) return {i, 1};
  const Folded<I> at = i < 0 ? fold_from<I>(-1 - i, n, low, high) : fold_from<I>(i - n, n, high, low);
  return {at.sign == 0 ? 0 : i < 0 ? at.index : n - 1 - at.index, at.sign};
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
