#include "core/plan/lower/parts.hpp"

#include <algorithm>

#include <faltung/detail/model/chains.hpp>

namespace faltung::detail {
namespace {

/// The first part writes the outputs of `whole`, and the others add to them.
void add_parts(std::vector<Step>& steps, const Step& whole, const Cut& cut, const Sizes& sizes) {
  Index weight_offset = whole.weight_offset;
  for (Index n = 0; n < cut.count(whole.problem); ++n) {
    Step& part = steps.emplace_back(whole);
    part.problem = cut.part(whole.problem, n);
    part.weight_offset = weight_offset;
    weight_offset += part.problem.weight_count() * sizes.weight;
  }
}

}  // namespace

std::optional<Stages> in_parts(const Step& whole, const Sizes& sizes, Index offset, Index limit) {
  const Problem& problem = whole.problem;
  if (problem.has_factors() || problem.renormalize) return std::nullopt;
  const Cut cut = Cut::of(problem);
  const Index parts = cut.count(problem);
  if (parts > most_steps) return std::nullopt;

  Stages stages;
  const bool in_double = totals_in_double(problem.weight_count());
  const ElementType total = in_double ? common_type(problem.sum_type, ElementType::float64) : problem.sum_type;
  if (problem.sum_type == total && problem.output_type == total && problem.alpha.is(1) && problem.beta.is(0)) {
    add_parts(stages.steps, whole, cut, sizes);
    return stages;
  }

  Sizes wide = sizes;
  wide.sum = size_of(total);
  const auto* longest = std::max_element(problem.axes, problem.axes + problem.rank, [](const Axis& a, const Axis& b) {
    return a.output_extent < b.output_extent;
  });
  const Index extent = longest->output_extent;
  const Index thickness = lesser(extent, (limit - offset) / (staged_bytes(problem, wide) / extent));
  if (thickness < 1 || ceil_div(extent, thickness) * (parts + 1) > most_steps) return std::nullopt;
  for (Index first = 0; first < extent; first += thickness) {
    Step slab = whole;
    slab.narrow(static_cast<int>(longest - problem.axes), first, lesser(extent, first + thickness), sizes);
    Step sums = slab;
    stages.workspace_bytes = greater(stages.workspace_bytes, offset + stage_output(sums, offset, wide));
    sums.problem.output_type = total;
    add_parts(stages.steps, sums, cut, sizes);
    stages.steps.push_back(write_back(sums, slab));
  }
  return stages;
}

}  // namespace faltung::detail
