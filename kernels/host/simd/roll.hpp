// The kernel for filters that are short along their outermost axis.
#pragma once

#include "kernels/host/simd/traffic.hpp"

namespace faltung::detail::host {
namespace {

/// The sums of all `depth` rows of outputs that one slice touches, for `columns` vectors, in registers.
///
/// A fixed block of rows spends its first and last slices on only a few of them, and waits for loads there, which costs
/// a short filter a quarter of its time. Here the rows roll instead: each slice finishes the oldest and starts a new
/// one, so every load serves `depth` multiply-adds. Between sweeps, the unfinished rows wait in memory.
template <class Set, class T, int depth, int columns>
class RollingSums {
 public:
  static constexpr int saved_bytes = (depth - 1) * columns * Set::vector_bytes;

  FALTUNG_INLINE RollingSums(const Byte* source, const Column* column, const Byte* saved) {
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) sources_[c] = source + column[c].source;
    FALTUNG_UNROLL_BLOCK
    for (int r = 0; r < depth; ++r) {
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) sums_[r][c] = V{};
    }
    if (saved == nullptr) return;
    FALTUNG_UNROLL_BLOCK
    for (int r = 0; r < depth - 1; ++r) {
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) sums_[r][c] = load<V>(saved + (r * columns + c) * sizeof(V));
    }
  }

  FALTUNG_INLINE void save(Byte* saved) const {
    FALTUNG_UNROLL_BLOCK
    for (int r = 0; r < depth - 1; ++r) {
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) store(saved + (r * columns + c) * sizeof(V), sums_[r][c]);
    }
  }

  /// Each tap has a weight for each row.
  FALTUNG_INLINE void add_taps(Index slice, const Segment& taps, const Byte* weights) {
    for_each_tap(taps, slice, [&](Index at) FALTUNG_INLINE_LAMBDA {
      add_outer_product<Set::with_fma, T, 0, depth>(sums_, weights, sources_, at);
      weights += depth * sizeof(T);
    });
  }

  /// Each tap has a vector of weights for each row and column. Columns that have the same share their loads.
  template <bool share>
  FALTUNG_INLINE void add_lanewise_taps(Index slice, const Segment& taps, const Column* column) {
    const Byte* weights = taps.weights + column->weight;
    const Index pitch = taps.weight_step / depth;
    for_each_tap(taps, slice, [&](Index at) FALTUNG_INLINE_LAMBDA {
      V x[columns];
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) x[c] = load<V>(sources_[c] + at);
      FALTUNG_UNROLL_BLOCK
      for (int r = 0; r < depth; ++r, weights += pitch) {
        FALTUNG_UNROLL_BLOCK
        for (int c = 0; c < columns; ++c) {
          const V w = load<V>(weights + (share ? 0 : Index{column[c].weight} - column->weight));
          sums_[r][c] = multiply_add_lanes<Set::with_fma, T>(w, x[c], sums_[r][c]);
        }
      }
    });
  }

  /// Two passes of a separable filter: the taps are summed first, and their sum meets the rows' `factor`.
  FALTUNG_INLINE void add_sum_of_taps(Index slice, const Segment& taps, const Byte* factor) {
    V x[columns] = {};
    const Byte* weights = taps.weights;
    for_each_tap(taps, slice, [&](Index at) FALTUNG_INLINE_LAMBDA {
      const V w = broadcast<V>(load<T>(weights));
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) x[c] = multiply_add_lanes<Set::with_fma, T>(w, load<V>(sources_[c] + at), x[c]);
      weights += sizeof(T);
    });
    add_to_rows(x, factor);
  }

  FALTUNG_INLINE const auto& oldest() const { return sums_[0]; }

  FALTUNG_INLINE void roll() {
    FALTUNG_UNROLL_BLOCK
    for (int r = 0; r < depth; ++r) {
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) sums_[r][c] = r + 1 < depth ? sums_[(r + 1) % depth][c] : V{};
    }
  }

 private:
  using V = Vector<T, Set::vector_bytes>;

  FALTUNG_INLINE void add_to_rows(const V (&x)[columns], const Byte* weights) {
    FALTUNG_UNROLL_BLOCK
    for (int r = 0; r < depth; ++r) {
      const V w = broadcast<V>(load<T>(weights + r * sizeof(T)));
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) sums_[r][c] = multiply_add_lanes<Set::with_fma, T>(w, x[c], sums_[r][c]);
    }
  }

  V sums_[depth][columns];
  const Byte* sources_[columns];
};

enum class Roll { one_pass, two_passes, lanewise };

template <class Set, class T, int depth, int columns, Roll kind>
void roll(const Sweep& sweep) {
  using Sums = RollingSums<Set, T, depth, columns>;
  const Rolling& rolling = sweep.rolling;
  const Segment taps = sweep.segments[0];
  InputFetcher fetcher(sweep.lookahead, sweep.fetch_rate);
  Byte* saved = rolling.saved;
  for (const Column* column = sweep.columns.begin(); column != sweep.columns.end(); column += columns) {
    Sums sums(sweep.source, column, rolling.resumes ? saved : nullptr);
    bool share = true;
    FALTUNG_UNROLL_BLOCK
    for (int c = 1; c < columns; ++c) share &= column[c].weight == column->weight;
    const Byte* weights = taps.weights;
    Index slice = 0;
    for (Index row = -rolling.unfinished; row < sweep.rows; ++row, slice += rolling.slice_pitch) {
      fetcher.step();
      if constexpr (kind == Roll::two_passes) {
        sums.add_sum_of_taps(slice, taps, rolling.factor);
      } else if constexpr (kind == Roll::lanewise) {
        share ? sums.template add_lanewise_taps<true>(slice, taps, column)
              : sums.template add_lanewise_taps<false>(slice, taps, column);
      } else {
        sums.add_taps(slice, taps, weights);
        weights += rolling.weight_pitch;
      }
      if (row >= 0) {
        if (sweep.output != 0) fetch_outputs<Set, columns>(sweep.output + row * sweep.output_pitch, column);
        store_vectors(sweep.target + row * sweep.target_pitch, column, sums.oldest(), sweep.past_caches);
      }
      sums.roll();
    }
    if (saved == nullptr) continue;
    sums.save(saved);
    saved += Sums::saved_bytes;
  }
}

/// As many columns as the registers hold beside the operands, or no kernel if that is only one.
template <class Set, class T, int depth, Roll kind>
constexpr RegisterBlock rolling_block() {
  constexpr bool holds_four = kind != Roll::two_passes && 5 * depth < Set::registers;
  constexpr int columns = holds_four ? 4 : lesser(4, (Set::registers - 1) / (depth + 1));
  if constexpr (depth < 2 || columns < 2 || is_integer<T>) {
    return {};
  } else {
    return {depth, columns, roll<Set, T, depth, columns, kind>};
  }
}

template <class Set, class T, int depth>
constexpr void list_rolling_blocks(SumKernels& kernels) {
  kernels.rolling_blocks[depth][0] = rolling_block<Set, T, depth, Roll::one_pass>();
  kernels.rolling_blocks[depth][1] = rolling_block<Set, T, depth, Roll::two_passes>();
  if constexpr (depth <= 5) kernels.lanewise_rolling_blocks[depth] = rolling_block<Set, T, depth, Roll::lanewise>();
  if constexpr (depth < Rolling::deepest) list_rolling_blocks<Set, T, depth + 1>(kernels);
}

}  // namespace
}  // namespace faltung::detail::host
