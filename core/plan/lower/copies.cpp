// Sums that see only temporaries, between copies.
#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {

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

Graph with_raw_copy(const Node& whole) {
  Node sums = whole;
  Node copy = stage_input(sums, 0);
  sums.problem.input_type = copy.problem.output_type = whole.problem.input_type;
  copy.sum_bytes = sums.input.element_bytes = copy.output.element_bytes = whole.input.element_bytes;
  return {{copy, sums}, staged_bytes(copy)};
}

}  // namespace faltung::detail
