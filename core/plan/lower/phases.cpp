// Sums over upsampled axes, without their zeros.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/call/messages.hpp"
#include "core/plan/lower/rewrites.hpp"
#include "kernels/model/taps.hpp"

namespace faltung::detail {
namespace {

__extension__ using Wide = __int128;

Index modulo(Wide a, Index m) { return static_cast<Index>(floor_mod<Wide>(a, m)); }

/// The x below m with a * x = 1 modulo m. The two have no common divisor.
Index inverse_of(Index a, Index m) {
  Index x = 1;
  Index next = 0;
  for (Index b = m; b != 0; a = std::exchange(b, a % b)) x = std::exchange(next, x - a / b * next);
  return modulo(x, m);
}

/// The outputs `first_output + n * period` of an axis, which meet samples with the taps `first_tap + k * tap_period`.
struct Phase {
  Axis axis;
  Index first_output = 0;
  Index period = 1;
  Index first_tap = 0;
  Index tap_period = 1;
  bool has_centre = true;
};

/// Those of an axis that have any tap.
struct PhaseList {
  std::vector<Phase> phases;
  bool misses_outputs = false;
};

/// With `trims`, the taps that meet only the zeros beyond the sides are left out.
Stretch taps_of(const Axis& whole, bool trims) {
  if (!trims || whole.low != Boundary::constant) return {0, whole.taps};
  const Index last = (whole.input_extent - 1) * whole.upsample - whole.origin;
  return {ceil_div(greater<Index>(-whole.origin - (whole.output_extent - 1) * whole.step, 0), whole.dilation),
          last < 0 ? 0 : lesser(last / whole.dilation + 1, whole.taps)};
}

PhaseList phases_of(const Axis& whole, bool trims) {
  const Index up = whole.upsample;
  const Stretch taps = taps_of(whole, trims);
  const Index common = std::gcd(whole.step, up);
  const Index period = up / common;
  const Index tap_period = up / std::gcd(whole.dilation, up);
  const Index inverse = inverse_of(whole.step / common, period);
  PhaseList list;
  for (Index tap = taps.begin; tap < lesser(taps.end, taps.begin + tap_period); ++tap) {
    const Index position = whole.origin + tap * whole.dilation;
    const Index first = modulo(Wide{-position / common} * inverse, period);
    if (position % common != 0 || first >= whole.output_extent) continue;
    const Index from_centre = whole.centre - tap;
    Phase phase{whole, first,      period,
                tap,   tap_period, from_centre >= 0 && from_centre % tap_period == 0 && whole.centre < taps.end};
    Axis& axis = phase.axis;
    axis.output_extent = ceil_div(whole.output_extent - first, period);
    axis.output_stride *= axis.output_extent > 1 ? period : 1;
    axis.origin = (position + first * whole.step) / up;
    axis.taps = ceil_div(taps.end - tap, tap_period);
    axis.step = axis.output_extent > 1 ? whole.step / common : 1;
    axis.dilation = axis.taps > 1 ? whole.dilation / (up / tap_period) : 1;
    axis.upsample = 1;
    axis.centre = phase.has_centre ? from_centre / tap_period : 0;
    list.phases.push_back(phase);
  }
  list.misses_outputs = std::ssize(list.phases) < lesser(period, whole.output_extent);
  return list;
}

/// The node of one Phase along each axis, and where its weights are among those of the whole.
class PhaseNode {
 public:
  PhaseNode(const Node& whole, std::span<const Phase> phases, bool is_adjoint)
      : node(whole), whole_(whole.problem), phases_(phases), is_adjoint_(is_adjoint) {
    Problem& problem = node.problem;
    // Of a star, only the arm along which the outputs miss the centre can meet samples.
    const auto is_off_centre = [](const Phase& phase) { return !phase.has_centre; };
    const auto off_centre = whole_.form == Form::star ? std::ranges::count_if(phases, is_off_centre) : 0;
    has_taps = off_centre < 2;
    if (off_centre > 0) problem.form = Form::dense;
    packing = {.form = problem.form,
               .weight_type = problem.weight_type,
               .conjugate = is_adjoint,
               .adds_centres = false,
               .lines = {},
               .banks = {}};
    for (int a = 0; a < problem.rank; ++a) {
      Axis& axis = problem.axes[a] = phases[a].axis;
      node.output.advance(phases[a].first_output * whole_.axes[a].output_stride);
      const bool is_read = off_centre == 0 || !phases[a].has_centre;
      if (!is_read) {
        axis.origin += axis.centre * axis.dilation;
        axis.taps = axis.dilation = 1;
        axis.centre = 0;
      }
      if (axis.bank_stride != 0) add_bank(a);
      if (axis.filtered) add_line(a, is_read);
    }
    packing.weights = problem.weight_count();
    for (int a = problem.rank - 1; a >= 0; --a) {
      if (problem.axes[a].bank_stride == 0) continue;
      problem.axes[a].bank_stride = packing.size();
      packing.filters *= problem.axes[a].output_extent;
    }
    const Index first = whole.weights.offset / whole.weights.element_bytes;
    for (Packing::Line& line : std::span(packing.lines, problem.has_factors() ? packing.rank : 1)) line.first += first;
  }

