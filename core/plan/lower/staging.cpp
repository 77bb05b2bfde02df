#include "core/plan/lower/staging.hpp"

#include "core/call/messages.hpp"

namespace faltung::detail {
namespace {

/// If each output is an element of the input's grid, the input index that output 0 lies on along each axis.
bool find_shifts(const Step& whole, const Sizes& sizes, Index distance, Index (&shifts)[max_rank]) {
  const Problem& problem = whole.problem;
  Index rest = distance + whole.output_offset - whole.input_offset;
  if (sizes.input != sizes.output || rest % sizes.input != 0) return false;
  rest /= sizes.input;
  Index room = 0;  // the stride of the axis outside this one
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    shifts[a] = 0;
    if (axis.input_extent == 1 && axis.output_extent == 1) continue;
    const Index stride = magnitude(axis.input_stride);
    if (stride == 0 || axis.input_stride != axis.output_stride) return false;
    if (rest != 0) {
      if (axis.input_stride < 0) return false;
      shifts[a] = rest / stride - (rest % stride < 0 ? 1 : 0);
      rest -= shifts[a] * stride;
    }
    if (room != 0 && greater(axis.input_extent, shifts[a] + axis.output_extent) * stride > room) return false;
    room = stride;
  }
  return rest == 0;
}

/// Slabs of `thickness` along `axis`. With one slot, a slab is written at once; with two, after the next one is summed.
/// A third holds the first slab to the end, for the last to wrap around to.
Stages slabs_along(const Step& whole, const Sizes& sizes, int axis, Index thickness, int slots) {
  const Index extent = whole.problem.axes[axis].output_extent;
  const Index slot_bytes = whole.problem.output_count() / extent * thickness * sizes.sum;
  Stages stages{{}, slots * slot_bytes};
  std::vector<Step> waiting;
  for (Index n = 0; n * thickness < extent; ++n) {
    Step slab = whole;
    slab.narrow(axis, n * thickness, lesser(extent, (n + 1) * thickness), sizes);
    Step sums = slab;
    stage_output(sums, (slots == 3 && n == 0 ? 2 : n % lesser(slots, 2)) * slot_bytes, sizes);
    stages.steps.push_back(sums);
    waiting.push_back(write_back(sums, slab));
    if (static_cast<int>(waiting.size()) == slots) {
      const auto ready = waiting.begin() + (slots == 3 ? 1 : 0);
      stages.steps.push_back(*ready);
      waiting.erase(ready);
    }
  }
  stages.steps.insert(stages.steps.end(), waiting.begin(), waiting.end());
  return stages;
}

}  // namespace

Index staged_bytes(const Problem& problem, const Sizes& sizes) {
  constexpr Index most = Index{1} << 60;  // a few of which can still be added up
  Index bytes = sizes.sum;
  for (int a = 0; a < problem.rank; ++a) {
    if (__builtin_mul_overflow(bytes, problem.axes[a].output_extent, &bytes) || bytes > most) {
      fail(ErrorCode::out_of_memory, "workspace: the call needs more of it than the address space holds");
    }
  }
  return bytes;
}

Index stage_output(Step& step, Index offset, const Sizes& sizes) {
  Problem& problem = step.problem;
  const Index bytes = staged_bytes(problem, sizes);
  problem.staged_output = true;
  problem.output_type = problem.sum_type;
  problem.alpha = {1, 0, 1};
  problem.beta = {};
  step.output_offset = offset;
  Index count = 1;
  for (int a = problem.rank - 1; a >= 0; --a) {
    problem.axes[a].output_stride = count;
    count *= problem.axes[a].output_extent;
  }
  return bytes;
}

Step reading(const Step& earlier, const Step& whole) {
  Step step = whole;
  step.input_offset = earlier.output_offset;
  step.problem.staged_input = true;
  step.problem.input_type = earlier.problem.output_type;
  for (int a = 0; a < whole.problem.rank; ++a) {
    const Axis& staged = earlier.problem.axes[a];
    step.problem.axes[a] = {.input_extent = staged.output_extent,
                            .input_stride = staged.output_stride,
                            .output_extent = staged.output_extent,
                            .output_stride = whole.problem.axes[a].output_stride,
                            .first_index = staged.first_index,
                            .user_axis = staged.user_axis};
  }
  return step;
}

Step write_back(const Step& staged, const Step& whole) {
  Step step = reading(staged, whole);
  step.problem.form = Form::copy;
  step.problem.renormalize = false;
  return step;
}

Stages through_temporary(const Step& whole, const Sizes& sizes) {
  Step sums = whole;
  const Index bytes = stage_output(sums, 0, sizes);
  return {{sums, write_back(sums, whole)}, bytes};
}

std::optional<Stages> in_slabs(const Step& whole, const Sizes& sizes, Index distance, Index limit) {
  Index shifts[max_rank];
  if (!find_shifts(whole, sizes, distance, shifts)) return std::nullopt;
  for (int a = 0; a < whole.problem.rank; ++a) {
    const Axis& axis = whole.problem.axes[a];
    if (axis.step != 1) continue;
    // No output reads, even through a fold, an element that an output more than this far before it overwrites.
    const Index margin = axis.reach() + magnitude(shifts[a] - axis.origin);
    const int slots = margin == 0 ? 1 : axis.low == Boundary::wrap ? 3 : 2;
    const Index thickness = limit / slots / (whole.problem.output_count() / axis.output_extent * sizes.sum);
    if (thickness > margin && 2 * ceil_div(axis.output_extent, thickness) <= most_steps) {
      return slabs_along(whole, sizes, a, thickness, slots);
    }
  }
  return std::nullopt;
}

}  // namespace faltung::detail
