// Makes the kernels of one instruction set from a Set: its `vector_bytes`, `with_fma`, and the `rows` and
// `columns` of the largest block that leaves registers for the operands of add_outer_product.
#pragma once

#include "kernels/host/simd/converters.hpp"
#include "kernels/host/simd/gather.hpp"
#include "kernels/host/simd/line.hpp"
#include "kernels/host/simd/machine.hpp"
#include "kernels/host/simd/products.hpp"
#include "kernels/host/simd/roll.hpp"
#include "kernels/host/simd/rows.hpp"
#include "kernels/host/simd/storing.hpp"
#include "kernels/host/simd/sweep.hpp"
#include "kernels/host/simd/transform.hpp"

namespace faltung::detail::host {
namespace {

/// The lanes of complex sums hold their parts in turn. Integers are bound by their multiplication, so they
/// gain nothing from blocks of several rows.
template <class Set, class Sum>
constexpr SumKernels make_kernels() {
  using Lane = Conditional<is_integer<Sum>, UInt64, RealOf<Sum>>;
  SumKernels kernels{};
  kernels.blocks[0] = kernels.blocks[1] = block<Set, Lane, 1, 8>;
  kernels.lanewise_blocks[0] = kernels.lanewise_blocks[1] = block<Set, Lane, 1, 4, Weights::of_lanes>;
  if constexpr (!is_integer<Sum>) {
    kernels.blocks[1] = block<Set, Lane, Set::rows, Set::columns>;
    kernels.lanewise_blocks[1] = block<Set, Lane, 3, 3, Weights::of_lanes>;
    kernels.pointwise_block = block<Set, Lane, 1, 4, Weights::packed>;
    kernels.line_block = line_block<Set, Lane>;
    kernels.split = split<Sum>;
    kernels.products[0] = add_products<Set, Lane, 1>;
    kernels.products[1] = add_products<Set, Lane, 2>;
    kernels.products[2] = add_products<Set, Lane, 3>;
  }
  list_rolling_blocks<Set, Lane, 0>(kernels);
  kernels.gather[0] = gather_sums<Set, Lane, Gather::Weights::shared>;
  kernels.gather[1] = gather_sums<Set, Lane, Gather::Weights::of_columns>;
  kernels.gather[2] = gather_sums<Set, Lane, Gather::Weights::of_lanes>;
  kernels.fill = fill_row<Sum>;
  kernels.negate = negate_row<Sum>;
  kernels.stage = stage<Set, Sum>;
  kernels.rotate = rotate<Sum>;
  kernels.store = store_slice<Set, Sum>;
  kernels.to_sum = to_sum<Sum>;
  kernels.from_sum = from_sum<Sum>;
  return kernels;
}

template <class Set, class Sum>
constexpr SumKernels sum_kernels = make_kernels<Set, Sum>();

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
constexpr InstructionSet instruction_set_of = {Set::name,
                                               Set::vector_bytes,
                                               Set::with_fma,
                                               Set::vector_bytes >= 32 && Set::with_fma,
                                               kernels_for<Set>,
                                               vectorised_operation,
                                               {run_machine<Set, float>, run_machine<Set, double>},
                                               {correlate_line<Set, float>, correlate_line<Set, double>}};

}  // namespace
}  // namespace faltung::detail::host
