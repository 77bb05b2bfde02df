#include "core/plan/lower/passes.hpp"

namespace faltung::detail {
namespace {

/// The first pass also extends the other filtered axes, as filters of one tap.
Step first_pass(const Step& whole, int axis) {
  Step step = whole;
  for (int a = 0; a < axis; ++a) {
    Axis& other = step.problem.axes[a];
    other.output_extent = other.span(other.output_extent);
    other.taps = other.step = other.dilation = 1;
  }
  return step;
}

Step later_pass(const Step& earlier, const Step& whole, int axis) {
  Step step = reading(earlier, whole);
  Axis& along = step.problem.axes[axis];
  const Axis& given = whole.problem.axes[axis];
  along.filtered = true;
  along.low = along.high = Boundary::ghost;
  along.output_extent = given.output_extent;
  along.taps = given.taps;
  along.step = given.step;
  along.dilation = given.dilation;
  return step;
}

/// In multiply-adds, counting each trip through memory as a few of them.
bool passes_pay(const Problem& problem) {
  constexpr double trip = 2;
  double passes = 0;
  double nested = 1;
  double growth = 1;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    if (!axis.filtered) continue;
    passes += growth * (static_cast<double>(axis.taps) + trip);
    nested *= static_cast<double>(axis.taps) + 1;
    growth *= static_cast<double>(axis.span(axis.output_extent)) / static_cast<double>(axis.output_extent);
  }
  return passes < nested;
}

}  // namespace

std::optional<Stages> in_passes(const Step& whole, const Sizes& sizes) {
  if (whole.problem.renormalize || !passes_pay(whole.problem)) return std::nullopt;
  Stages stages;
  Index first_bytes = 0;  // the passes alternate between two arrays, of which the first is the larger
  int left = whole.problem.filtered_rank();
  for (int a = whole.problem.rank - 1; a >= 0; --a) {
    if (!whole.problem.axes[a].filtered) continue;
    Step step = stages.steps.empty() ? first_pass(whole, a) : later_pass(stages.steps.back(), whole, a);
    step.problem.form = Form::dense;
    step.weight_offset += whole.problem.axes[a].first_weight * sizes.weight;
    for (Axis& axis : step.problem.axes) axis.first_weight = axis.centre = 0;
    if (--left > 0) {
      const Index offset = stages.steps.size() % 2 == 0 ? 0 : round_up(first_bytes, workspace_alignment);
      const Index bytes = stage_output(step, offset, sizes);
      first_bytes = greater(first_bytes, bytes);
      stages.workspace_bytes = greater(stages.workspace_bytes, offset + bytes);
    }
    stages.steps.push_back(step);
  }
  return stages;
}

}  // namespace faltung::detail
