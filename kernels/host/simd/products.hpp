// The kernel of a weight gradient.
#pragma once

#include "kernels/host/simd/traffic.hpp"
#include "kernels/host/simd/vector.hpp"

namespace faltung::detail::host {
namespace {

template <class Set, class T, int count>
void add_products(const Products& rows) {
  using V = Vector<T, Set::vector_bytes>;
  constexpr int most = Products::most;
  V sums[count][most] = {};
  const auto add = [&](Index at, const auto& kept) FALTUNG_INLINE_LAMBDA {
    prefetch<false, 2>(rows.ahead + at);
    prefetch<false, 2>(bit_cast<Index>(rows.second[0]) + at + 2 * rows.bytes);
    V first[most];
    FALTUNG_UNROLL_BLOCK
    for (int f = 0; f < most; ++f) first[f] = kept(load<V>(rows.first[f] + at));
    FALTUNG_UNROLL_BLOCK
    for (int s = 0; s < count; ++s) {
      const V second = kept(load<V>(rows.second[s] + at));
      FALTUNG_UNROLL_BLOCK
      for (int f = 0; f < most; ++f) sums[s][f] = multiply_add_lanes<Set::with_fma, T>(second, first[f], sums[s][f]);
    }
  };
  const Index rest = rows.bytes % Set::vector_bytes;
  for (Index at = 0; at < rows.bytes - rest; at += Set::vector_bytes)
    add(at, [](const V& whole) FALTUNG_INLINE_LAMBDA { return whole; });
  if (rest > 0) {
    V places{};
    for (unsigned lane = 0; lane < sizeof(V) / sizeof(T); ++lane) places[lane] = static_cast<T>(lane * sizeof(T));
    const auto is_new = places >= broadcast<V>(static_cast<T>(Set::vector_bytes - rest));
    add(rows.bytes - Set::vector_bytes, [&](const V& last) FALTUNG_INLINE_LAMBDA { return is_new ? last : V{}; });
  }
  FALTUNG_UNROLL_BLOCK
  for (int s = 0; s < count; ++s) {
    FALTUNG_UNROLL_BLOCK
    for (int f = 0; f < most; ++f) store(rows.sums[s][f], load<V>(rows.sums[s][f]) + sums[s][f]);
  }
}

}  // namespace
}  // namespace faltung::detail::host
