// The inner loop of the host's tiles.
#pragma once

#include <utility>

#include <faltung/detail/portable/tiling.hpp>

namespace faltung::detail::portable {

/// A weight, and how far its sample lies in scratch from the first sample of its output.
template <class Weight>
struct Tap {
  int offset;
  Weight weight;
};

/// Whether a list of taps, whose length is `known` at compile time or else 0, gains from a loop of its own.
template <int known>
inline constexpr bool unrolls = known > 0 && known <= 32;

/// Sums a row of outputs over a list of taps. Every form of filter and every pass is such a list, so this one loop is
/// all that has to vectorise. A block of neighbouring sums stays in registers for the whole list: enough of them to
/// hide the latency of an addition, with one load for each vector multiply-add.
template <class Arithmetic>
class HostSums {
 public:
  using Term = typename Arithmetic::Term;
  using Weight = typename Arithmetic::Weight;

  /// `width` is a multiple of host_row_multiple, and `count` an int or a Fixed.
  template <class Count>
  __attribute__((noinline)) static void row(const Term* samples, const Tap<Weight>* taps, Count count, int width,
                                            Term* sums) {
    int i = 0;
    for (; i + wide <= width; i += wide) block(Outputs<wide>{}, samples + i, 1, taps, count, sums + i);
    if constexpr (wide > host_row_multiple) {
      for (; i < width; i += host_row_multiple)
        block(Outputs<host_row_multiple>{}, samples + i, 1, taps, count, sums + i);
    }
  }

  /// The same for outputs whose samples lie `step` apart.
  __attribute__((noinline)) static void strided_row(const Term* samples, int step, const Tap<Weight>* taps, int count,
                                                    int width, Term* sums) {
    constexpr int size = lesser(wide, host_row_multiple);
    for (int i = 0; i < width; i += size) block(Outputs<size>{}, samples + i * step, step, taps, count, sums + i);
  }

 private:
  template <int size>
  using Outputs = std::make_integer_sequence<int, size>;

  static constexpr bool vectorises = !Arithmetic::renormalizes && !is_exact<Term>;
  static constexpr int wide = vectorises ? 128 / static_cast<int>(sizeof(Term)) : 4;

  // Unrolled by hand, since compilers keep the sums in memory when they vectorise a loop over them.
  template <int... v>
  __attribute__((always_inline)) static void block(std::integer_sequence<int, v...> /*outputs*/, const Term* samples,
                                                   int step, const Tap<Weight>* taps, int count, Term* result) {
    Term sums[sizeof...(v)];
    ((sums[v] = Term{}), ...);
    for (int t = 0; t < count; ++t) {
      const Term* line = samples + taps[t].offset;
      const Weight weight = taps[t].weight;
      ((sums[v] = Arithmetic::add(weight, line[v * step], sums[v])), ...);
    }
    ((result[v] = sums[v]), ...);
  }
};

}  // namespace faltung::detail::portable
