// The loops over rows for the operations of expressions that have no Instruction.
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

}  // namespace
}  // namespace faltung::detail::host
