// A separable filter, one factor at a time.
#include <array>

#include "core/call/messages.hpp"
#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

/// More would cost in launches and halos what the passes gain.
constexpr Index most_blocks = 16;

/// Whether the first pass must extend an axis for the later one along it. A boundary commutes with the passes before
/// it, unless a fill other than 0 would miss those passes or be negated. Extending is also the less work where a few
/// outputs wrap around.
bool is_extended(const Problem& problem, const Axis& axis) {
  const auto is_bound_to_fill = [](Boundary side) { return side == Boundary::constant || is_odd(side); };
  const Stretch read = axis.samples_read();
  return (!problem.fill.is(0) && (is_bound_to_fill(axis.low) || is_bound_to_fill(axis.high))) ||
         axis.span(axis.output_extent) < read.end - read.begin;
}

/// The other filtered axes become batches, or filters of one tap if they are extended.
Node first_pass(const Node& whole, int axis) {
  Node node = whole;
  for (int a = 0; a < axis; ++a) {
    Axis& other = node.problem.axes[a];
    if (!other.filtered) continue;
    if (is_extended(whole.problem, other)) {
      other.output_extent = other.span(other.output_extent);
      other.taps = other.step = other.dilation = 1;
      continue;
    }
    const Stretch read = other.samples_read();
    node.input.advance(read.begin * other.input_stride);
    other = {.input_extent = read.end - read.begin,
             .input_stride = other.input_stride,
             .output_extent = read.end - read.begin};
  }
  return node;
}

Node later_pass(const Node& earlier, const Node& whole, int axis) {
  Node node = reading(earlier, whole);
  const Axis staged = node.problem.axes[axis];
  Axis& along = node.problem.axes[axis] = whole.problem.axes[axis];
  if (is_extended(whole.problem, along)) {
    along.origin = 0;
    along.low = along.high = Boundary::ghost;
  } else {
    along.origin -= along.samples_read().begin;
  }
  along.input_extent = staged.input_extent;
  along.input_stride = staged.input_stride;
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
    const Stretch read = axis.samples_read();
    const Index staged = is_extended(problem, axis) ? axis.span(axis.output_extent) : read.end - read.begin;
    growth *= static_cast<double>(staged) / static_cast<double>(axis.output_extent);
  }
  return passes < nested;
}

/// The passes alternate between two arrays.
Graph all_passes(const Node& whole) {
  std::vector<Node> passes;
  std::array<Index, 2> bytes{};
  int left = whole.problem.filtered_rank();
  for (int a = whole.problem.rank - 1; a >= 0; --a) {
    if (!whole.problem.axes[a].filtered) continue;
    Node node = passes.empty() ? first_pass(whole, a) : later_pass(passes.back(), whole, a);
    node.problem.form = Form::dense;
    node.weights.advance(whole.problem.axes[a].first_weight);
    for (Axis& axis : node.problem.axes) axis.first_weight = axis.centre = 0;
    Index& most = bytes.at(passes.size() % 2);
    if (--left > 0) most = greater(most, stage_output(node, 0));
    if (most > most_workspace)
      fail(ErrorCode::out_of_memory, "workspace: the call needs more of it than the address space holds");
    passes.push_back(node);
  }
  const Index second = bytes[1] == 0 ? bytes[0] : round_up(bytes[0], workspace_alignment);
  for (std::size_t n = 1; n + 1 < passes.size(); n += 2) passes[n].output.offset = passes[n + 1].input.offset = second;
  for (Node& pass : passes) pass.merge_batches();
  return {std::move(passes), second + bytes[1]};
}

}  // namespace

std::optional<Graph> in_passes(const Node& whole, Index wanted, Index limit, bool overlaps) {
  // Temporaries of 1,024 bits would dwarf the arrays.
  if (whole.problem.renormalize || whole.problem.sum_type == ElementType::int1024 || !passes_pay(whole.problem))
    return std::nullopt;
  Graph graph = all_passes(whole);
  for (const Index bytes : {wanted, limit}) {
    if (graph.workspace_bytes <= bytes) return graph;
    if (overlaps || graph.workspace_bytes / most_blocks > bytes) continue;
    if (auto blocks = in_blocks(whole, all_passes, bytes)) return blocks;
  }
  return std::nullopt;
}

}  // namespace faltung::detail
