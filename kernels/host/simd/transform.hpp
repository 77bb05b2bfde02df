// Cyclic correlation by FFT. A line is taken as rows of one vector each, so every lane goes through the same passes.
// They go depth first, down to square blocks, which are turned over for the last butterflies. The way back undoes each
// step, so the frequencies are never put in order.
#pragma once

#include <utility>

#include "kernels/host/simd/vector.hpp"
#include "kernels/model/butterflies.hpp"

namespace faltung::detail::host {
namespace {

/// A vector that the butterflies can take for a number.
template <class Set, class T>
struct Lanes {
  using V = Vector<T, Set::vector_bytes>;

  Lanes() = default;
  FALTUNG_INLINE explicit Lanes(const V& given) : all(given) {}
  FALTUNG_INLINE explicit Lanes(double each) : all(broadcast<V>(static_cast<T>(each))) {}

  FALTUNG_INLINE Lanes operator-() const { return Lanes(-all); }
  FALTUNG_INLINE Lanes operator+(const Lanes& other) const { return Lanes(all + other.all); }
  FALTUNG_INLINE Lanes operator-(const Lanes& other) const { return Lanes(all - other.all); }
  FALTUNG_INLINE Lanes operator*(const Lanes& other) const { return Lanes(all * other.all); }

  V all;
};

using detail::multiply_add;

template <bool = true, class Set, class T>
FALTUNG_INLINE Lanes<Set, T> multiply_add(const Lanes<Set, T>& w, const Lanes<Set, T>& x, const Lanes<Set, T>& sum) {
  return Lanes<Set, T>(multiply_add_lanes<Set::with_fma, T>(w.all, x.all, sum.all));
}

template <class Set, class T, class = std::make_integer_sequence<int, Set::vector_bytes / sizeof(T)>>
class LinePasses;

template <class Set, class T, int... lane>
class LinePasses<Set, T, std::integer_sequence<int, lane...>> {
 public:
  LinePasses(const LineTransform& transform, const Byte* spectrum) : transform_(transform), spectrum_(spectrum) {
    row_roots_ = transform.twiddles;
    Index rows = transform.points / lanes;
    for (const int radix : transform.radices) row_roots_ += (radix - 1) * (rows /= radix) * root_bytes;
    block_roots_ = row_roots_ + lanes * row_bytes;
  }

  /// Does all that is to be done to some neighbouring rows, from one pass on.
  // NOLINTNEXTLINE(misc-no-recursion): one level for each pass
  void descend(Byte* first, Index rows, Index pass, const Byte* roots) {
    if (pass == transform_.radices.size) return do_block(first);
    const int radix = transform_.radices[pass];
    const Index apart = rows / radix;
    do_pass<false>(radix, first, apart, roots, pass == 0);
    for (int k = 0; k < radix; ++k)
      descend(first + k * apart * row_bytes, apart, pass + 1, roots + (radix - 1) * apart * root_bytes);
    if (spectrum_ != nullptr) do_pass<true>(radix, first, apart, roots, pass == 0);
  }

 private:
  using Part = Lanes<Set, T>;
  using V = typename Part::V;
  using Row = Complex<Part>;

  static constexpr int lanes = sizeof...(lane);
  static constexpr Index root_bytes = 2 * sizeof(T);
  static constexpr Index row_bytes = 2 * sizeof(V);

  /// The caller's points have their parts in turn. In between, a row has all its real parts first.
  FALTUNG_INLINE static Row load_row(const Byte* from, bool in_turn = false) {
    const V a = load<V>(from);
    const V b = load<V>(from + sizeof(V));
    if (!in_turn) return {Part(a), Part(b)};
    return {Part(__builtin_shufflevector(a, b, (2 * lane)...)), Part(__builtin_shufflevector(a, b, (2 * lane + 1)...))};
  }

  FALTUNG_INLINE static void store_row(Byte* to, const Row& row, bool in_turn = false) {
    const V& a = row.real.all;
    const V& b = row.imag.all;
    store<V>(to, in_turn ? __builtin_shufflevector(a, b, (lane / 2 + lane % 2 * lanes)...) : a);
    store<V>(to + sizeof(V), in_turn ? __builtin_shufflevector(a, b, ((lanes + lane) / 2 + lane % 2 * lanes)...) : b);
  }

