#include "core/call/graph.hpp"

#include <algorithm>
#include <type_traits>

namespace faltung::detail {
namespace {

static_assert(std::has_unique_object_representations_v<Location> &&
                  sizeof(Node) == sizeof(Problem) + 3 * sizeof(Location) + sizeof(Index),
              "a Node is hashed as its bytes, so it must have no padding");

bool runs_on(const Axis& outer, const Axis& inner) {
  const Index n = inner.output_extent;
  return !outer.filtered && !inner.filtered && outer.input_stride == n * inner.input_stride &&
         outer.output_stride == n * inner.output_stride && outer.bank_stride == n * inner.bank_stride;
}

}  // namespace

void Node::narrow(int axis, Index begin, Index end) {
  Axis& along = problem.axes[axis];
  output.advance(begin * along.output_stride);
  along.output_extent = end - begin;
  along.first_index += begin;
  if (along.filtered) {
    along.origin += begin * along.step;
  } else {
    input.advance(begin * along.input_stride);
    weights.advance(begin * along.bank_stride);
    along.input_extent = end - begin;
  }
}

void Node::merge_batches() {
  if (problem.has_functors) return;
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
  std::fill(problem.axes + kept, problem.axes + problem.rank, Axis{});
  problem.rank = kept;
}

bool Graph::reads_before_it_writes() const {
  const auto writes = [](const Node& node) { return node.output.array == Array::output; };
  const auto reads = [](const Node& node) { return node.input.array == Array::input; };
  return std::none_of(std::find_if(nodes.begin(), nodes.end(), writes), nodes.end(), reads);
}

Digest Graph::digest() const { return Hasher().add(std::as_bytes(std::span(nodes))).add(workspace_bytes).digest(); }

}  // namespace faltung::detail
