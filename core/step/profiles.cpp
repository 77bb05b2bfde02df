// Walls whose values are expressions. The input is extended by other nodes, so they fuse, and have derivatives.
#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "core/step/recording.hpp"

namespace faltung::detail::step {
namespace {

bool is_profile(const Beyond& beyond) { return beyond.kind == Beyond::Kind::expression; }

/// An axis that has been extended.
struct Padding {
  int axis;
  std::array<Index, 2> depths;
  bool wraps;
};

}  // namespace

int Recording::padded(int x, int axis, const std::array<Index, 2>& depths, const Sides& sides, const Scalar& fill) {
  unsigned char one = 1;
  TensorView tap = TensorView::of(&one);
  tap.shape(1, nullptr);
  const FilterView weights{Form::dense, {tap}, {}, {}};
  const Options options{.axes = axis, .boundary = sides, .fill = fill, .method = Method::direct};
  const TensorView input = layout_of(x);
  Geometry geometry = resolve_geometry(Operation::correlate, input, weights, options);
  geometry.axes[axis].origin = -depths[0];
  geometry.axes[axis].output_extent += depths[0] + depths[1];
  return filter({Operation::correlate, {input, input}, weights, options}, x, geometry);
}

int Recording::with_profiles(Operation operation, int x, const FilterView& weights, const Options& options) {
  const Indices extents = nodes[x].extents;
  const Geometry geometry = resolve_geometry(operation, layout_of(x), weights, options);
  const ElementType type = result_type(nodes[x].type, weights);
  const auto constant = [&](Index value) { return number(handle_of(value)); };
  const auto compute = [&](Op op, auto... operands) { return operate(op, std::array{operands...}); };
  const bool is_empty = std::ranges::count(geometry.output_extents(), 0) > 0;
  std::vector<Padding> paddings;

  /// Beyond the sides of earlier axes, a profile has its nearest value, unless they wrap.
  const auto value_of_wall = [&](const Beyond& beyond, int a) {
    if (beyond.recording != number_)
      reject("boundary: a wall's Expr is from another function, or from an earlier call of this one");
    int value = static_cast<int>(beyond.value.integer());
    require_defined(value, "boundary");
    const Indices own = nodes[value].extents;
    const auto leading = std::ssize(extents) - std::ssize(own);
    if (broadcast(own, extents) != extents || (a >= leading && own[a - leading] != 1))
      reject("boundary: a wall of axis ", Ordinal{a}, " has the extents ", own,
             "; expected 1 along it, and otherwise 1 or those of ", extents);
    const ElementType given = nodes[value].type;
    if ((holds_integers(type) && !holds_integers(given)) || (holds_complex(given) && !holds_complex(type)))
      reject("boundary: the sums are of type ", type, ", which cannot hold a wall's ", given);
    value = convert(value, type);
    for (const auto& [earlier, depths, wraps] : paddings) {
      if (earlier >= leading && own[earlier - leading] != 1)
        value =
            padded(value, static_cast<int>(earlier - leading), depths, wraps ? Boundary::wrap : Boundary::nearest, 0);
    }
    return value;
  };

  x = convert(x, type);
  Options inner = options;
  inner.extent = Extent::valid;
  inner.boundary = Boundary::ghost;
  for (int f = 0; f < geometry.filter_rank; ++f) {
    const int a = geometry.axis_of_filter[f];
    const Axis& axis = geometry.axes[a];
    if (axis.upsample > 1) fail(ErrorCode::unsupported, "upsample: it does not go with a wall whose value is an Expr");
    const Index end = axis.positions().end;
    const std::array depths{-axis.origin, greater<Index>(end - axis.input_extent, 0)};
    const Sides& sides = sides_of(options, f);
    Sides plain = sides;
    for (Beyond& beyond : plain.beyond) beyond = is_profile(beyond) ? Beyond{} : beyond;
    if (!is_empty && depths[0] + depths[1] > 0) x = padded(x, a, depths, plain, options.fill);

    for (const int side : {0, 1}) {
      if (!is_profile(sides.beyond[side])) continue;
      const int value = value_of_wall(sides.beyond[side], a);
      if (is_empty || depths.at(side) == 0) continue;
      const Boundary boundary = side == 0 ? sides.low : sides.high;
      const int depth = side == 0 ? compute(Op::subtract, constant(depths[0]), position(x, a))
                                  : compute(Op::subtract, position(x, a), constant(depths[0] + axis.input_extent - 1));
      const auto distance = [&] {
        const int twice = compute(Op::add, depth, depth);
        return convert(gap_of(boundary, axis.input_extent) == 1 ? twice : compute(Op::subtract, twice, constant(1)),
                       weight_type(type, ElementType::float32));
      };
      const int beyond =
          boundary == Boundary::constant
              ? value
              : compute(Op::add, x,
                        is_odd(boundary) ? compute(Op::add, value, value) : compute(Op::multiply, distance(), value));
      x = compute(Op::where, compute(Op::greater, depth, constant(0)), beyond, x);
    }
    if (!is_empty && depths[0] + depths[1] > 0) paddings.push_back({a, depths, axis.low == Boundary::wrap});
  }
  if (!is_empty) return filter(operation, x, weights, inner);
  const TensorView input = layout_of(x);
  Geometry without_walls = geometry;
  without_walls.has_walls = false;
  check_weights(*executor_, weights);
  return filter({operation, {input, input}, weights, inner}, x, without_walls);
}

}  // namespace faltung::detail::step
