// The type of a call's sums, where the one that its operands ask for would not keep them right.
#include "core/call/canonical.hpp"

#include <algorithm>

#include <faltung/detail/model/chains.hpp>

#include "core/call/messages.hpp"
#include "kernels/model/ranges.hpp"
#include "kernels/model/taps.hpp"

namespace faltung::detail {
namespace {

/// What `gain_of` can be at most.
double gain_of_types(const FilterView& filter, const Problem& problem) {
  double largest = 1;
  double product = 1;
  for (const TensorView& part : filter.parts) {
    largest = greater(largest, largest_of(part.type));
    product *= largest_of(part.type) * static_cast<double>(part.extents[filter.bank_axes.size()]);
  }
  return problem.form == Form::separable ? product : largest * static_cast<double>(problem.weight_count());
}

/// One over the smallest weight that is not 0, in the outer product of a separable filter.
double smallness_of(const Problem& problem, const void* weights) {
  return greatest_measure(problem, [&](Index first, Index count) {
    double smallest = 1;
    for (Index n = first; n < first + count; ++n) {
      const double size = size_of_number(load_as<Complex<double>>(weights, problem.weight_type, n));
      if (size > 0) smallest = lesser(smallest, size);
    }
    return 1 / smallest;
  });
}

/// A Problem that has all packed filters, whatever the window, and as an adjoint's does not.
Problem filters_of(const Canonical& canonical) {
  Problem problem = canonical.whole().problem;
  for (Axis& axis : problem.axes) axis.bank_stride = 0;
  problem.axes[0].bank_stride = canonical.packing.pitch();
  problem.axes[0].output_extent = canonical.packing.filters;
  return problem;
}

bool sums_in_float(const Problem& problem) {
  return problem.sum_type == ElementType::float32 || problem.sum_type == ElementType::complex64;
}

ElementType in_double(const Problem& problem) { return common_type(problem.sum_type, ElementType::float64); }

/// The weights are packed to suit.
void set_sum_type(Canonical& canonical, ElementType type) {
  Problem& problem = canonical.whole().problem;
  problem.is_exact = holds_integers(problem.sum_type) && !holds_integers(type);
  problem.is_uncut = !holds_integers(type);
  problem.widened = problem.is_uncut && !problem.is_exact;
  problem.sum_type = type;
  canonical.packing.weight_type = problem.weight_type = weight_type(type, problem.weight_type);
  canonical.packing.longest_chain = longest_chain(problem);
  Location& weights = canonical.whole().weights;
  const int bytes = size_of(problem.weight_type);
  weights = {weights.array, bytes, weights.offset / weights.element_bytes * bytes};
  canonical.whole().sum_bytes = size_of(type);
}

/// The parts of a star or a sparse filter cannot be launches of their own, and any other kernel is far faster in double
/// than the general one.
void avoid_cuts(Canonical& canonical) {
  const Problem& problem = canonical.whole().problem;
  if (sums_in_float(problem) && cuts_chains(problem)) set_sum_type(canonical, in_double(problem));
}

void suit_integers(Canonical& canonical, double gain) {
  const Problem& problem = canonical.whole().problem;
  const double bound = bound_of(problem, gain * canonical.growth, largest_of(problem.input_type));
  set_sum_type(canonical, problem.has_functors ? integers_for(bound) : exact_sums_for(problem, bound));
}

}  // namespace

void widen_sums(Canonical& canonical, const Call& call) {
  const Problem& problem = canonical.whole().problem;
  if (holds_integers(problem.sum_type)) {
    const double bound =
        bound_of(problem, gain_of_types(call.filter, problem) * canonical.growth, largest_of(problem.input_type));
    return set_sum_type(canonical, integers_for(bound));
  }
  if (problem.form == Form::star) avoid_cuts(canonical);
}

bool assume_any_weights(Canonical& canonical, const Call& call) {
  const Problem& problem = canonical.whole().problem;
  const ElementType before = problem.sum_type;
  if (holds_integers(before)) suit_integers(canonical, gain_of_types(call.filter, problem));
  if (problem.form == Form::sparse) avoid_cuts(canonical);
  if (least_safe_weight(problem) > 0 && sums_in_float(problem)) prevent_underflow(canonical);
  return problem.sum_type != before;
}

double least_safe_weight(const Problem& problem) {
  if (!problem.renormalize || problem.sum_type == ElementType::other) return 0;
  if (sums_in_float(problem)) return 0x1p-50;
  return problem.form == Form::dense && !problem.widened ? 0x1p-900 : 0;
}

/// No type is wider than double, so such weights are lifted, and alpha lowers the sums again.
void prevent_underflow(Canonical& canonical) {
  Problem& problem = canonical.whole().problem;
  if (sums_in_float(problem)) return set_sum_type(canonical, in_double(problem));
  canonical.packing.lifts = true;
  problem.alpha = {problem.alpha.real / lift, problem.alpha.imag / lift};
}

ElementType result_type(ElementType sample, const FilterView& filter) {
  const auto is_unsigned = [](ElementType type) { return type >= ElementType::uint8 && type <= ElementType::uint64; };
  ElementType weight = filter.parts.front().type;
  bool has_signs = !is_unsigned(sample);
  bool is_wide = sample == ElementType::uint64;
  for (const TensorView& part : filter.parts) {
    if (part.type == ElementType::other) fail(ErrorCode::unsupported, "filter: an expression needs standard types");
    weight = common_type(weight, part.type);
    has_signs |= !is_unsigned(part.type);
    is_wide |= part.type == ElementType::uint64;
  }
  return !has_signs && is_wide ? ElementType::uint64 : sum_type(sample, weight);
}

void suit_sums(Canonical& canonical, const void* weights) {
  Problem& problem = canonical.whole().problem;
  if (holds_integers(problem.sum_type)) {
    suit_integers(canonical, gain_of(filters_of(canonical), weights));
  } else if (const double least = least_safe_weight(problem); least > 0) {
    if (smallness_of(filters_of(canonical), weights) * least > 1) prevent_underflow(canonical);
  } else if (problem.form == Form::sparse && cuts_chains(problem)) {
    problem.is_uncut = std::ssize(nonzero_weights(problem, weights)) <= longest_chain(problem);
    avoid_cuts(canonical);
  }
}

}  // namespace faltung::detail