  template <bool inverse, int radix = LineTransform::widest>
  static void do_pass(int wanted, Byte* first, Index apart, const Byte* roots, bool is_outermost) {
    if constexpr (radix > 2) {
      if (wanted < radix) return do_pass<inverse, radix / 2>(wanted, first, apart, roots, is_outermost);
    }
    const Index pitch = apart * row_bytes;
    for (const Byte* const end = first + pitch; first < end; first += row_bytes, roots += (radix - 1) * root_bytes) {
      const auto twiddled = [&](const Row& row, int k) FALTUNG_INLINE_LAMBDA {
        if (k == 0) return row;
        const auto root = load<Complex<T>>(roots + (k - 1) * root_bytes);
        return fft::times<inverse>(row, Row{Part(broadcast<V>(root.real)), Part(broadcast<V>(root.imag))});
      };
      Row given[radix];
      Row sums[radix];
      FALTUNG_UNROLL_BLOCK
      for (int k = 0; k < radix; ++k)
        given[k] = inverse ? twiddled(load_row(first + k * pitch), k) : load_row(first + k * pitch, is_outermost);
      fft::transform_into<radix, inverse>(sums, given, 1);
      FALTUNG_UNROLL_BLOCK
      for (int k = 0; k < radix; ++k)
        store_row(first + k * pitch, inverse ? sums[k] : twiddled(sums[k], k), inverse && is_outermost);
    }
  }

  /// Swaps the corners of ever smaller squares.
  template <int side = lanes / 2>
  FALTUNG_INLINE static void turn_over(Row (&rows)[lanes], Part Row::*part) {
    FALTUNG_UNROLL_BLOCK
    for (int n = 0; n < lanes; ++n) {
      if ((n & side) != 0) continue;
      const V a = (rows[n].*part).all;
      const V b = (rows[n + side].*part).all;
      (rows[n].*part).all = __builtin_shufflevector(a, b, ((lane & side) == 0 ? lane : lanes + lane - side)...);
      (rows[n + side].*part).all = __builtin_shufflevector(a, b, ((lane & side) == 0 ? lane + side : lanes + lane)...);
    }
    if constexpr (side > 1) turn_over<side / 2>(rows, part);
  }

  void do_block(Byte* first) {
    Row roots[lanes];
    Row a[lanes];
    Row b[lanes];
    FALTUNG_UNROLL_BLOCK
    for (int n = 0; n < lanes; ++n) a[n] = load_row(first + n * row_bytes);
    fft::transform_into<lanes, false>(b, a, 1);
    const Row own = load_row(block_roots_);
    block_roots_ += row_bytes;
    FALTUNG_UNROLL_BLOCK
    for (int n = 0; n < lanes; ++n) {
      roots[n] = n == 0 ? own : fft::times<false>(own, load_row(row_roots_ + n * row_bytes));
      b[n] = fft::times<false>(b[n], roots[n]);
    }
    turn_over(b, &Row::real);
    turn_over(b, &Row::imag);
    fft::transform_into<lanes, false>(a, b, 1);

    if (spectrum_ != nullptr) {
      FALTUNG_UNROLL_BLOCK
      for (int n = 0; n < lanes; ++n) a[n] = fft::times<true>(a[n], load_row(spectrum_ + n * row_bytes));
      spectrum_ += lanes * row_bytes;
      fft::transform_into<lanes, true>(b, a, 1);
      turn_over(b, &Row::real);
      turn_over(b, &Row::imag);
      FALTUNG_UNROLL_BLOCK
      for (int n = 0; n < lanes; ++n) b[n] = fft::times<true>(b[n], roots[n]);
      fft::transform_into<lanes, true>(a, b, 1);
    }
    FALTUNG_UNROLL_BLOCK
    for (int n = 0; n < lanes; ++n) store_row(first + n * row_bytes, a[n]);
  }

  const LineTransform& transform_;
  const Byte* spectrum_;  ///< this and the next move on with each block
  const Byte* block_roots_;
  const Byte* row_roots_;
};

template <class Set, class T>
void correlate_line(const LineTransform& transform, Byte* points, const Byte* spectrum) {
  constexpr Index lanes = Set::vector_bytes / sizeof(T);
  LinePasses<Set, T>(transform, spectrum).descend(points, transform.points / lanes, 0, transform.twiddles);
}

}  // namespace
}  // namespace faltung::detail::host
