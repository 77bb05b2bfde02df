// An adjoint: the transposed sums, with zeros beyond the sides of their input, and then the transposed boundaries.
#include <algorithm>
#include <array>

#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

bool is_empty(Stretch stretch) { return stretch.begin >= stretch.end; }

/// An axis with sums beyond its sides that belong to outputs.
struct Folding {
  int axis;
  Border border;
  std::array<Stretch, 2> ghosts;

  Stretch all_positions() const {
    return {is_empty(ghosts[0]) ? 0 : ghosts[0].begin, is_empty(ghosts[1]) ? border.length() : ghosts[1].end};
  }
};

/// If the call's outputs are one period of a periodic sequence, so are the adjoint's inputs.
bool stays_periodic(const Axis& axis) {
  return axis.low == Boundary::wrap && axis.step == 1 && axis.input_extent * axis.upsample == axis.output_extent &&
         axis.bank_stride == 0;
}

class Adjoint {
 public:
  Adjoint(const Node& whole, const Graph& call) : sums_(whole) {
    for (int a = 0; a < whole.problem.rank; ++a) keep_inputs(a, call.adjoint[a]);
    std::vector<Walls> slowest_first = call.walls;
    std::ranges::sort(slowest_first, {}, &Walls::axis);
    for (const Walls& walls : slowest_first) {
      Axis& axis = sums_.problem.axes[walls.axis];
      if (!has_terms_ || stays_periodic(axis)) continue;
      add_folding(axis, walls);
      axis.low = axis.high = Boundary::constant;
    }
  }

  bool has_foldings() const { return !foldings_.empty(); }

  Graph graph(const Node& whole) const {
    Graph graph;
    if (misses_outputs_ || !has_terms_) graph.nodes.push_back(without_terms(whole));
    if (!has_terms_) return graph;
    graph.nodes.push_back(sums_);
    if (misses_outputs_ && !whole.problem.beta.is(0)) graph.nodes.back().problem.beta = {1, 0, 1};
    for (auto folding = foldings_.begin(); folding != foldings_.end(); ++folding) {
      for (const Stretch ghosts : folding->ghosts) {
        if (is_empty(ghosts)) continue;
        const Graph slab = folded(*folding, ghosts, {folding + 1, foldings_.end()});
        graph.nodes.insert(graph.nodes.end(), slab.nodes.begin(), slab.nodes.end());
        graph.workspace_bytes = greater(graph.workspace_bytes, slab.workspace_bytes);
      }
    }
    return graph;
  }

 private:
  void keep_inputs(int a, Stretch kept) {
    Axis& axis = sums_.problem.axes[a];
    has_terms_ &= !is_empty(kept);
    restrict_input(sums_, a, kept);
    sums_.weights.advance(kept.begin * axis.bank_stride);
    if (axis.filtered) return;
    misses_outputs_ |= axis.input_extent < axis.output_extent;
    sums_.output.advance(kept.begin * axis.output_stride);
    axis.output_extent = axis.input_extent;
    axis.origin = 0;
  }

  void add_folding(const Axis& axis, const Walls& walls) {
    const Border border{
        .samples = axis.output_extent, .upsample = axis.step, .sides = {walls.sides[0], walls.sides[1]}};
    const Axis forward = transposed(axis);
    const Stretch read = forward.positions();
    Folding folding{
        static_cast<int>(walls.axis),
        border,
        {Stretch{read.begin, lesser<Index>(read.end, 0)}, {greater(read.begin, border.length()), read.end}}};
    for (const int side : {0, 1}) {
      if (walls.sides[side].boundary == Boundary::constant) folding.ghosts.at(side) = {};
    }
    if (!std::ranges::all_of(folding.ghosts, is_empty)) foldings_.push_back(folding);
  }

  /// The sums at the `ghosts` of one axis. They have the corners that it shares with the `later` ones.
  Graph folded(const Folding& own, Stretch ghosts, std::span<const Folding> later) const {
    Node slab = sums_;
    const auto take = [&](int a, Stretch positions) {
      Axis& axis = slab.problem.axes[a];
      axis.origin += positions.begin;
      axis.step = 1;
      axis.output_extent = positions.end - positions.begin;
    };
    take(own.axis, ghosts);
    for (const Folding& other : later) take(other.axis, other.all_positions());

    Graph graph;
    append_staged(graph, slab);
    const auto fold = [&](const Folding& folding, Stretch positions, Stretch samples) {
      Node like = sums_;
      read_staged(like, graph.nodes.back());
      Node node = border_node(like, folding.axis, Chore::fold_back, folding.border);
      node.problem.border.first_sample = samples.begin;
      node.problem.border.first_position = positions.begin;
      node.problem.axes[folding.axis].output_extent = samples.end - samples.begin;
      node.output.advance(samples.begin * node.problem.axes[folding.axis].output_stride);
      node.problem.beta = {1, 0, 1};
      return node;
    };
    for (const Folding& other : later)
      append_staged(graph, fold(other, other.all_positions(), {0, other.border.samples}));
    graph.nodes.push_back(fold(own, ghosts, samples_at(own.border, ghosts)));
    return graph;
  }

  Node sums_;
  std::vector<Folding> foldings_;
  bool has_terms_ = true;
  bool misses_outputs_ = false;  ///< a window leaves some batches out
};

}  // namespace

Graph with_folds(const Node& whole, const Graph& call) { return Adjoint(whole, call).graph(whole); }

bool builds_up_outputs(const Graph& call) {
  const Node& whole = call.nodes.front();
  const bool may_miss = call.is_adjoint() || whole.problem.upsamples();
  return (may_miss && !whole.problem.beta.is(0)) || (call.is_adjoint() && Adjoint(whole, call).has_foldings());
}

}  // namespace faltung::detail
