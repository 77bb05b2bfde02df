// The nodes on either side of a temporary.
#include <span>

#include "core/plan/lower/rewrites.hpp"
#include "kernels/model/border.hpp"

namespace faltung::detail {
namespace {

Node as_plain_copy(Node node) {
  node.problem.form = Form::copy;
  node.problem.chore = Chore::none;
  node.problem.renormalize = false;
  return node;
}

}  // namespace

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
  Node copy = as_plain_copy(sums);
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
  read_staged(sums, copy);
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

Node write_back(const Node& staged, const Node& whole) { return as_plain_copy(reading(staged, whole)); }

Node& append_staged(Graph& graph, Node node) {
  const Index offset = round_up(graph.workspace_bytes, workspace_alignment);
  graph.workspace_bytes = lesser(offset + stage_output(node, offset), most_workspace + 1);
  return graph.nodes.emplace_back(node);
}

void read_staged(Node& node, const Node& earlier) {
  node.input = earlier.output;
  node.problem.staged_input = true;
  node.problem.input_type = earlier.problem.output_type;
  for (int a = 0; a < node.problem.rank; ++a) {
    node.problem.axes[a].input_extent = earlier.problem.axes[a].output_extent;
    node.problem.axes[a].input_stride = earlier.problem.axes[a].output_stride;
  }
}

void restrict_input(Node& node, int a, Stretch stretch) {
  Axis& axis = node.problem.axes[a];
  node.input.advance(stretch.begin * axis.input_stride);
  axis.origin -= stretch.begin * axis.upsample;
  axis.input_extent = stretch.end - stretch.begin;
}

Node border_node(const Node& like, int a, Chore chore, const Border& border) {
  Node node = as_plain_copy(like);
  Problem& problem = node.problem;
  problem.chore = chore;
  problem.border = border;
  problem.is_gated = false;
  problem.weight_type = weight_type(problem.sum_type, problem.sum_type);
  for (Axis& axis : std::span(problem.axes, problem.rank)) {
    axis = {.input_extent = axis.input_extent,
            .input_stride = axis.input_stride,
            .output_extent = axis.input_extent,
            .output_stride = axis.output_stride,
            .user_axis = axis.user_axis};
  }
  problem.axes[a].filtered = true;
  return node;
}

Stretch samples_at(const Border& border, Stretch positions) {
  const Index length = border.length();
  Stretch samples{border.samples, 0};
  const auto include = [&](Index sample, double /*weight*/) {
    samples = {lesser(samples.begin, sample), greater(samples.end, sample + 1)};
  };
  const Stretch inside{greater<Index>(positions.begin, 0), lesser(positions.end, length)};
  if (inside.begin < inside.end) samples = {inside.begin / border.upsample, (inside.end - 1) / border.upsample + 1};
  // Two lengths of the axis reach all that any more could, and one position does beyond a side that does not fold.
  for (const int side : {0, 1}) {
    const Boundary boundary = border.sides[side].boundary;
    const Index most = turns_back(boundary) || boundary == Boundary::wrap ? 2 * length : 1;
    const Stretch outside = side == 0 ? Stretch{positions.begin, lesser<Index>(positions.end, 0)}
                                      : Stretch{greater(positions.begin, length), positions.end};
    for (Index n = 0; n < lesser(outside.end - outside.begin, most); ++n)
      for_each_sample(border, side == 0 ? outside.end - 1 - n : outside.begin + n, include);
  }
  return samples.begin < samples.end ? samples : Stretch{0, 1};
}

Node without_terms(const Node& whole) {
  Node like = whole;
  like.input = like.output;  // It reads nothing, so it overlaps nothing, wherever the call's input lies.
  for (Axis& axis : std::span(like.problem.axes, like.problem.rank)) {
    axis.input_extent = axis.output_extent;
    axis.input_stride = 0;
  }
  return border_node(like, 0, Chore::extend, {.first_position = 1, .sides = {}});
}

}  // namespace faltung::detail
