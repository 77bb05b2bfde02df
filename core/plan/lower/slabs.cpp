// An output that overlaps its input, with little workspace.
#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

/// If each output is an element of the input's grid, the input index that output 0 lies on along each axis.
bool find_shifts(const Node& whole, Index distance, Index (&shifts)[max_rank]) {
  const Problem& problem = whole.problem;
  Index rest = distance + whole.output.offset - whole.input.offset;
  const Index bytes = whole.input.element_bytes;
  if (bytes != whole.output.element_bytes || rest % bytes != 0) return false;
  rest /= bytes;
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
Graph slabs_along(const Node& whole, int axis, Index thickness, int slots) {
  const Index extent = whole.problem.axes[axis].output_extent;
  const Index slot_bytes = whole.problem.output_count() / extent * thickness * whole.sum_bytes;
  Graph graph{{}, slots * slot_bytes};
  std::vector<Node> waiting;
  for (Index n = 0; n * thickness < extent; ++n) {
    Node slab = whole;
    slab.narrow(axis, n * thickness, lesser(extent, (n + 1) * thickness));
    Node sums = slab;
    stage_output(sums, (slots == 3 && n == 0 ? 2 : n % lesser(slots, 2)) * slot_bytes);
    graph.nodes.push_back(sums);
    waiting.push_back(write_back(sums, slab));
    if (static_cast<int>(waiting.size()) == slots) {
      const auto ready = waiting.begin() + (slots == 3 ? 1 : 0);
      graph.nodes.push_back(*ready);
      waiting.erase(ready);
    }
  }
  graph.nodes.insert(graph.nodes.end(), waiting.begin(), waiting.end());
  return graph;
}

}  // namespace

std::optional<Graph> in_slabs(const Node& whole, Index distance, Index limit) {
  Index shifts[max_rank];
  if (!find_shifts(whole, distance, shifts)) return std::nullopt;
  for (int a = 0; a < whole.problem.rank; ++a) {
    const Axis& axis = whole.problem.axes[a];
    if (axis.step != 1) continue;
    // No output reads, even through a fold, an element that an output more than this far before it overwrites.
    const Index margin = axis.reach() + magnitude(shifts[a] - axis.origin);
    const int slots = margin == 0 ? 1 : axis.low == Boundary::wrap ? 3 : 2;
    const Index thickness = limit / slots / (whole.problem.output_count() / axis.output_extent * whole.sum_bytes);
    if (thickness > margin && 2 * ceil_div(axis.output_extent, thickness) <= most_launches) {
      return slabs_along(whole, a, thickness, slots);
    }
  }
  return std::nullopt;
}

}  // namespace faltung::detail
