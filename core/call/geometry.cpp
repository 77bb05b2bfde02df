#include "core/call/geometry.hpp"

#include <algorithm>
#include <utility>

#include "core/call/messages.hpp"

namespace faltung::detail {
namespace {

/// Sums of a few extents and reaches below this cannot overflow.
constexpr Index longest_axis = Index{1} << 59;

constexpr Index highest_degree = 8;

Indices taps_of(const FilterView& filter) {
  Indices taps;
  const auto leading = static_cast<int>(filter.bank_axes.size());
  if (leading > 0 && filter.form != Form::dense && filter.form != Form::star)
    reject("bank: its filters must be dense or stars");
  if (filter.form == Form::separable || filter.form == Form::star) {
    if (filter.parts.size() > max_rank) {
      reject("filter: it has ", filter.parts.size(), " factors, but at most ", max_rank, " are allowed");
    }
    for (const TensorView& factor : filter.parts) {
      if (factor.rank() != leading + 1) {
        reject("filter: factor ", Ordinal{std::ssize(taps)}, " has rank ", factor.rank(), ", but must be 1-D",
               leading > 0 ? " after the indices of the bank" : "");
      }
      taps.push_back(factor.extents[leading]);
    }
  } else {
    if (filter.parts.size() != 1) reject("filter: it has ", filter.parts.size(), " arrays of weights, but needs one");
    const TensorView& weights = filter.parts.front();
    for (int a = leading; a < weights.rank(); ++a) taps.push_back(weights.extents[a]);
  }
  if (taps.empty()) reject("filter: it has no axis of taps, but needs at least one");
  Index count = 1;
  for (int f = 0; f < std::ssize(taps); ++f) {
    if (taps[f] < 1) reject("filter: it is empty: axis ", Ordinal{f}, " has ", taps[f], " taps, but needs at least 1");
    if (filter.parts.size() == 1 && (__builtin_mul_overflow(count, taps[f], &count) || count > longest_axis / 64)) {
      reject("filter: ", taps, " is too many taps");
    }
  }
  return taps;
}

int input_axis(Index given, int rank, const char* what) {
  if (given < -rank || given >= rank) {
    reject(what, ": axis ", given < 0 ? Phrase(given) : Ordinal{given}, " is outside an input of rank ", rank,
           "; expected ", -rank, " to ", Ordinal{rank - 1});
  }
  return static_cast<int>(given < 0 ? given + rank : given);
}

bool is_banked(const Geometry& geometry, Index axis) {
  return std::ranges::find(geometry.bank_axes, axis) != geometry.bank_axes.end();
}

/// Without `axes`, the filter runs along all, or else along those that are not a bank's.
void assign_axes(Geometry& geometry, const Indices& axes) {
  if (geometry.filter_rank > geometry.rank) {
    reject("filter: it has rank ", geometry.filter_rank, ", but the input has only ", geometry.rank, " axes to filter");
  }
  const bool takes_all = geometry.filter_rank == geometry.rank;
  if (axes.empty() && !takes_all && geometry.filter_rank != geometry.rank - std::ssize(geometry.bank_axes)) {
    reject("axes: they are required, since the filter has rank ", geometry.filter_rank, " and the input has rank ",
           geometry.rank);
  }
  if (!axes.empty() && static_cast<int>(axes.size()) != geometry.filter_rank) {
    reject("axes: ", GivenAxes{axes}, " has ", axes.size(), " entries, but the filter has rank ", geometry.filter_rank);
  }
  for (int f = 0, in_order = 0; f < geometry.filter_rank; ++f, ++in_order) {
    while (!takes_all && is_banked(geometry, in_order)) ++in_order;
    const int a = axes.empty() ? in_order : input_axis(axes[f], geometry.rank, "axes");
    if (geometry.axes[a].filtered) reject("axes: axis ", Ordinal{a}, " is repeated in ", GivenAxes{axes});
    geometry.axes[a].filtered = true;
    geometry.axis_of_filter[f] = a;
  }
}

void check_bank(const Geometry& geometry, const FilterView& filter) {
  for (std::size_t b = 0; b < geometry.bank_axes.size(); ++b) {
    const Axis& axis = geometry.axes[geometry.bank_axes[b]];
    for (const TensorView& part : filter.parts) {
      if (part.extents[b] == axis.output_extent) continue;
      reject("bank: it has ", part.extents[b], " filters, but axis ", Ordinal{axis.user_axis}, " of the ",
             axis.filtered ? "output" : "input", " has extent ", axis.output_extent);
    }
  }
}

template <class List>
void check_entries(const List& list, const char* name, int filter_rank) {
  if (list.size() > 1 && static_cast<int>(list.size()) != filter_rank) {
    reject(name, ": it has ", list.size(), " entries, but expected 1, or ", filter_rank, ": one for each filter axis");
  }
}

/// The entry for filter axis f of a list that has none, one for all, or one for each.
Index entry(const Indices& list, const char* name, int f, int filter_rank, Index otherwise) {
  check_entries(list, name, filter_rank);
  return list.empty() ? otherwise : list[list.size() > 1 ? f : 0];
}

Index length_of(const Axis& axis) { return axis.input_extent == 0 ? 0 : (axis.input_extent - 1) * axis.upsample + 1; }

void check_wall(const Axis& axis, Boundary side, const Beyond& beyond) {
  if (beyond.kind == Beyond::Kind::polynomial) {
    const Index degree = beyond.value.integer();
    if (degree < 0 || degree > highest_degree || side != Boundary::nearest)
      reject("boundary: axis ", Ordinal{axis.user_axis}, " extrapolates with degree ", degree, "; expected 0 to ",
             highest_degree);
    if (axis.input_extent > 0 && degree >= length_of(axis))
      reject("boundary: axis ", Ordinal{axis.user_axis}, " has ", length_of(axis), " samples, but extrapolate(", degree,
             ") needs ", degree + 1);
  } else if (beyond.kind != Beyond::Kind::plain && side != Boundary::constant && !turns_back(side)) {
    reject("boundary: on axis ", Ordinal{axis.user_axis}, ", a ", side, " side takes no value");
  }
}

/// The `outside` samples beyond a side that turns back must not arrive beyond a ghost side opposite, nor fold again on
/// an axis with a wall.
void check_fold(const Axis& axis, Boundary side, Boundary opposite, bool has_wall, Index outside) {
  if ((opposite != Boundary::ghost && !has_wall) || !turns_back(side) || axis.input_extent == 0) return;
  const Index held = length_of(axis) - gap_of(side, length_of(axis));
  if (outside > held) {
    reject("boundary: on axis ", Ordinal{axis.user_axis}, ", ", outside, " samples of the ", side, " side would fold ",
           has_wall ? "twice, as none may with a wall" : "beyond the ghost side", "; the axis can give ", held);
  }
}

void set_sides(Axis& axis, const Sides& sides) {
  if (sides.low > Boundary::ghost || sides.high > Boundary::ghost) {
    reject("boundary: axis ", Ordinal{axis.user_axis}, " has a value that is no Boundary");
  }
  if ((sides.low == Boundary::wrap) != (sides.high == Boundary::wrap)) {
    reject("boundary: wrap must be on both sides, but axis ", Ordinal{axis.user_axis}, " has it only on the ",
           sides.low == Boundary::wrap ? "low" : "high", " one");
  }
  axis.low = sides.low;
  axis.high = sides.high;
}

void read_axis(Axis& axis, Operation operation, const Options& options, int f, int filter_rank) {
  axis.step = entry(options.stride, "stride", f, filter_rank, 1);
  axis.dilation = entry(options.dilation, "dilation", f, filter_rank, 1);
  axis.upsample = entry(options.upsample, "upsample", f, filter_rank, 1);
  const Index anchor = entry(options.anchor, "anchor", f, filter_rank, axis.taps / 2);
  check_entries(options.boundary, "boundary", filter_rank);
  set_sides(axis, sides_of(options, f));
  for (const auto& [name, value] :
       {std::pair{"stride", axis.step}, {"dilation", axis.dilation}, {"upsample", axis.upsample}}) {
    if (value < 1) reject(name, ": filter axis ", Ordinal{f}, " has ", value, ", but it must be at least 1");
  }
  if (anchor < 0 || anchor >= axis.taps) {
    reject("anchor: filter axis ", Ordinal{f}, " has ", Ordinal{anchor}, ", which is outside its taps ", Ordinal{0},
           " to ", Ordinal{axis.taps - 1});
  }
  if (axis.taps == 1) axis.dilation = 1;
  if (axis.taps - 1 > longest_axis / axis.dilation || axis.input_extent > longest_axis) {
    reject("dilation: on filter axis ", Ordinal{f}, ", ", axis.taps, " taps at ", axis.dilation, " over ",
           axis.input_extent, " samples do not fit in 64-bit indices");
  }
  axis.centre = operation == Operation::convolve ? axis.taps - 1 - anchor : anchor;
}

void check_spread(Index extent, Index factor, const char* name, const Axis& axis) {
  if (factor > 1 && extent > longest_axis / factor)
    reject(name, ": on axis ", Ordinal{axis.user_axis}, ", ", extent, " elements at ", factor,
           " do not fit in 64-bit indices");
}

/// With `from_outputs`, the extent that the axis has so far is that of its output. Returns whether it has a wall.
bool resolve_axis(Axis& axis, const Sides& sides, Extent extent, bool from_outputs) {
  const auto outside = [&](Boundary side, Index when_same) {
    if (side == Boundary::ghost || extent == Extent::valid) return Index{0};
    return extent == Extent::same ? when_same : axis.reach();
  };
  const Index low = outside(axis.low, axis.centre * axis.dilation);
  const Index high = outside(axis.high, axis.reach() - axis.centre * axis.dilation);
  const Index given = axis.output_extent;
  if (from_outputs) {
    check_spread(given, axis.step, "stride", axis);
    const Index longest = given * axis.step + axis.reach() - low - high;
    axis.input_extent = longest <= 0 ? 0 : (longest - 1) / axis.upsample + 1;
  }
  if (axis.input_extent <= 1) axis.upsample = 1;
  check_spread(axis.input_extent, axis.upsample, "upsample", axis);
  check_wall(axis, axis.low, sides.beyond[0]);
  check_wall(axis, axis.high, sides.beyond[1]);
  const bool has_wall = sides.beyond[0].kind != Beyond::Kind::plain || sides.beyond[1].kind != Beyond::Kind::plain;
  check_fold(axis, axis.low, axis.high, has_wall, low);
  check_fold(axis, axis.high, axis.low, has_wall, high);

  const Index positions = length_of(axis) + low + high - axis.reach();
  axis.origin = -low;
  axis.output_extent = axis.input_extent == 0 || positions <= 0 ? 0 : (positions - 1) / axis.step + 1;
  if (from_outputs && axis.output_extent != given)
    reject("adjoint: no call with these options has an output of extent ", given, " on axis ", Ordinal{axis.user_axis});
  if (axis.output_extent <= 1) axis.step = 1;
  return has_wall;
}

Geometry resolve(Operation operation, const Indices& extents, const FilterView& filter, const Options& options,
                 bool from_outputs) {
  Geometry geometry;
  geometry.rank = static_cast<int>(extents.size());
  if (geometry.rank == 0) reject("input: it has rank 0, but needs at least one axis");
  if (options.extent < Extent::valid || options.extent > Extent::full) reject("extent: the value is no Extent");
  for (int a = 0; a < geometry.rank; ++a) {
    geometry.axes[a].input_extent = geometry.axes[a].output_extent = extents[a];
    geometry.axes[a].user_axis = a;
  }

  const Indices taps = taps_of(filter);
  geometry.filter_rank = static_cast<int>(taps.size());
  for (const Index given : filter.bank_axes) {
    const int a = input_axis(given, geometry.rank, "bank");
    if (is_banked(geometry, a)) reject("bank: axis ", Ordinal{a}, " is repeated in ", GivenAxes{filter.bank_axes});
    geometry.bank_axes.push_back(a);
  }
  assign_axes(geometry, options.axes);
  for (int f = 0; f < geometry.filter_rank; ++f) {
    Axis& axis = geometry.axes[geometry.axis_of_filter[f]];
    axis.taps = taps[f];
    read_axis(axis, operation, options, f, geometry.filter_rank);
    geometry.has_walls |= resolve_axis(axis, sides_of(options, f), options.extent, from_outputs);
  }
  check_bank(geometry, filter);
  return geometry;
}

}  // namespace

const Sides& sides_of(const Options& options, int f) {
  static constexpr Sides usual;
  return options.boundary.empty() ? usual : options.boundary[options.boundary.size() > 1 ? f : 0];
}

Indices Geometry::output_extents() const {
  Indices extents;
  for (int a = 0; a < rank; ++a) extents.push_back(axes[a].output_extent);
  return extents;
}

Geometry resolve_geometry(Operation operation, const TensorView& input, const FilterView& filter,
                          const Options& options) {
  return resolve(operation, input.extents, filter, options, options.adjoint);
}

Geometry geometry_for(Operation operation, const Indices& extents, const FilterView& filter, const Options& options) {
  return resolve(operation, extents, filter, options, false);
}

Indices output_extents_of(Operation operation, const TensorView& input, const FilterView& filter,
                          const Options& options) {
  const Geometry geometry = resolve_geometry(operation, input, filter, options);
  Indices extents = geometry.output_extents();
  for (int a = 0; a < geometry.rank && options.adjoint; ++a) extents[a] = geometry.axes[a].input_extent;
  return extents;
}

}  // namespace faltung::detail
