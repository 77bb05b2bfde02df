#include "kernels/gpu/choose/hints.hpp"

#include <algorithm>

#include "kernels/model/taps.hpp"

namespace faltung::detail::gpu {
namespace {

/// The fill and any negated sample must fit in the input's type.
bool stages_samples_as_given(const Problem& problem) {
  if (problem.input_type == problem.sum_type) return true;
  // Many taps would each convert a wider sample anew.
  if (size_of(problem.input_type) > size_of(problem.sum_type) && problem.weight_count() > 32) return false;
  if (holds_integers(problem.input_type) && problem.has_odd_side()) return false;
  return !problem.has_constant_side() || with_arithmetic(problem, [&](auto arithmetic) {
    using Sum = typename decltype(arithmetic)::Type::Sum;
    const auto fill = problem.fill.as<Sum>();
    return with_type(problem.input_type, [&](auto input) {
      const auto kept = convert<Sum>(convert<typename decltype(input)::Type>(fill));
      if constexpr (is_exact<Sum>) {
        return kept == fill;
      } else if constexpr (is_complex<Sum>) {
        return kept.real == fill.real && kept.imag == fill.imag;
      } else {
        return kept == fill || (is_nan(kept) && is_nan(fill));
      }
    });
  });
}

}  // namespace

Hints hints_for(const Problem& problem, const void* host_weights, int misalignment) {
  Hints hints{host_weights != nullptr, stages_samples_as_given(problem), misalignment};
  if (problem.form == Form::sparse && hints.knows_weights) hints.nonzero = nonzero_weights(problem, host_weights);
  return hints;
}

Problem without_values(const Problem& given) {
  Problem problem = given;
  problem.fill = {};
  problem.alpha = {problem.alpha.is(1) ? 1.0 : 2.0};
  problem.beta = {problem.beta.is(0) ? 0.0 : 1.0};
  for (Axis& axis : problem.axes) axis.first_index = axis.user_axis = 0;
  return problem;
}

}  // namespace faltung::detail::gpu