  Node node;
  Packing packing;
  bool has_taps;

 private:
  void add_bank(int a) {
    const Axis& whole = whole_.axes[a];
    const Axis& axis = node.problem.axes[a];
    for (Packing::Line& line : packing.lines) line.bank_strides[packing.bank_rank] = whole.bank_stride;
    packing.banks[packing.bank_rank++] =
        is_adjoint_ && axis.filtered
            ? Packing::Bank{axis.output_extent, axis.input_extent, axis.origin, axis.step, axis.dilation, packing.rank}
            : Packing::Bank{axis.output_extent, whole.output_extent, phases_[a].first_output, phases_[a].period};
  }

  void add_line(int a, bool is_read) {
    const Axis& whole = whole_.axes[a];
    Axis& axis = node.problem.axes[a];
    Index pitch = 1;
    for (int later = a + 1; later < whole_.rank && !whole_.has_factors(); ++later) pitch *= whole_.axes[later].taps;
    const Index tap = is_adjoint_ ? whole.taps - 1 - phases_[a].first_tap : phases_[a].first_tap;
    Packing::Line& line = packing.lines[packing.rank++];
    line.type = whole_.weight_type;
    line.taps = axis.taps;
    line.first = is_read ? whole.first_weight + tap * pitch : 0;
    line.stride = axis.taps == 1 ? 0 : phases_[a].tap_period * (is_adjoint_ ? -pitch : pitch);
    line.centre = axis.centre;
    axis.first_weight = node.problem.has_factors() ? std::exchange(factors_, factors_ + axis.taps) : 0;
  }

