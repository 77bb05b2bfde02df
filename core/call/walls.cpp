// What a compound call has besides its Problem.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "core/call/canonical.hpp"
#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "kernels/model/border.hpp"
#include "kernels/model/ranges.hpp"

namespace faltung::detail {
namespace {

WallRule rule_of(Boundary side, const Beyond& beyond, const Problem& problem) {
  WallRule rule{.value = side == Boundary::constant ? problem.fill : Number{}, .boundary = side};
  if (beyond.kind == Beyond::Kind::expression)
    reject("boundary: a wall's value is an Expr, but the filter is not in that expression");
  if (beyond.kind == Beyond::Kind::polynomial) {
    rule.degree = static_cast<int>(beyond.value.integer());
    rule.is_own = rule.degree > 0;
  } else if (beyond.kind == Beyond::Kind::value) {
    const Number plain =
        std::exchange(rule.value, number_for(beyond.value, problem.sum_type, "boundary: a wall's value"));
    rule.is_own = rule.value.real != plain.real || rule.value.imag != plain.imag || rule.value.integer != plain.integer;
  }
  return rule;
}

/// How far the call reads beyond its sides, or its adjoint writes.
std::array<Index, 2> depths_of(const Axis& axis) {
  const Index length = (axis.input_extent - 1) * axis.upsample + 1;
  return {greater<Index>(-axis.origin, 0), greater<Index>(axis.positions().end - length, 0)};
}

/// The most that the weights of a position's samples add up to.
double gain_of(const WallRule& rule, Index depth) {
  double gain = 0;
  for (Index j = 0; j <= rule.degree; ++j)
    gain += std::abs(extrapolation_weight(rule.degree, j, greater<Index>(depth, 1)));
  if (gain >= 0x1p48)
    reject("boundary: integers cannot be extrapolated ", depth, " samples far with degree ", rule.degree);
  return gain;
}

}  // namespace

Axis transposed(Axis axis) {
  std::swap(axis.input_extent, axis.output_extent);
  std::swap(axis.step, axis.upsample);
  axis.origin = -axis.origin - axis.reach();
  axis.centre = axis.taps - 1 - axis.centre;
  return axis;
}

void set_walls(Canonical& canonical, const Geometry& geometry, const Options& options) {
  Problem& problem = canonical.whole().problem;
  const bool has_phases = problem.upsamples();
  if (!geometry.has_walls && !has_phases && !options.adjoint) return;
  if (problem.sum_type == ElementType::other || problem.output_type == ElementType::other)
    fail(ErrorCode::unsupported, "walls, upsample and adjoint need the standard element types");
  if (options.missing == Missing::renormalize && options.adjoint)
    reject("adjoint: renormalize is not linear, and has none");
  if (options.missing == Missing::renormalize && has_phases)
    fail(ErrorCode::unsupported, "upsample: it does not go with renormalize");

  // Without any wall, no odd side would negate the fill in a corner.
  const bool negates_fill = !options.adjoint && !problem.fill.is(0) && problem.has_odd_side();
  bool is_compound = has_phases || options.adjoint;
  for (int f = 0; f < geometry.filter_rank; ++f) {
    const Axis* const axis = std::ranges::find(problem.axes, geometry.axis_of_filter[f], &Axis::user_axis);
    Walls& walls = canonical.graph.walls.emplace_back(Walls{axis - problem.axes, {}});
    for (const int side : {0, 1}) {
      Beyond beyond = sides_of(options, f).beyond[side];
      if (options.adjoint && beyond.kind != Beyond::Kind::polynomial) beyond = {};
      WallRule& rule = walls.sides[side] = rule_of(side == 0 ? axis->low : axis->high, beyond, problem);
      is_compound |= rule.is_own |= beyond.kind != Beyond::Kind::plain && negates_fill;
      problem.renormalize |= options.missing == Missing::renormalize && is_nan(rule.value.as<Complex<double>>());
    }
  }
  if (!is_compound) canonical.graph.walls.clear();
}

void transpose(Canonical& canonical) {
  Graph& graph = canonical.graph;
  Problem& problem = canonical.whole().problem;
  const bool was_adjoint = graph.is_adjoint();
  const bool had_walls = graph.is_compound();
  graph.adjoint.clear();
  for (int a = 0; a < problem.rank; ++a) {
    Axis& axis = problem.axes[a] = transposed(problem.axes[a]);
    canonical.outputs[axis.user_axis] = axis.output_extent;
    if (!was_adjoint) graph.adjoint.push_back({0, axis.input_extent});
    if (!had_walls && axis.filtered) graph.walls.push_back({a, {{.boundary = axis.low}, {.boundary = axis.high}}});
  }
  bool is_compound = !was_adjoint || problem.upsamples();
  for (Walls& walls : graph.walls) {
    for (WallRule& rule : walls.sides) {
      rule.value = {};
      is_compound |= rule.is_own = rule.degree > 0;
    }
  }
  if (!is_compound) graph.walls.clear();
  problem.fill = {};
  if (problem.alpha.imag != 0) problem.alpha.imag = -problem.alpha.imag;
}

double growth_of(const Graph& call) {
  const Problem& problem = call.nodes.front().problem;
  if (!call.is_compound() || !holds_integers(problem.sum_type)) return 1;
  const double given = largest_of(problem.input_type);
  double largest = greater(given, std::abs(problem.fill.real));
  for (const Walls& walls : call.walls) {
    const Axis& axis = problem.axes[walls.axis];
    const auto depths = depths_of(call.is_adjoint() ? transposed(axis) : axis);
    const double before = largest;
    for (const int side : {0, 1}) {
      const WallRule& rule = walls.sides[side];
      const auto depth = static_cast<double>(depths.at(side));
      const double gain = gain_of(rule, depths.at(side));
      largest = call.is_adjoint() ? largest + before * depth * gain
                                  : greater(largest, before * gain + 2 * depth * std::abs(rule.value.real));
    }
  }
  // Each tap of an adjoint's sum may be from another filter.
  const bool mixes = call.is_adjoint() && problem.has_varying_weights();
  return largest / given * static_cast<double>(mixes ? problem.weight_count() : 1);
}

}  // namespace faltung::detail
