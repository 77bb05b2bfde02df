// The nodes on either side of a temporary.
#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {

Index staged_bytes(const Node& node) {
  const Problem& problem = node.problem;
  Index bytes = node.sum_bytes;
  for (int a = 0; a < problem.rank; ++a) {
    if (__builtin_mul_overflow(bytes, problem.axes[a].output_extent, &bytes) || bytes > most_workspace)
      return most_workspace + 1;
  }
  return bytes;
}

Index stage_output(Node& node, Index offset) {
  Problem& problem = node.problem;
  const Index bytes = staged_bytes(node);
  problem.staged_output = true;
  problem.output_type = problem.sum_type;
  problem.alpha = {1, 0, 1};
  problem.beta = {};
  node.output = {Array::scratch, static_cast<int>(node.sum_bytes), offset};
  Index count = 1;
  for (int a = problem.rank - 1; a >= 0 && bytes <= most_workspace; --a) {
    problem.axes[a].output_stride = count;
    count *= problem.axes[a].output_extent;
  }
  return bytes;
}

Node stage_input(Node& sums, Index offset) {
  Node copy = sums;
  copy.problem.form = Form::copy;
  copy.problem.renormalize = false;
  for (int a = 0; a < sums.problem.rank; ++a) {
    Axis& axis = sums.problem.axes[a];
    const Stretch range = axis.samples_read();
    copy.input.advance(range.begin * axis.input_stride);
    axis.input_extent = range.end - range.begin;
    axis.origin -= range.begin;
    copy.problem.axes[a] = {.input_extent = axis.input_extent,
                            .input_stride = axis.input_stride,
                            .output_extent = axis.input_extent,
                            .first_index = axis.filtered ? range.begin : axis.first_index,
                            .user_axis = axis.user_axis};
  }
  stage_output(copy, offset);
  for (int a = 0; a < sums.problem.rank; ++a) sums.problem.axes[a].input_stride = copy.problem.axes[a].output_stride;
  sums.problem.staged_input = true;
  sums.problem.input_type = sums.problem.sum_type;
  sums.input = copy.output;
  return copy;
}

Node reading(const Node& earlier, const Node& whole) {
  Node node = whole;
  node.input = earlier.output;
  node.problem.staged_input = true;
  node.problem.input_type = earlier.problem.output_type;
  for (int a = 0; a < whole.problem.rank; ++a) {
    const Axis& staged = earlier.problem.axes[a];
    node.problem.axes[a] = {.input_extent = staged.output_extent,
                            .input_stride = staged.output_stride,
                            .output_extent = staged.output_extent,
                            .output_stride = whole.problem.axes[a].output_stride,
                            .first_index = staged.first_index,
                            .user_axis = staged.user_axis};
  }
  return node;
}

Node write_back(const Node& staged, const Node& whole) {
  Node node = reading(staged, whole);
  node.problem.form = Form::copy;
  node.problem.renormalize = false;
  return node;
}

}  // namespace faltung::detail
