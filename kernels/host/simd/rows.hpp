// The loops over rows that expressions are made of.
#pragma once

#include "kernels/host/simd/vector.hpp"

namespace faltung::detail::host {
namespace {

template <class P>
void operate_on_rows(Byte* __restrict output, const Byte* __restrict a, const Byte* __restrict b,
                     const Byte* __restrict c, Index count) {
  using First = typename P::First;
  using Other = typename P::Other;
  for (Index n = 0; n < count; ++n) {
    store(output + n * sizeof(typename P::Result),
          P::of(load<First>(a + n * sizeof(First)), P::arity > 1 ? load<Other>(b + n * sizeof(Other)) : Other{},
                P::arity > 2 ? load<Other>(c + n * sizeof(Other)) : Other{}));
  }
}

template <class T, int candidate = 0>
RowOperation vectorised_operation_on(Op op) {
  constexpr auto own = static_cast<Op>(candidate);
  if constexpr (is_defined(own, element_type<T>()) && !is_transcendental(own) && own != Op::remainder) {
    if (op == own) return operate_on_rows<Pointwise<own, T>>;
  }
  if constexpr (own < Op::where) return vectorised_operation_on<T, candidate + 1>(op);
  return nullptr;
}

inline RowOperation vectorised_operation(Op op, ElementType type) {
  if (type == ElementType::float32) return vectorised_operation_on<float>(op);
  return type == ElementType::float64 ? vectorised_operation_on<double>(op) : nullptr;
}

/// Does `vectors` of outputs from the byte `at` on.
template <class Set, class T, int bytes, int vectors>
FALTUNG_INLINE void chain_block(Byte* output, const Byte* const* rows, const Byte* weights, int taps, Index at) {
  using V = Vector<T, bytes>;
  V sums[vectors] = {};
  for (int k = 0; k < taps; ++k) {
    const V weight = broadcast<V>(load<T>(weights + k * sizeof(T)));
    const Byte* const row = rows[k] + at;
    FALTUNG_UNROLL_BLOCK
    for (int n = 0; n < vectors; ++n)
      sums[n] = multiply_add_lanes<Set::with_fma, T>(weight, load<V>(row + n * bytes), sums[n]);
  }
  FALTUNG_UNROLL_BLOCK
  for (int n = 0; n < vectors; ++n) store(output + at + n * bytes, sums[n]);
}

/// The last block of a row lies over the one before it.
template <class Set, class T>
void chain_rows(Byte* output, const Byte* const* rows, const Byte* weights, int taps, Index count) {
  constexpr int bytes = Set::vector_bytes;
  const Index end = count * static_cast<Index>(sizeof(T));
  Index at = 0;
  for (; at + 8 * bytes <= end; at += 8 * bytes) chain_block<Set, T, bytes, 8>(output, rows, weights, taps, at);
  for (; at < end && end >= 4 * bytes; at += 4 * bytes)
    chain_block<Set, T, bytes, 4>(output, rows, weights, taps, lesser(at, end - 4 * bytes));
  for (; at < end && end >= bytes; at += bytes)
    chain_block<Set, T, bytes, 1>(output, rows, weights, taps, lesser(at, end - bytes));
  for (; at < end; at += sizeof(T)) chain_block<Set, T, sizeof(T), 1>(output, rows, weights, taps, at);
}

}  // namespace
}  // namespace faltung::detail::host
