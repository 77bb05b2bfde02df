// Makes the kernels of one instruction set from a Set: its `vector_bytes`, whether it is `fused`, and the `rows` and
// `columns` of the largest block that leaves registers for a vector of each column and for a weight.
#pragma once

#include <faltung/kernels/host/simd/converters.hpp>
#include <faltung/kernels/host/simd/storing.hpp>
#include <faltung/kernels/host/simd/sweep.hpp>

namespace faltung::detail::host {
namespace {

/// The lanes of complex sums hold their parts in turn. Integers wrap, and are bound by their multiplication, so they
/// gain nothing from blocks of several rows.
template <class Set, class Sum, class Lane = Conditional<is_integer<Sum>, UInt64, RealOf<Sum>>>
constexpr SumKernels sum_kernels = {
    {block<Set, Lane, 1, 8>, block<Set, Lane, is_integer<Sum> ? 1 : Set::rows, is_integer<Sum> ? 8 : Set::columns>},
    {block<Set, Lane, 1, 4, true>, block<Set, Lane, is_integer<Sum> ? 1 : 3, is_integer<Sum> ? 4 : 3, true>},
    stage<Set, Sum>,
    split<Sum>,
    rotate<Sum>,
    store_slice<Set, Sum>,
    to_sum<Sum>,
    from_sum<Sum>};

template <class Set>
const SumKernels& kernels_for(ElementType sum_type) {
  switch (sum_type) {
    case ElementType::float32: return sum_kernels<Set, float>;
    case ElementType::float64: return sum_kernels<Set, double>;
    case ElementType::complex64: return sum_kernels<Set, Complex<float>>;
    case ElementType::complex128: return sum_kernels<Set, Complex<double>>;
    default: return sum_kernels<Set, Int64>;
  }
}

template <class Set>
constexpr InstructionSet instruction_set_of = {Set::name, Set::vector_bytes, Set::fused, kernels_for<Set>};

}  // namespace
}  // namespace faltung::detail::host