  const Problem& whole_;
  std::span<const Phase> phases_;
  bool is_adjoint_;
  Index factors_ = 0;  ///< the weights of those so far
};

/// The samples that the outputs of an axis with zeros beyond it read.
Stretch samples_of(const Axis& axis) {
  if (axis.low != Boundary::constant || axis.high != Boundary::constant) return {0, axis.input_extent};
  return samples_at({.samples = axis.input_extent, .upsample = axis.upsample, .sides = {}}, axis.positions());
}

/// A separable filter, a factor at a time: then the phases of its axes add up, and do not multiply.
Graph factor_by_factor(Node whole) {
  const std::vector<int> axes = filtered_axes(whole.problem);
  for (const int a : axes) restrict_input(whole, a, samples_of(whole.problem.axes[a]));
  Graph graph;
  for (auto a = axes.rbegin(); a != axes.rend(); ++a) {
    Node pass = whole;
    if (!graph.nodes.empty()) read_staged(pass, graph.nodes.back());
    pass.problem.form = Form::dense;
    pass.weights.advance(std::exchange(pass.problem.axes[*a].first_weight, 0));
    for (const int other : axes) {
      Axis& axis = pass.problem.axes[other];
      if (other == *a) continue;
      axis = {.input_extent = axis.input_extent,
              .input_stride = axis.input_stride,
              .output_extent = axis.input_extent,
              .output_stride = axis.output_stride,
              .user_axis = axis.user_axis};
    }
    *a == axes.front() ? graph.nodes.emplace_back(pass) : append_staged(graph, pass);
  }
  return graph;
}

}  // namespace

Graph Phases::operator()(const Node& whole) {
  Graph graph;
  if (add_whole(whole, graph.nodes)) return graph;
  const bool has_passes = whole.problem.form == Form::separable && whole.problem.upsamples();
  graph = has_passes ? factor_by_factor(whole) : Graph{{whole}};
  for (const Node& node : std::exchange(graph.nodes, {})) {
    if (!has_passes || !add_whole(node, graph.nodes)) add(node, graph.nodes);
  }
  return graph;
}

void Phases::append(Node node, const Packing& packing, std::vector<Node>& nodes) {
  node.weights.offset = 0;
  node.weights.advance(std::exchange(weights_, weights_ + packing.size()));
  packings.push_back(packing);
  nodes.push_back(node);
}

bool Phases::add_whole(const Node& whole, std::vector<Node>& nodes) {
  if (!takes_ || !whole.problem.upsamples() || whole.problem.is_bank()) return false;
  std::vector<Phase> all;
  for (Axis axis : std::span(whole.problem.axes, whole.problem.rank)) {
    const Stretch taps = taps_of(axis, is_adjoint_);
    // Such outputs are scaled by a node of their own, which the others would round differently from.
    const bool scales_apart = !whole.problem.beta.is(0) && phases_of(axis, is_adjoint_).misses_outputs;
    if (taps.begin >= taps.end || scales_apart) return false;
    axis.origin += taps.begin * axis.dilation;
    axis.taps = taps.end - taps.begin;
    axis.centre = 0;
    all.push_back({.axis = axis, .first_tap = taps.begin});
  }
  const PhaseNode one(whole, all, is_adjoint_);
  if (!takes_(one.node)) return false;
  append(one.node, one.packing, nodes);
  siblings.push_back(1);
  return true;
}

void Phases::add(const Node& whole, std::vector<Node>& nodes) {
  const int rank = whole.problem.rank;
  std::vector<PhaseList> lists;
  bool misses_outputs = false;
  Index count = 1;
  for (const Axis& axis : std::span(whole.problem.axes, rank)) {
    const PhaseList& list = lists.emplace_back(phases_of(axis, is_adjoint_));
    misses_outputs |= list.misses_outputs;
    count = lesser(count * std::ssize(list.phases), most_launches + 1);
  }
  if (count > most_launches)
    fail(ErrorCode::unsupported, is_adjoint_ ? "stride" : "upsample", ": the taps fall into more than ", most_launches,
         " phases");

  const auto first = std::ssize(nodes);
  std::vector<Phase> chosen(rank);
  for (Index n = 0; n < count; ++n) {
    for (Index a = rank - 1, rest = n; a >= 0; rest /= std::ssize(lists[a--].phases))
      chosen[a] = lists[a].phases[rest % std::ssize(lists[a].phases)];
    PhaseNode phase(whole, chosen, is_adjoint_);
    misses_outputs |= !phase.has_taps;
    if (phase.has_taps) append(phase.node, phase.packing, nodes);
  }
  for (Index left = std::ssize(nodes) - first; left > 0; --left) siblings.push_back(left);
  if (!misses_outputs) return;
  for (Node& phase : std::span(nodes).subspan(first))
    phase.problem.beta = whole.problem.beta.is(0) ? Number{} : Number{1, 0, 1};
  nodes.insert(nodes.begin() + first, without_terms(whole));
}

}  // namespace faltung::detail
