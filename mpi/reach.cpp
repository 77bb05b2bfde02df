#include "mpi/reach.hpp"

#include <algorithm>

namespace faltung::detail::distributed {
namespace {

/// The positions that some outputs read.
Range positions_of(const Axis& axis, Range outputs) {
  const Index first = axis.origin + outputs.begin * axis.step;
  return {first, first + axis.span(length(outputs))};
}

/// How many samples next to each side the `positions` beyond it are made of. The `samples` lie a `pitch` apart.
std::array<Index, 2> folded(const Axis& axis, const std::array<int, 2>& degrees, Range positions, Index samples,
                            Index pitch) {
  const Index extent = (samples - 1) * pitch + 1;
  const auto count = [&](Boundary side, int degree, Index depth) -> Index {
    if (depth <= 0 || side == Boundary::constant || side == Boundary::ghost) return 0;
    const Index inward = side == Boundary::nearest ? degree : depth + gap_of(side, extent) - 1;
    return lesser(ceil_div(inward, pitch) + 1, samples);
  };
  return {count(axis.low, degrees[0], -positions.begin), count(axis.high, degrees[1], positions.end - extent)};
}

/// Any side but those of the whole array is read only for outputs that do not count. It keeps its value and stays a
/// wall, since any wall changes what the corners are.
void cut(Graph& graph, int place, int side) {
  Axis& axis = graph.nodes.front().problem.axes[place];
  (side == 0 ? axis.low : axis.high) = Boundary::constant;
  const auto walls = std::ranges::find(graph.walls, place, &Walls::axis);
  if (walls == graph.walls.end()) return;
  walls->sides[side].boundary = Boundary::constant;
  walls->sides[side].degree = 0;
}

}  // namespace

Reach::Reach(const Canonical& whole)
    : whole_(whole), is_adjoint_(whole.graph.is_adjoint()), lines_(whole.whole().problem.rank) {
  const Problem& problem = whole.whole().problem;
  for (int place = 0; place < problem.rank; ++place) {
    const Axis& own = problem.axes[place];
    lines_[own.user_axis] = {&own, {}, !is_adjoint_ || whole.graph.adjoint[place] == Stretch{0, own.input_extent}};
  }
  for (const Walls& walls : whole.graph.walls)
    lines_[problem.axes[walls.axis].user_axis].degrees = {walls.sides[0].degree, walls.sides[1].degree};
}

Axes Reach::is_periodic() const {
  Axes axes;
  for (std::size_t a = 0; a < lines_.size(); ++a) {
    const Axis& own = axis(a);
    const bool wraps = own.low == Boundary::wrap && (is_adjoint_ ? own.step : own.upsample) == 1 &&
                       own.input_extent * own.upsample == own.output_extent * own.step;
    axes[a] = (wraps || !own.filtered) && own.bank_stride == 0 && lines_[a].counts_all;
  }
  return axes;
}

Axes Reach::may_run_on() const {
  Axes axes = is_periodic();
  for (std::size_t a = 0; a < lines_.size() && !is_adjoint_; ++a)
    axes[a] = axes[a] || (axis(a).low == Boundary::wrap && axis(a).upsample == 1);
  return axes;
}

bool Reach::keeps_places() const {
  return std::ranges::all_of(lines_, [](const Line& line) {
    const Axis& own = *line.axis;
    return own.step == 1 && own.upsample == 1 && own.input_extent == own.output_extent &&
           own.origin == -own.centre * own.dilation;
  });
}

Box Reach::closed(Box wanted, Axes run_on) const {
  for (std::size_t a = 0; a < lines_.size() && is_adjoint_; ++a) {
    const Axis& own = axis(a);
    if (!own.filtered || run_on[a]) continue;
    const Index n = own.output_extent;
    const Range sums{-own.origin - own.reach(), -own.origin + (own.input_extent - 1) * own.upsample + 1};
    const auto [low, high] = folded(own, lines_[a].degrees, sums, n, own.step);
    Range& range = wanted[a];
    if (own.low == Boundary::wrap) {
      if (range.begin < high || range.end > n - low) range = {0, n};
      continue;
    }
    if (range.begin < low) range = hull(range, {0, low});
    if (range.end > n - high) range = hull(range, {n - high, n});
    if (range.begin < low) range.begin = 0;
  }
  return wanted;
}

Box Reach::needed(const Box& outputs, Axes run_on) const {
  Box samples = outputs;
  for (std::size_t a = 0; a < lines_.size(); ++a) {
    const Axis& own = axis(a);
    if (!own.filtered) continue;
    const Index n = own.input_extent;
    const Range positions = positions_of(own, outputs[a]);
    // The zeros between two samples exist only in a part that has both.
    const Range read{floor_div(positions.begin, own.upsample), 1 - floor_div(1 - positions.end, own.upsample)};
    if (n == 0 || (!run_on[a] && outputs[a] == Range{0, own.output_extent})) {
      samples[a] = {0, n};
    } else if (run_on[a]) {
      samples[a] = read;
    } else {
      const Index first = std::clamp(read.begin, Index{0}, n - 1);
      samples[a] = {first, std::clamp(read.end, first + 1, n)};
    }
  }
  return completed(samples, outputs, run_on);
}

Box Reach::completed(Box held, const Box& outputs, Axes run_on) const {
  for (std::size_t a = 0; a < lines_.size(); ++a) {
    const Axis& own = axis(a);
    const Index n = own.input_extent;
    if (!own.filtered || run_on[a] || n == 0) continue;
    Range& range = held[a] = intersection(held[a], {0, n});
    if (is_adjoint_) {
      if (own.low == Boundary::wrap && outputs[a] == Range{0, own.output_extent}) range = {0, n};
      continue;
    }
    const auto [low, high] = folded(own, lines_[a].degrees, positions_of(own, outputs[a]), n, own.upsample);
    if (own.low == Boundary::wrap && low + high > 0) range = {0, n};
    if (range.begin == 0) range.end = greater(range.end, low);
    if (range.end == n) range.begin = lesser(range.begin, n - high);
    if (range.begin == 0) range.end = greater(range.end, low);
  }
  return held;
}

Canonical Reach::restricted(const Box& outputs, const Box& held, const Indices& input_strides,
                            const Indices& output_strides) const {
  Canonical part = whole_;
  Node& node = part.whole();
  for (int place = 0; place < node.problem.rank; ++place) {
    Axis& own = node.problem.axes[place];
    const Range wanted = outputs[own.user_axis];
    const Range samples = held[own.user_axis];
    // An adjoint has the sides of its output, and its bank goes by the index of its input.
    const Range sided = is_adjoint_ ? wanted : samples;
    const Index n = is_adjoint_ ? own.output_extent : own.input_extent;
    const bool is_ring = sided == Range{0, n} && samples == Range{0, own.input_extent};
    const bool wraps = own.low == Boundary::wrap;
    if (own.filtered && (wraps ? !is_ring : sided.begin != 0)) cut(part.graph, place, 0);
    if (own.filtered && (wraps ? !is_ring : sided.end != n)) cut(part.graph, place, 1);
    node.weights.advance((is_adjoint_ ? samples : wanted).begin * own.bank_stride);
    if (is_adjoint_) {
      Stretch& counted = part.graph.adjoint[place];
      const Range kept = lines_[own.user_axis].counts_all ? samples : Range{counted.begin, counted.end};
      counted = {std::clamp(kept.begin - samples.begin, Index{0}, length(samples)),
                 std::clamp(kept.end - samples.begin, Index{0}, length(samples))};
    }
    if (own.filtered) own.origin += wanted.begin * own.step - samples.begin * own.upsample;
    own.input_extent = length(samples);
    own.input_stride = input_strides[own.user_axis];
    own.output_extent = length(wanted);
    own.output_stride = output_strides[own.user_axis];
  }
  return part;
}

}  // namespace faltung::detail::distributed
