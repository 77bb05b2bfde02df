// The inner loops of the team kernels. They add taps in scratch memory to quads of sums in registers.
#pragma once

#include <faltung/detail/portable/known.hpp>
#include <faltung/detail/portable/place.hpp>

namespace faltung::detail::portable {

template <class T>
FALTUNG_INLINE Quad<T> quad_at(const T* first) {
  return *reinterpret_cast<const Quad<T>*>(first);
}

/// The first `count` values from an aligned place in scratch, read 16 bytes at a time.
template <class T, int count>
class Window {
 public:
  FALTUNG_INLINE explicit Window(const T* first) {
    FALTUNG_UNROLL
    for (int q = 0; 4 * q < count; ++q) quads_[q] = quad_at(first + 4 * q);
  }

  FALTUNG_INLINE const T& operator[](int i) const { return quads_[i / 4].at[i % 4]; }
  FALTUNG_INLINE Quad<T> quad(int i) const { return {{(*this)[i], (*this)[i + 1], (*this)[i + 2], (*this)[i + 3]}}; }

 private:
  Quad<T> quads_[ceil_div(count, 4)];
};

/// Calls `function(Fixed<count>{})` for a `count` from `low` to `high`.
template <int low, int high, class Function>
FALTUNG_INLINE void with_count([[maybe_unused]] int count, const Function& function) {
  if constexpr (low == high) {
    function(Fixed<low>{});
  } else if (constexpr int middle = (low + high) / 2; count <= middle) {
    with_count<low, middle>(count, function);
  } else {
    with_count<middle + 1, high>(count, function);
  }
}

/// Calls `function(s)` for each s below both `slots` and `end`, with one branch past the rest. Clang does not
/// unroll a loop with a `break`, and then keeps the slots in memory.
template <int slots, int s = 0, class Function>
FALTUNG_INLINE void for_each_slot([[maybe_unused]] int end, [[maybe_unused]] const Function& function) {
  if constexpr (s < slots) {
    if (s >= end) return;
    function(s);
    for_each_slot<slots, s + 1>(end, function);
  }
}

/// The rows of a filter that one row of samples meets: slot s, from `begin` to `end`, takes row `row - s`.
template <class Weight>
struct FilterRows {
  const Weight* first;
  int pitch = 0;
  int row = 0;
  int begin = 0;
  int end = 1;
};

template <class Arithmetic>
struct TeamSums {
  using Term = typename Arithmetic::Term;
  using Weight = typename Arithmetic::Weight;
  using Rows = FilterRows<Weight>;

  /// The taps that are unrolled together. Longer sums would gain little, for much more code.
  static constexpr int chunk = is_same<Term, float> || is_same<Term, double> ? 8 : 4;

  FALTUNG_INLINE static void add(const Weight& weight, const Quad<Term>& samples, Quad<Term>& sums) {
    FALTUNG_UNROLL
    for (int v = 0; v < 4; ++v) sums.at[v] = Arithmetic::add(weight, samples.at[v], sums.at[v]);
  }

  /// Adds `count` taps along a row, from the aligned place `at` of both the samples and the weights. The samples are
  /// read once for all four outputs and all slots; one read for each multiply-add would hold a GPU to a quarter of its
  /// speed.
  template <int count, int slots>
  FALTUNG_INLINE static void add_taps(Quad<Term> (&sums)[slots], const Term* samples, const Rows& rows, int at) {
    const Window<Term, count + 3> window(samples + at);
    for_each_slot<slots>(
        rows.end, [&](int s) __attribute__((always_inline)) {
          if (s < rows.begin) return;
          const Window<Weight, count> weights(rows.first + (rows.row - s) * rows.pitch + at);
          FALTUNG_UNROLL
          for (int k = 0; k < count; ++k) add(weights[k], window.quad(k), sums[s]);
        });
  }

