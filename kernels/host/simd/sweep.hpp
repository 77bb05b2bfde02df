// The kernel that takes any table of taps.
#pragma once

#include <utility>

#include "kernels/host/simd/traffic.hpp"

namespace faltung::detail::host {
namespace {

/// What a Segment has for each tap: one weight, a vector for each column, or a place in the packed filters.
enum class Weights { shared, of_lanes, packed };

/// On many CPUs, this is faster than their instruction for it.
template <class V, class T, int... lane>
FALTUNG_INLINE V load_strided(const Byte* from, Index pitch, std::integer_sequence<int, lane...>) {
  return V{load<T>(from + lane * pitch)...};
}

/// The sums of `rows` by `columns` vectors of outputs, in registers.
///
/// A vector that is not aligned costs two loads, so a load for each multiply-add reaches half of the CPU's rate at
/// best. The rows of a block are therefore neighbours along the outermost filtered axis: one loaded vector serves up to
/// `rows` of them, with a different tap each, while every output still takes its taps in ascending order. Each column
/// has its own address, so a block runs across the ends of short rows with no lanes left idle.
template <class Set, class T, int rows, int columns, Weights kind_of_weights>
class Sums {
 public:
  FALTUNG_INLINE Sums(const Sweep& sweep, const Column* column) : sweep_(sweep), column_(column) {
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) {
      sources_[c] = sweep.source + column[c].source;
      FALTUNG_UNROLL_BLOCK
      for (int r = 0; r < rows; ++r) sums_[r][c] = V{};
    }
  }

  FALTUNG_INLINE void add(const Segment& segment) {
    const int* const slices = sweep_.slices + segment.slice;
    if constexpr (rows > 1 && kind_of_weights == Weights::shared) {
      if (segment.kind != Segment::unshared) return add_shared<0, 0>(segment, segment.kind, slices);
    }
    add_unshared(segment, slices, sweep_.advance);
  }

  FALTUNG_INLINE void write() const {
    const Index pitch = sweep_.target_pitch;
    const Index count = sweep_.rows;
    const bool past_caches = sweep_.past_caches;
    Byte* const target = sweep_.target;
    Column column[columns];
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) column[c].target = column_[c].target;
    FALTUNG_UNROLL_BLOCK
    for (int r = 0; r < rows; ++r) {
      if (r > 0 && r >= count) break;
      store_vectors(target + r * pitch, column, sums_[r], past_caches);
    }
  }

 private:
  using V = Vector<T, Set::vector_bytes>;

  /// Fetches a tap's share of as many packed filters as each column has, a little beyond its own. All at once would
  /// stall the sums.
  FALTUNG_INLINE void fetch_filters() {
    const Index bytes = sweep_.filter_pitch * Index{sizeof(V) / sizeof(T)};
    for (int line = 0; line < 2 && fetched_ < bytes; ++line, fetched_ += cache_line) {
      const Index ahead = bit_cast<Index>(sweep_.filters) + bytes + 16 * cache_line + fetched_;
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) prefetch<false, 3>(ahead + column_[c].weight);
    }
  }

  FALTUNG_INLINE V weights_of(int c, const Byte* entry) const {
    if constexpr (kind_of_weights == Weights::packed) {
      return load_strided<V, T>(sweep_.filters + column_[c].weight + load<Index>(entry), sweep_.filter_pitch,
                                std::make_integer_sequence<int, sizeof(V) / sizeof(T)>{});
    }
    return kind_of_weights == Weights::of_lanes ? load<V>(entry + column_[c].weight) : broadcast<V>(load<T>(entry));
  }

  FALTUNG_INLINE void add_product(int r, int c, const V& w, const V& x) {
    sums_[r][c] = multiply_add_lanes<Set::with_fma, T>(w, x, sums_[r][c]);
  }

  /// There is a loop for each range of rows. The compiler makes a jump table of the search for the right one.
  template <int first, int last>
  FALTUNG_INLINE void add_shared(const Segment& segment, int kind, const int* slices) {
    if constexpr (first < rows - 1) {
      if (kind != Segment::shared(first, last)) {
        return add_shared<(first < last ? first + 1 : 0), (first < last ? last : last + 1)>(segment, kind, slices);
      }
    }
    const Byte* weights = segment.weights;
    const int* offset = segment.offsets;
    if (first == 0 && last == rows - 1 && segment.slices > 1) {
      const Index at = *offset;
      for (const int* const end = slices + segment.slices; slices != end; ++slices, weights -= sizeof(T)) {
        add_outer_product<Set::with_fma, T, 0, rows>(sums_, weights, sources_, at + *slices);
      }
      return;
    }
    const Index slice = *slices;
    const int* const end = offset + segment.taps;
    do {
      add_outer_product<Set::with_fma, T, first, last - first + 1>(sums_, weights, sources_, slice + *offset);
      weights += segment.weight_step;
    } while (++offset != end);
  }

  FALTUNG_INLINE void add_unshared(const Segment& segment, const int* slices, Index advance) {
    const Byte* weights = segment.weights;
    const int* offset = segment.offsets;
    const int* const end = offset + segment.taps;
    do {
      if constexpr (kind_of_weights == Weights::packed) fetch_filters();
      V w[columns];
      FALTUNG_UNROLL_BLOCK
      for (int c = 0; c < columns; ++c) w[c] = weights_of(c, weights);
      FALTUNG_UNROLL_BLOCK
      for (int r = 0; r < rows; ++r) {
        const Index at = Index{slices[r * advance]} + *offset;
        FALTUNG_UNROLL_BLOCK
        for (int c = 0; c < columns; ++c) add_product(r, c, w[c], load<V>(sources_[c] + at));
      }
      weights += segment.weight_step;
    } while (++offset != end);
  }

  V sums_[rows][columns];
  const Byte* sources_[columns];
  const Sweep& sweep_;
  const Column* column_;
  Index fetched_ = 0;  ///< bytes of each column's later filters
};

template <class Set, class T, int rows, int columns, Weights kind>
void sweep(const Sweep& sweep) {
  InputFetcher fetcher(sweep.lookahead, sweep.fetch_rate);
  for (const Column* column = sweep.columns.begin(); column != sweep.columns.end(); column += columns) {
    fetcher.step();
    if (sweep.output != 0) {
      FALTUNG_UNROLL_BLOCK
      for (int r = 0; r < rows; ++r) fetch_outputs<Set, columns>(sweep.output + r * sweep.output_pitch, column);
    }
    Sums<Set, T, rows, columns, kind> sums(sweep, column);
    for (const Segment& segment : sweep.segments) sums.add(segment);
    sums.write();
  }
}

template <class Set, class T, int rows, int columns, Weights kind = Weights::shared>
constexpr RegisterBlock block = {rows, columns, sweep<Set, T, rows, columns, kind>};

}  // namespace
}  // namespace faltung::detail::host
