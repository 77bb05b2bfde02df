// A separable filter, one factor at a time.
#include "core/call/messages.hpp"
#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

/// The first pass also extends the other filtered axes, as filters of one tap.
Node first_pass(const Node& whole, int axis) {
  Node node = whole;
  for (int a = 0; a < axis; ++a) {
    Axis& other = node.problem.axes[a];
    other.output_extent = other.span(other.output_extent);
    other.taps = other.step = other.dilation = 1;
  }
  return node;
}

Node later_pass(const Node& earlier, const Node& whole, int axis) {
  Node node = reading(earlier, whole);
  Axis& along = node.problem.axes[axis];
  const Axis& given = whole.problem.axes[axis];
  along.filtered = true;
  along.low = along.high = Boundary::ghost;
  along.output_extent = given.output_extent;
  along.taps = given.taps;
  along.step = given.step;
  along.dilation = given.dilation;
  return node;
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

std::optional<Graph> in_passes(const Node& whole, Index limit) {
  // Temporaries of 1,024 bits would dwarf the arrays.
  if (whole.problem.renormalize || whole.problem.sum_type == ElementType::int1024 || !passes_pay(whole.problem))
    return std::nullopt;
  Graph graph;
  Index first_bytes = 0;  // the passes alternate between two arrays, of which the first is the larger
  int left = whole.problem.filtered_rank();
  for (int a = whole.problem.rank - 1; a >= 0; --a) {
    if (!whole.problem.axes[a].filtered) continue;
    Node node = graph.nodes.empty() ? first_pass(whole, a) : later_pass(graph.nodes.back(), whole, a);
    node.problem.form = Form::dense;
    node.weights.advance(whole.problem.axes[a].first_weight);
    for (Axis& axis : node.problem.axes) axis.first_weight = axis.centre = 0;
    if (--left > 0) {
      const Index offset = graph.nodes.size() % 2 == 0 ? 0 : round_up(first_bytes, workspace_alignment);
      const Index bytes = stage_output(node, offset);
      if (bytes > most_workspace) {
        fail(ErrorCode::out_of_memory, "workspace: the call needs more of it than the address space holds");
      }
      first_bytes = greater(first_bytes, bytes);
      graph.workspace_bytes = greater(graph.workspace_bytes, offset + bytes);
    }
    graph.nodes.push_back(node);
  }
  for (Node& pass : graph.nodes) pass.merge_batches();
  return graph.workspace_bytes <= limit ? std::optional(std::move(graph)) : std::nullopt;
}

}  // namespace faltung::detail
