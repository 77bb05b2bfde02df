// The type of a call's sums, where the one that its operands ask for would not keep them right.
#include "core/call/canonical.hpp"

#include <algorithm>

#include <faltung/detail/model/chains.hpp>

#include "core/call/messages.hpp"
#include "kernels/model/ranges.hpp"

namespace faltung::detail {
namespace {

/// What `gain_of` can be at most.
double gain_of_types(const FilterView& filter, const Problem& problem) {
  double largest = 1;
  double product = 1;
  for (const TensorView& part : filter.parts) {
    largest = greater(largest, largest_of(part.type));
    product *= largest_of(part.type) * static_cast<double>(part.extents[0]);
  }
  return problem.form == Form::separable ? product : largest * static_cast<double>(problem.weight_count());
}

/// One over the smallest weight that is not 0, in the outer product of a separable filter.
double smallness_of(const Problem& problem, const void* weights, Index filters) {
  return greatest_measure(problem, filters, [&](Index first, Index count) {
    double smallest = 1;
    for (Index n = first; n < first + count; ++n) {
      const double size = size_of_number(load_as<Complex<double>>(weights, problem.weight_type, n));
      if (size > 0) smallest = lesser(smallest, size);
    }
    return 1 / smallest;
  });
}

bool sums_in_float(const Problem& problem) {
  return problem.sum_type == ElementType::float32 || problem.sum_type == ElementType::complex64;
}

ElementType in_double(const Problem& problem) { return common_type(problem.sum_type, ElementType::float64); }

/// The most taps of a sparse filter.
double taps_of(const Problem& problem, const void* weights, Index filters) {
  return greatest_measure(problem, filters, [&](Index first, Index count) {
    double taps = 0;
    for (Index n = first; n < first + count; ++n)
      taps += is_zero(load_as<Complex<double>>(weights, problem.weight_type, n)) ? 0 : 1;
    return taps;
  });
}

/// The weights are packed to suit.
void set_sum_type(Canonical& canonical, ElementType type) {
  Problem& problem = canonical.whole().problem;
  problem.is_uncut = problem.widened = holds_doubles(type);
  problem.sum_type = type;
  canonical.packing.weight_type = problem.weight_type = weight_type(type, problem.weight_type);
  Location& weights = canonical.whole().weights;
  const int bytes = size_of(problem.weight_type);
  weights = {weights.array, bytes, weights.offset / weights.element_bytes * bytes};
  canonical.whole().sum_bytes = size_of(type);
}

}  // namespace

void widen_sums(Canonical& canonical, const Call& call) {
  const Problem& problem = canonical.whole().problem;
  if (holds_integers(problem.sum_type)) {
    const double bound = bound_of(problem, gain_of_types(call.filter, problem), largest_of(problem.input_type));
    return set_sum_type(canonical, integers_for(bound));
  }
  // The parts of these cannot be launches of their own, and the tiles are far faster in double than the general kernel.
  const bool whole = problem.renormalize || problem.form == Form::star || problem.form == Form::sparse;
  if (whole && sums_in_float(problem) && cuts_chains(problem) && call.options.method != Method::fft) {
    set_sum_type(canonical, in_double(problem));
  }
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
  const Index filters = canonical.packing.filters;
  if (holds_long_integers(problem.sum_type)) {
    set_sum_type(canonical,
                 integers_for(bound_of(problem, gain_of(problem, weights, filters), largest_of(problem.input_type))));
  } else if (const double least = least_safe_weight(problem); least > 0) {
    if (smallness_of(problem, weights, filters) * least > 1) prevent_underflow(canonical);
  } else if (problem.form == Form::sparse && (problem.widened || cuts_chains(problem))) {
    Problem asked = problem;
    asked.is_uncut = false;
    if (problem.widened)
      asked.sum_type = holds_complex(problem.sum_type) ? ElementType::complex64 : ElementType::float32;
    if (taps_of(problem, weights, filters) > static_cast<double>(longest_chain(asked))) return;
    if (problem.widened) set_sum_type(canonical, asked.sum_type);
    problem.is_uncut = true;
  }
}

}  // namespace faltung::detail
