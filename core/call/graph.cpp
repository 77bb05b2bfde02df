#include "core/call/graph.hpp"

#include <algorithm>
#include <span>
#include <type_traits>
#include <utility>

#include <faltung/detail/model/chains.hpp>

#include "kernels/model/taps.hpp"

namespace faltung::detail {
namespace {

static_assert(std::has_unique_object_representations_v<Location> &&
                  sizeof(Node) == sizeof(Problem) + 3 * sizeof(Location) + sizeof(Index) && has_no_padding<Walls>(),
              "a Node is hashed as its bytes, so it must have no padding");

bool runs_on(const Axis& outer, const Axis& inner) {
  const Index n = inner.output_extent;
  return !outer.filtered && !inner.filtered && outer.input_stride == n * inner.input_stride &&
         outer.output_stride == n * inner.output_stride && outer.bank_stride == n * inner.bank_stride;
}

/// One filtered axis stays. The other arms of a star have its centre too.
void drop_single_taps(Node& node) {
  Problem& problem = node.problem;
  Index dropped = 0;
  for (Axis& axis : std::span(problem.axes, problem.rank)) {
    if (!axis.filtered) continue;
    axis.first_weight -= dropped;
    const bool has_no_weight = !problem.has_factors() || (problem.form == Form::star && axis.first_weight == 0);
    if (axis.taps > 1 || !is_inside(axis) || !has_no_weight || problem.filtered_rank() == 1) continue;
    node.input.advance(axis.origin * axis.input_stride);
    axis = as_batch(axis);
    if (problem.form != Form::star) continue;
    node.weights.advance(1);
    ++dropped;
  }
  if (problem.form == Form::star && problem.filtered_rank() == 1 && !cuts_chains(problem)) problem.form = Form::dense;
}

}  // namespace

void Node::narrow(int axis, Index begin, Index end) {
  Axis& along = problem.axes[axis];
  output.advance(begin * along.output_stride);
  along.output_extent = end - begin;
  along.first_index += begin;
  weights.advance(begin * along.bank_stride);
  if (along.filtered) {
    along.origin += begin * along.step;
  } else {
    input.advance(begin * along.input_stride);
    along.input_extent = end - begin;
  }
}

void Node::drop_unread_samples() {
  for (Axis& axis : std::span(problem.axes, problem.has_functors ? 0 : problem.rank)) {
    if (!is_inside(axis)) continue;
    input.advance(std::exchange(axis.origin, 0) * axis.input_stride);
    axis.input_extent = axis.span(axis.output_extent);
  }
}

void Node::simplify() {
  if (problem.has_functors || problem.chore != Chore::none) return;
  drop_single_taps(*this);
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

Digest Graph::digest() const {
  Hasher hasher;
  hasher.add(std::as_bytes(std::span(nodes))).add(workspace_bytes);
  return hasher.add(std::as_bytes(std::span(walls))).add(std::as_bytes(std::span(adjoint))).digest();
}

}  // namespace faltung::detail
