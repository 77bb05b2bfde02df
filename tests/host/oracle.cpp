#include <faltung/kernels/common/general.hpp>

#include "trial.hpp"

namespace faltung::detail::host {
namespace {

template <class Sum>
[[gnu::noinline]] void store_sum(const Problem& problem, void* output, Index offset, const Sum& sum) {
  Scaling<Sum, false>::of(problem.alpha, problem.beta).store_as(output, problem.output_type, offset, sum);
}

}  // namespace

void run_unfused(const Problem& problem, const Operands& operands) {
  with_arithmetic<false>(problem, [&](auto tag) {
    using Arithmetic = typename decltype(tag)::Type;
    using Sum = typename Arithmetic::Sum;
    const ArrayReader<Sum> reader{operands.input};
    const auto* weights = static_cast<const typename Arithmetic::Weight*>(operands.weights);
    for (Index n = 0; n < problem.output_count(); ++n) {
      const Position at = output_position(problem, n);
      const Sum sum = GeneralSum<Arithmetic, ArrayReader<Sum>>(problem, reader, weights, problem.fill.as<Sum>(), at)();
      store_sum(problem, operands.output, output_offset(problem, at), sum);
    }
  });
}

}  // namespace faltung::detail::host
