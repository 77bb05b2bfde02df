// The kernel that takes each column's taps from a list of its own.
#pragma once

#include "kernels/host/simd/vector.hpp"

namespace faltung::detail::host {
namespace {

template <class Set, class T, Gather::Weights kind, bool shares_list, bool shares_weights>
FALTUNG_INLINE void gather_columns(const Gather& gather, const Gather::Column* column) {
  using V = Vector<T, Set::vector_bytes>;
  constexpr int columns = Gather::columns;
  V sums[columns];
  const Byte* sources[columns];
  FALTUNG_UNROLL_BLOCK
  for (int c = 0; c < columns; ++c) {
    sums[c] = gather.resumes ? load<V>(gather.target + column[c].target) : V{};
    sources[c] = gather.source + column[c].source;
  }
  const Byte* weights = gather.weights + (shares_weights ? column->weight : 0);
  const Index step = gather.weight_step;
  for (const int *offset = gather.lists, *end = offset + gather.taps; offset != end; ++offset, weights += step) {
    FALTUNG_UNROLL_BLOCK
    for (int c = 0; c < columns; ++c) {
      const Byte* const weight = weights + (shares_weights ? 0 : column[c].weight);
      const V w = kind == Gather::Weights::of_lanes ? load<V>(weight) : broadcast<V>(load<T>(weight));
      const V x = load<V>(sources[c] + offset[column[shares_list ? 0 : c].list]);
      sums[c] = multiply_add_lanes<Set::with_fma, T>(w, x, sums[c]);
    }
  }
  Byte* const target = gather.target;
  FALTUNG_UNROLL_BLOCK
  for (int c = 0; c < columns; ++c) store(target + column[c].target, sums[c]);
}

template <class Set, class T, Gather::Weights kind>
void gather_sums(const Gather& gather) {
  for (const Gather::Column* column = gather.all.begin(); column != gather.all.end(); column += Gather::columns) {
    constexpr bool is_one_filter = kind == Gather::Weights::shared;
    bool shares_weights = true;
    for (int c = 1; c < Gather::columns && !is_one_filter; ++c) shares_weights &= column[c].weight == column->weight;
    if (column[0].list != column[Gather::columns - 1].list) {
      gather_columns<Set, T, kind, false, is_one_filter>(gather, column);
    } else if (shares_weights) {
      gather_columns<Set, T, kind, true, true>(gather, column);
    } else {
      gather_columns<Set, T, kind, true, false>(gather, column);
    }
  }
}

}  // namespace
}  // namespace faltung::detail::host
