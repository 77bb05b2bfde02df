#include <faltung/core/fft_staging.hpp>

#include <faltung/core/options.hpp>

namespace faltung::detail {
namespace {

/// The least stretch of an axis that holds every sample that its outputs read. It reaches any side that they read
/// beyond, so it has the same boundaries.
Range samples_read(const Axis& axis) {
  const Index end = axis.origin + axis.span(axis.output_extent);
  Range range{lesser(greater<Index>(axis.origin, 0), axis.input_extent - 1), 0};
  range.end = greater(lesser(end, axis.input_extent), range.begin + 1);
  const auto include = [&](Boundary side, Index from, Index to) {
    if (side != Boundary::wrap && !turns_back(side)) return;
    for (Index i = from; i < to && range.end - range.begin < axis.input_extent; ++i) {
      const Folded<Index> at = axis.fold(i);
      if (at.sign != 0) range = {lesser(range.begin, at.index), greater(range.end, at.index + 1)};
    }
  };
  // One length of the axis beyond a side reaches all that any more could.
  include(axis.low, greater(axis.origin, -axis.input_extent - 1), 0);
  include(axis.high, axis.input_extent, lesser(end, 2 * axis.input_extent + 1));
  return range;
}

/// Makes `sums` read a compact array at `offset` in the workspace, and returns the Step that fills it.
Step stage_input(Step& sums, Index offset, const Sizes& sizes) {
  Step copy = sums;
  copy.problem.form = Form::copy;
  copy.problem.renormalize = false;
  for (int a = 0; a < sums.problem.rank; ++a) {
    Axis& axis = sums.problem.axes[a];
    const Range range = samples_read(axis);
    copy.input_offset += range.begin * axis.input_stride * sizes.input;
    axis.input_extent = range.end - range.begin;
    axis.origin -= range.begin;
    copy.problem.axes[a] = {.input_extent = axis.input_extent,
                            .input_stride = axis.input_stride,
                            .output_extent = axis.input_extent,
                            .first_index = axis.filtered ? range.begin : axis.first_index,
                            .user_axis = axis.user_axis};
  }
  stage_output(copy, offset, sizes);
  for (int a = 0; a < sums.problem.rank; ++a) sums.problem.axes[a].input_stride = copy.problem.axes[a].output_stride;
  sums.problem.staged_input = true;
  sums.problem.input_type = sums.problem.sum_type;
  sums.input_offset = offset;
  return copy;
}

/// The axis that is the cheapest to halve, or -1 if all are down to about half of the filter.
int axis_to_split(const Problem& problem) {
  int best = -1;
  double most = 0.5;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    const double room =
        static_cast<double>((axis.output_extent - 1) * axis.step) / static_cast<double>(axis.reach() + 1);
    if (!axis.filtered && axis.output_extent > 1 && a < problem.rank - 1) return a;
    if (room > most) {
      most = room;
      best = a;
    }
  }
  return best;
}

}  // namespace

Stages as_one_block(const Step& whole, const Sizes& sizes, bool input, bool output) {
  Stages stages;
  Step sums = whole;
  if (output) stages.workspace_bytes = stage_output(sums, 0, sizes);
  if (input) {
    const Index offset = round_up(stages.workspace_bytes, workspace_alignment);
    stages.steps.push_back(stage_input(sums, offset, sizes));
    stages.workspace_bytes = offset + staged_bytes(stages.steps.back().problem, sizes);
  }
  stages.steps.push_back(sums);
  if (output) stages.steps.push_back(write_back(sums, whole));
  return stages;
}

std::optional<Stages> in_blocks(const Step& whole, const Sizes& sizes, bool input, bool output, Index limit) {
  Stages stages;
  std::vector<Step> waiting{whole};
  while (!waiting.empty()) {
    if (std::ssize(stages.steps) > most_steps) return std::nullopt;
    Step low = waiting.back();
    waiting.pop_back();
    const Stages block = as_one_block(low, sizes, input, output);
    if (block.workspace_bytes <= limit) {
      stages.steps.insert(stages.steps.end(), block.steps.begin(), block.steps.end());
      stages.workspace_bytes = greater(stages.workspace_bytes, block.workspace_bytes);
      continue;
    }
    const int a = axis_to_split(low.problem);
    if (a < 0) return std::nullopt;
    const Index extent = low.problem.axes[a].output_extent;
    Step high = low;
    high.narrow(a, (extent + 1) / 2, extent, sizes);
    low.narrow(a, 0, (extent + 1) / 2, sizes);
    waiting.insert(waiting.end(), {high, low});
  }
  return stages;
}

}  // namespace faltung::detail
