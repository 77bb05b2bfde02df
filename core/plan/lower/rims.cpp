// Walls, and the sides of an upsampled axis: an interior that sees none of them, and its rims.
#include <algorithm>
#include <array>
#include <tuple>

#include "core/plan/lower/rewrites.hpp"

namespace faltung::detail {
namespace {

Border border_of(const Axis& axis, const Walls& walls) {
  return {.samples = axis.input_extent, .upsample = axis.upsample, .sides = {walls.sides[0], walls.sides[1]}};
}

bool has_wall(const Walls& walls) { return walls.sides[0].is_own || walls.sides[1].is_own; }

/// Whether the plain sides would give the outputs that read beyond each side other samples. Theirs is a fill that no
/// odd side negates, and that phases would skip.
std::array<bool, 2> sides_with_rims(const Problem& problem, const Walls& walls) {
  const bool fills_differ = !problem.fill.is(0) && (problem.upsamples() || problem.has_odd_side());
  const Axis& axis = problem.axes[walls.axis];
  std::array<bool, 2> has_rim{};
  for (const int side : {0, 1}) {
    const WallRule& rule = walls.sides[side];
    has_rim.at(side) = rule.is_own || (rule.boundary == Boundary::constant ? fills_differ : axis.upsample > 1);
  }
  return has_rim;
}

/// The outputs that read beyond no side that has a rim.
Stretch interior_of(const Axis& axis, const Border& border, const std::array<bool, 2>& has_rim) {
  const auto first_from = [&](Index position) {
    return lesser(ceil_div(greater<Index>(position - axis.origin, 0), axis.step), axis.output_extent);
  };
  const Index begin = has_rim[0] ? first_from(0) : 0;
  return {begin, greater(begin, has_rim[1] ? first_from(border.length() - axis.reach()) : axis.output_extent)};
}

/// Those of the last axis, if an engine might know them.
const Walls* last_walls(const Problem& problem, std::span<const Walls> walls) {
  const auto last = std::ranges::find(walls, problem.rank - 1, &Walls::axis);
  return last != walls.end() && has_wall(*last) && !problem.upsamples() ? &*last : nullptr;
}

/// Lists the rims, but for those of the walls that are `known`, and returns the interior. The slowest axis comes first,
/// so that the largest rims have the longest rows.
Node peel(const Node& whole, std::span<const Walls> walls, const Walls* known, std::vector<Node>& rims) {
  const Problem& problem = whole.problem;
  const bool is_affine =
      known != nullptr && !(known->sides[0].value.is(0) && known->sides[1].value.is(0) && problem.fill.is(0));
  Node interior = whole;
  for (int a = 0; a < problem.rank; ++a) {
    const auto each = std::ranges::find(walls, a, &Walls::axis);
    if (each == walls.end() || &*each == known) continue;
    const Axis& axis = problem.axes[a];
    std::array has_rim = sides_with_rims(problem, *each);
    // The known walls would have to come after these sides.
    for (const int side : {0, 1}) {
      const Boundary boundary = each->sides[side].boundary;
      has_rim.at(side) |= is_affine && &*each < known && (boundary == Boundary::constant || is_odd(boundary));
    }
    if (!axis.folds_once()) has_rim.fill(has_rim[0] || has_rim[1]);
    const Stretch inner = interior_of(axis, border_of(axis, *each), has_rim);
    for (const Stretch outer : {Stretch{0, inner.begin}, Stretch{inner.end, axis.output_extent}}) {
      if (outer.begin < outer.end && interior.problem.output_count() > 0)
        rims.emplace_back(interior).narrow(a, outer.begin, outer.end);
    }
    interior.narrow(a, inner.begin, inner.end);
  }
  return interior;
}

/// With sides that phases can take, and that are right for the interior.
Node with_plain_sides(Node node) {
  for (Axis& axis : std::span(node.problem.axes, node.problem.rank)) {
    if (axis.upsample == 1) continue;
    axis.low = axis.high = Boundary::constant;
    node.problem.fill = {};
  }
  return node;
}

/// Without any wall, a sample beyond a constant side is the fill, whatever the later axes have made of it.
void restore_fill(Graph& graph, const Node& extended, int a, const Border& border, const Number& fill) {
  const Index count = extended.problem.axes[a].output_extent;
  const Index length = border.length();
  for (const int side : {0, 1}) {
    const Boundary own = border.sides[side].boundary;
    const bool folds_into_fill = turns_back(own) && border.sides[1 - side].boundary == Boundary::constant;
    if (own != Boundary::constant && !folds_into_fill) continue;
    const Index folded = folds_into_fill ? length - gap_of(own, length) : 0;
    const Stretch filled = side == 0 ? Stretch{0, lesser(-folded - border.first_position, count)}
                                     : Stretch{greater<Index>(length + folded - border.first_position, 0), count};
    if (filled.begin >= filled.end) continue;
    Node filling = without_terms(extended);
    filling.problem.border.sides[1].value = fill;
    filling.output.advance(filled.begin * filling.problem.axes[a].output_stride);
    filling.problem.axes[a].output_extent = filled.end - filled.begin;
    graph.nodes.push_back(filling);
  }
}

/// Has `sums` read some positions of a Border from a temporary, which a new node of the Graph makes.
void extend(Graph& graph, Node& sums, int a, const Border& border, Index count) {
  Node extension = border_node(sums, a, Chore::extend, border);
  extension.problem.axes[a].output_extent = count;
  read_staged(sums, append_staged(graph, extension));
  sums.problem.axes[a].upsample = 1;
}

/// Has `sums` read only the samples that some positions of a Border are made of, and tells that of both.
Border narrowed(Node& sums, int a, Border border, Stretch positions) {
  const Stretch samples = samples_at(border, positions);
  restrict_input(sums, a, samples);
  border.first_sample = samples.begin;
  border.first_position = positions.begin;
  return border;
}

/// Extends the samples that the outputs read, an axis at a time, for sums that see no side and no upsampling.
Graph with_extended_samples(const Node& whole, std::span<const Walls> walls) {
  Node sums = whole;
  // What a side adds must reach the zeros of the other axes too, so those then come first.
  const bool adds_values = std::ranges::any_of(
      walls, [](const Walls& each) { return !each.sides[0].value.is(0) || !each.sides[1].value.is(0); });
  std::vector<std::tuple<int, Border, Index>> zeros;
  std::vector<std::pair<int, Border>> borders;
  for (const Walls& each : walls) {
    const auto a = static_cast<int>(each.axis);
    Border border = border_of(whole.problem.axes[a], each);
    const Stretch positions = whole.problem.axes[a].positions();
    if (adds_values && border.upsample > 1 && !borders.empty()) {
      const Border upsampling{.samples = border.samples, .upsample = border.upsample, .sides = {}};
      border.samples = upsampling.length();
      border.upsample = 1;
      const Stretch read = samples_at(border, positions);
      zeros.emplace_back(a, narrowed(sums, a, upsampling, read), read.end - read.begin);
      border.first_sample = read.begin;
      border.first_position = positions.begin;
      borders.emplace_back(a, border);
      continue;
    }
    border = narrowed(sums, a, border, positions);
    if (border.upsample > 1 || positions.begin < 0 || positions.end > border.length()) borders.emplace_back(a, border);
  }
  Graph graph;
  for (const auto& [a, border, count] : zeros) extend(graph, sums, a, border, count);
  for (const auto& [a, border] : borders) {
    Axis& axis = sums.problem.axes[a];
    extend(graph, sums, a, border, axis.span(axis.output_extent));
    axis.origin = 0;
  }
  if (std::ranges::none_of(walls, has_wall) && !whole.problem.fill.is(0) && borders.size() > 1) {
    const Node extended = graph.nodes.back();
    for (const auto& [a, border] : borders) restore_fill(graph, extended, a, border, whole.problem.fill);
  }
  for (const Walls& each : walls)
    sums.problem.axes[each.axis].low = sums.problem.axes[each.axis].high = Boundary::ghost;
  graph.nodes.push_back(sums);
  return graph;
}

}  // namespace

std::optional<Graph> with_rims(const Node& whole, std::span<const Walls> walls, const Room& room, const Takes& takes) {
  std::vector<Node> rims;
  Node interior = peel(whole, walls, nullptr, rims);
  // All outputs are mostly better aligned than the interior, and the rims can overwrite theirs.
  const auto main_of = [&](const Node& inner) { return with_plain_sides(whole.problem.beta.is(0) ? whole : inner); };
  Graph graph{{main_of(interior)}};
  if (const Walls* const last = last_walls(whole.problem, walls)) {
    std::vector<Node> fewer;
    const Node wider = peel(whole, walls, last, fewer);
    Node walled = with_plain_sides(wider);
    walled.problem.border = border_of(whole.problem.axes[last->axis], *last);
    if (2 * wider.problem.output_count() > whole.problem.output_count() && takes(walled)) {
      graph.nodes = {walled};
      rims = std::move(fewer);
      interior = wider;
    }
  }
  if (interior.problem.output_count() <= whole.problem.output_count() / 2) {
    graph.nodes.clear();
    rims = {whole};
  }
  for (const Node& rim : rims) {
    const auto extended = within(room, rim, [&](const Node& block) { return with_extended_samples(block, walls); });
    if (!extended) return std::nullopt;
    graph.nodes.insert(graph.nodes.end(), extended->nodes.begin(), extended->nodes.end());
    graph.workspace_bytes = greater(graph.workspace_bytes, extended->workspace_bytes);
  }
  return graph;
}

}  // namespace faltung::detail
