// Missing::renormalize as plain filters: of the samples with 0 for the absent ones, and of their presence.
#include <array>
#include <cmath>
#include <span>

#include "core/plan/lower/rewrites.hpp"
#include "kernels/model/engine.hpp"
#include "kernels/model/ranges.hpp"

namespace faltung::detail {
namespace {

bool is_compact(const Problem& problem, Index Axis::*stride) {
  Index count = 1;
  for (int a = problem.rank - 1; a >= 0; count *= problem.axes[a--].output_extent) {
    if (problem.axes[a].*stride != count && problem.axes[a].output_extent > 1) return false;
  }
  return true;
}

Node as_step(Node copy, Weighing step) {
  copy.problem.weighing = step;
  copy.problem.renormalize = true;
  return copy;
}

/// The presence of a sample has the type of the weights, and no sign.
Node of_presence(Node node, bool fill_is_absent) {
  Problem& problem = node.problem;
  problem.input_type = problem.sum_type = problem.weight_type;
  node.sum_bytes = node.input.element_bytes = size_of(problem.weight_type);
  problem.fill = {fill_is_absent ? 0.0 : 1.0};
  for (Axis& axis : problem.axes) {
    for (Boundary* side : {&axis.low, &axis.high}) {
      if (is_odd(*side)) *side = is_mirror(*side) ? Boundary::mirror : Boundary::reflect;
    }
  }
  return node;
}

}  // namespace

bool presence_tells_absence(const Problem& problem, const void* weights) {
  if (weights == nullptr) return false;
  const Index pitch = problem.weight_count() + 1;
  for (Index filter = 0; filter < problem.filter_count(); ++filter) {
    const void* const own =
        static_cast<const std::byte*>(weights) + first_weight_of(problem, filter) * size_of(problem.weight_type);
    const auto size = [&](Index n) { return size_of_number(load_as<Complex<double>>(own, problem.weight_type, n)); };
    const double gain = measure_of(problem, 0, [&](Index first, Index count) {
      double sum = 0;
      for (Index n = first; n < first + count; ++n) sum += size(n);
      return sum;
    });
    const double total = size(pitch - 1);
    if (!(2 * total > gain && total < (holds_doubles(problem.weight_type) ? 0x1p1000 : 0x1p120))) return false;
  }
  return true;
}

/// The samples, their presence and the passes of both take turns in three arrays.
Graph in_plain_filters(const Node& whole, Presence presence, const PassRules& rules) {
  Graph graph;
  const auto take = [&](Index bytes) {
    const Index offset = round_up(graph.workspace_bytes, workspace_alignment);
    graph.workspace_bytes = lesser(offset + bytes, most_workspace + 1);
    return offset;
  };
  const bool fill_is_absent = std::isnan(whole.problem.fill.real) || std::isnan(whole.problem.fill.imag);
  Node plain = whole;
  plain.problem.renormalize = false;

  Node samples = plain;
  if (fill_is_absent) samples.problem.fill = {};
  Node copy = stage_input(samples, 0);
  Node present = of_presence(samples, fill_is_absent);
  stage_output(samples, 0);
  stage_output(present, 0);
  const std::array passes{passes_of(present, rules), passes_of(samples, rules)};
  Index bytes = staged_bytes(copy);
  for (const auto& filter : passes) {
    for (const Node& pass : filter) bytes = greater(bytes, staged_bytes(pass));
  }
  take(bytes);

  Node split = as_step(copy, Weighing::split);
  if (copy.problem.input_type != copy.problem.sum_type || !is_compact(copy.problem, &Axis::input_stride)) {
    graph.nodes.push_back(copy);
    split = as_step(reading(copy, copy), Weighing::split);
  }
  split.problem.presence = take(bytes);
  graph.nodes.push_back(split);

  Index vacant = take(bytes);
  // Returns where the last pass has written.
  const auto add_passes = [&](std::vector<Node> nodes, Index source) {
    for (Node& pass : nodes) {
      pass.input.offset += source;
      std::swap(source, vacant);
      pass.output.offset = source;
      graph.nodes.push_back(pass);
    }
    return source;
  };
  const auto with_totals = [&](const Node& sums, Weighing step) {
    Node node = as_step(write_back(sums, samples), step);
    node.weights.advance(whole.problem.weight_count());
    for (int a = 0; a < whole.problem.rank; ++a) node.problem.axes[a].bank_stride = whole.problem.axes[a].bank_stride;
    return node;
  };
  const auto add_gated = [&](Node node) {
    node.problem.is_gated = true;
    graph.nodes.push_back(node);
  };
  present.output.offset = add_passes(passes[0], split.problem.presence);
  if (presence == Presence::checked) {
    graph.nodes.push_back(with_totals(present, Weighing::check));
    graph.nodes.back().output = {Array::scratch, 1, take(gate_bytes)};
    add_gated(graph.nodes.end()[-2]);
  }
  samples.output.offset = add_passes(passes[1], 0);
  if (presence == Presence::checked) add_gated(graph.nodes.back());

  Node merge = with_totals(samples, presence == Presence::flagged ? Weighing::merge_flagged : Weighing::merge);
  merge.problem.presence = present.output.offset - merge.input.offset;
  if (presence == Presence::flagged) {
    stage_output(plain, vacant);
    merge.problem.plain_sums = plain.output.offset - merge.input.offset;
    graph.nodes.push_back(plain);
  }
  const Problem& problem = whole.problem;
  const bool is_direct = problem.output_type == problem.sum_type && problem.alpha.is(1) && problem.beta.is(0) &&
                         is_compact(problem, &Axis::output_stride);
  if (is_direct) merge.output = whole.output;
  graph.nodes.push_back(merge);
  if (!is_direct) graph.nodes.push_back(write_back(samples, whole));
  return graph;
}

}  // namespace faltung::detail
