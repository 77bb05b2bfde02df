#include "core/call/graph.hpp"

namespace faltung::detail {
namespace {

bool runs_on(const Axis& outer, const Axis& inner) {
  const Index n = inner.output_extent;
  return !outer.filtered && !inner.filtered && outer.input_stride == n * inner.input_stride &&
         outer.output_stride == n * inner.output_stride && outer.bank_stride == n * inner.bank_stride;
}

}  // namespace

void Step::narrow(int axis, Index begin, Index end, const Sizes& sizes) {
  Axis& along = problem.axes[axis];
  output_offset += begin * along.output_stride * (problem.staged_output ? sizes.sum : sizes.output);
  along.output_extent = end - begin;
  along.first_index += begin;
  if (along.filtered) {
    along.origin += begin * along.step;
  } else {
    input_offset += begin * along.input_stride * (problem.staged_input ? sizes.sum : sizes.input);
    weight_offset += begin * along.bank_stride * sizes.weight;
    along.input_extent = end - begin;
  }
}

void Step::merge_batches() {
  int kept = 0;
  for (int a = 0; a < problem.rank; ++a) {
    Axis axis = problem.axes[a];
    const bool all_that_is_left = kept == 0 && a == problem.rank - 1;
    if (!axis.filtered && axis.output_extent == 1 && !all_that_is_left) continue;
    if (kept > 0 && runs_on(problem.axes[kept - 1], axis)) {
      axis.input_extent = axis.output_extent *= problem.axes[--kept].output_extent;
    }
    problem.axes[kept++] = axis;
  }
  problem.rank = kept;
}

}  // namespace faltung::detail
