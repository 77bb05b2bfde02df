// A filter that is too long for one chain, a part at a time.
#include <algorithm>

#include <faltung/detail/model/chains.hpp>

#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

/// The first part writes the outputs of `whole`, and the others add to them.
void add_parts(std::vector<Node>& nodes, const Node& whole, const Cut& cut) {
  cut.for_each_part(whole.problem, [&](const Problem& problem, Index first_weight) {
    Node& part = nodes.emplace_back(whole);
    part.problem = problem;
    part.weights.advance(first_weight);
  });
}

}  // namespace

std::optional<Graph> in_parts(const Node& whole, const Room& room) {
  const Problem& problem = whole.problem;
  if (problem.has_factors() || problem.renormalize) return std::nullopt;
  const Cut cut = Cut::of(problem);
  const Index parts = cut.count(problem);
  if (parts > most_launches) return std::nullopt;

  Graph graph;
  const bool in_double = totals_in_double(problem.weight_count());
  const ElementType total = in_double ? common_type(problem.sum_type, ElementType::float64) : problem.sum_type;
  if (problem.sum_type == total && problem.output_type == total && problem.alpha.is(1) && problem.beta.is(0)) {
    add_parts(graph.nodes, whole, cut);
    return graph;
  }

  Node wide = whole;
  wide.sum_bytes = size_of(total);
  const auto* longest = std::max_element(problem.axes, problem.axes + problem.rank, [](const Axis& a, const Axis& b) {
    return a.output_extent < b.output_extent;
  });
  const Index extent = longest->output_extent;
  Node layer = wide;
  layer.narrow(static_cast<int>(longest - problem.axes), 0, 1);
  const Index wanted = greater(room.wanted / staged_bytes(layer), ceil_div(extent, most_blocks));
  const Index thickness = std::min({extent, wanted, room.limit / staged_bytes(layer)});
  if (thickness < 1 || ceil_div(extent, thickness) * (parts + 1) > most_launches) return std::nullopt;
  for (Index first = 0; first < extent; first += thickness) {
    Node slab = wide;
    slab.narrow(static_cast<int>(longest - problem.axes), first, lesser(extent, first + thickness));
    Node sums = slab;
    graph.workspace_bytes = greater(graph.workspace_bytes, stage_output(sums, 0));
    sums.problem.output_type = total;
    add_parts(graph.nodes, sums, cut);
    graph.nodes.push_back(write_back(sums, slab));
  }
  return graph;
}

}  // namespace faltung::detail
