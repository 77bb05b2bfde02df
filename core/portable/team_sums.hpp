// The inner loops of the team kernels. They add taps in scratch memory to quads of sums in registers.
#pragma once

#include <faltung/core/portable/known.hpp>
#include <faltung/core/portable/place.hpp>

namespace faltung::detail::portable {

template <class T>
FALTUNG_INLINE Quad<T> quad_at(const T* first) {
  return *reinterpret_cast<const Quad<T>*>(first);
}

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

  /// Adds `count` taps along a row, which begin `skip` places after the aligned place `at` of both the samples and the
  /// weights. The samples are read once, 16 bytes at a time, for all four outputs and all slots; one read for each
  /// multiply-add would hold a GPU to a quarter of its speed.
  template <int count, int skip, int slots>
  FALTUNG_INLINE static void add_taps(Quad<Term> (&sums)[slots], const Term* samples, const Rows& rows, int at) {
    Quad<Term> window[ceil_div(skip + count + 3, 4)];
    FALTUNG_UNROLL
    for (int q = 0; 4 * q < skip + count + 3; ++q) window[q] = quad_at(samples + at + 4 * q);
    for_each_slot<slots>(
        rows.end, [&](int s) __attribute__((always_inline)) {
          if (s < rows.begin) return;
          const Weight* row = rows.first + (rows.row - s) * rows.pitch + at;
          Quad<Weight> weights{};
          FALTUNG_UNROLL
          for (int k = skip; k < skip + count; ++k) {
            if (k == skip || k % 4 == 0) weights = quad_at(row + k / 4 * 4);
            FALTUNG_UNROLL
            for (int v = 0; v < 4; ++v) {
              sums[s].at[v] = Arithmetic::add(weights.at[k % 4], window[(k + v) / 4].at[(k + v) % 4], sums[s].at[v]);
            }
          }
        });
  }

  /// Adds `taps` taps along a row, from the aligned place `first` on.
  template <int slots>
  FALTUNG_INLINE static void add_row(Quad<Term> (&sums)[slots], const Term* samples, const Rows& rows, int taps,
                                     int first = 0) {
    FALTUNG_NO_UNROLL
    for (int at = first; at < first + taps; at += chunk) {
      with_count<1, chunk>(first + taps - at,
                           [&](auto count) { add_taps<decltype(count)::value, 0>(sums, samples, rows, at); });
    }
  }

  template <int slots, int taps>
  FALTUNG_INLINE static void add_row(Quad<Term> (&sums)[slots], const Term* samples, const Rows& rows,
                                     Fixed<taps> /*taps*/) {
    constexpr int chunks = greater(taps - 4, 0) / chunk;
    for (int c = 0; c < chunks; ++c) add_taps<chunk, 0>(sums, samples, rows, c * chunk);
    add_taps<taps - chunks * chunk, 0>(sums, samples, rows, chunks * chunk);
  }

  /// Adds the taps [begin, end) down a column of aligned quads.
  FALTUNG_INLINE static void add_column(Quad<Term>& sums, const Term* samples, int pitch, const Weight* weights,
                                        int begin, int end) {
    for (int k = begin; k < end; ++k) add(weights[k], quad_at(samples + k * pitch), sums);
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
