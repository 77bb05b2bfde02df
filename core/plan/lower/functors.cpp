#include "core/plan/lower/functors.hpp"

#include "core/call/overlap.hpp"

namespace faltung::detail {
namespace {

/// Makes `sums` read a compact array at `offset` in the workspace, and returns the Step that fills it.
Step stage_input(Step& sums, Index offset, const Sizes& sizes) {
  Step copy = sums;
  copy.problem.form = Form::copy;
  copy.problem.renormalize = false;
  for (int a = 0; a < sums.problem.rank; ++a) {
    Axis& axis = sums.problem.axes[a];
    const Stretch range = axis.samples_read();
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

/// With `input`, the samples that the outputs read are first copied to workspace. With `output`, the sums go there, and
/// are then copied out. Either way it serves any overlap.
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

/// The same for one block of outputs after the other, each within `limit` bytes. It serves no overlap. Gives nothing if
/// the blocks would have to be much smaller than the filter.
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

}  // namespace

bool stage_on_arrays(const Request& request, const Step& whole, const Sizes& sizes, Index wanted, Schedule& schedule) {
  const Arrays& arrays = request.arrays;
  const bool overlaps = may_overlap(whole, arrays);
  // A plan that was made with one functor may be run with the other.
  const bool either = request.fused && request.for_plan;
  const bool input = either || arrays.has_source();
  const bool output = either || arrays.has_sink() || whole.problem.output_type == ElementType::other;
  if (!overlaps && !input && !output) {
    schedule.steps.push_back(whole);
    return true;
  }

  const Index limit = request.workspace_limit();
  for (const Index bytes : {wanted / 3 * 2, limit / 3 * 2, limit}) {
    std::optional<Stages> stages;
    if (!overlaps) {
      stages = in_blocks(whole, sizes, input, output, bytes);
    } else if (stages = as_one_block(whole, sizes, input, output || !input); stages->workspace_bytes > bytes) {
      const Index distance = distance_between(arrays);
      stages = input || bytes < limit / 3 * 2 ? std::nullopt : in_slabs(whole, sizes, distance, bytes);
      if (stages) schedule.overlap_distance = distance;
    }
    if (!stages) continue;
    static_cast<Stages&>(schedule) = std::move(*stages);
    for (Step& step : schedule.steps) step.on_arrays = step.problem.form != Form::copy;
    schedule.serves_overlap = overlaps;
    schedule.workspace_use = input || output ? "the values of functors" : "the sums, since input and output overlap";
    return true;
  }
  return false;
}

Index default_workspace(const Request& request, const Problem& problem, const Sizes& sizes) {
  double bytes = 3 * static_cast<double>(sizes.input);
  for (int a = 0; a < problem.rank; ++a) bytes *= static_cast<double>(problem.axes[a].input_extent);
  return lesser(request.workspace_limit(), static_cast<Index>(lesser(bytes, 0x1p62)));
}

}  // namespace faltung::detail