  /// Calls `function(Fixed<count>{}, at)` for the chunks of a row of `taps` taps.
  template <class Function>
  FALTUNG_INLINE static void for_each_chunk(int taps, const Function& function) {
    FALTUNG_NO_UNROLL
    for (int at = 0; at < taps; at += chunk) {
      if (taps - at >= chunk) {
        function(Fixed<chunk>{}, at);
      } else {
        with_count<1, chunk - 1>(taps - at, [&](auto count) { function(count, at); });
      }
    }
  }

  template <int taps, class Function>
  FALTUNG_INLINE static void for_each_chunk(Fixed<taps> /*taps*/, const Function& function) {
    constexpr int chunks = greater(taps - 4, 0) / chunk;
    for (int c = 0; c < chunks; ++c) function(Fixed<chunk>{}, c * chunk);
    function(Fixed<taps - chunks * chunk>{}, chunks * chunk);
  }

  /// Adds one row of samples to the slots that it reaches.
  template <int slots, class Taps>
  FALTUNG_INLINE static void add_row(Quad<Term> (&sums)[slots], const Term* samples, const Rows& rows, Taps taps) {
    for_each_chunk(taps, [&](auto count, int at) { add_taps<decltype(count)::value>(sums, samples, rows, at); });
  }

  /// Adds the same taps along two rows, `distance` apart.
  template <class Taps>
  FALTUNG_INLINE static void add_two_rows(Quad<Term>& upper, Quad<Term>& lower, const Term* samples, int distance,
                                          const Weight* weights, Taps taps) {
    for_each_chunk(taps, [&](auto fixed, int at) {
      constexpr int count = decltype(fixed)::value;
      const Window<Weight, count> factor(weights + at);
      const Window<Term, count + 3> above(samples + at);
      const Window<Term, count + 3> below(samples + distance + at);
      FALTUNG_UNROLL
      for (int k = 0; k < count; ++k) {
        add(factor[k], above.quad(k), upper);
        add(factor[k], below.quad(k), lower);
      }
    });
  }

  /// Adds `taps` taps down a column to four quads, one below the other. Each tap reads one new row of samples.
  FALTUNG_INLINE static void add_column(Quad<Term> (&sums)[4], const Term* samples, int pitch, const Weight* weights,
                                        int taps) {
    Quad<Term> rows[4] = {quad_at(samples), quad_at(samples + pitch), quad_at(samples + 2 * pitch)};
    FALTUNG_NO_UNROLL
    for (int at = 0; at < taps; at += 4) {
      const Quad<Weight> factor = quad_at(weights + at);
      for_each_slot<4>(
          taps - at, [&](int k) __attribute__((always_inline)) {
            rows[(k + 3) % 4] = quad_at(samples + (at + k + 3) * pitch);
            FALTUNG_UNROLL
            for (int s = 0; s < 4; ++s) add(factor.at[k], rows[(k + s) % 4], sums[s]);
          });
    }
  }

  /// Where the samples of a thread's outputs lie, when they are read one at a time.
  struct Spacing {
    int gap;   ///< from one output of a quad to the next
    int slot;  ///< from one quad to the next
  };

  /// Adds the taps [begin, end), whose samples lie `distance` apart, with no demand on alignment or steps.
  template <int slots>
  FALTUNG_INLINE static void add_spaced(Quad<Term> (&sums)[slots], const Term* samples, Spacing spacing, int distance,
                                        const Weight* weights, int begin, int end, bool sparse = false) {
    FALTUNG_NO_UNROLL
    for (int k = begin; k < end; ++k) {
      const Weight weight = weights[k];
      if (sparse && Arithmetic::skips(weight)) continue;
      FALTUNG_UNROLL
      for (int s = 0; s < slots; ++s) {
        const Term* first = samples + k * distance + s * spacing.slot;
        add(weight, {{first[0], first[spacing.gap], first[2 * spacing.gap], first[3 * spacing.gap]}}, sums[s]);
      }
    }
  }
};

}  // namespace faltung::detail::portable
