// The bits that every fast kernel must give.
#pragma once

#include <faltung/detail/model/general.hpp>

namespace faltung::testing {

/// Out of line, so that it is compiled once for each type of sums.
template <bool with_fma, class Sum>
[[gnu::noinline]] void store_sum(const detail::Problem& problem, void* output, Index offset, const Sum& sum) {
  detail::Scaling<Sum, with_fma>::of(problem.alpha, problem.beta).store_as(output, problem.output_type, offset, sum);
}

/// Sums each output by itself, with or without fused multiply-adds.
template <bool with_fma>
void sum_tap_by_tap(const detail::Problem& problem, const detail::Operands& operands) {
  using namespace detail;
  with_arithmetic<with_fma>(problem, [&](auto tag) {
    using Arithmetic = typename decltype(tag)::Type;
    using Sum = typename Arithmetic::Sum;
    const ArrayReader<Sum> reader{operands.input};
    const auto* weights = static_cast<const typename Arithmetic::Weight*>(operands.weights);
    for (Index n = 0; n < problem.output_count(); ++n) {
      const Position at = output_position(problem, n);
      const Sum sum = GeneralSum<Arithmetic, ArrayReader<Sum>>(problem, reader, weights, problem.fill.as<Sum>(), at)();
      store_sum<with_fma>(problem, operands.output, output_offset(problem, at), sum);
    }
  });
}

}  // namespace faltung::testing
