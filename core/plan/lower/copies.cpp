// Sums that see only temporaries, between copies.
#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

/// Makes `sums` read a compact temporary at `offset`, and returns the Node that fills it.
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

}  // namespace

Graph with_copies(const Node& whole, Copied sides) {
  Graph graph;
  Node sums = whole;
  if (sides.output) graph.workspace_bytes = stage_output(sums, 0);
  if (sides.input) {
    const Index offset = round_up(graph.workspace_bytes, workspace_alignment);
    graph.nodes.push_back(stage_input(sums, offset));
    graph.workspace_bytes = offset + staged_bytes(graph.nodes.back());
  }
  graph.nodes.push_back(sums);
  if (sides.output) graph.nodes.push_back(write_back(sums, whole));
  return graph;
}

}  // namespace faltung::detail
