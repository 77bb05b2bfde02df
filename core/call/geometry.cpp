#include "core/call/geometry.hpp"

#include "core/call/messages.hpp"

namespace faltung::detail {
namespace {

/// Sums of a few extents and reaches below this cannot overflow.
constexpr Index longest_axis = Index{1} << 59;

Indices taps_of(const FilterView& filter) {
  Indices taps;
  if (filter.form == Form::separable || filter.form == Form::star) {
    if (filter.parts.size() > max_rank) {
      reject("filter: it has ", filter.parts.size(), " factors, but at most ", max_rank, " are allowed");
    }
    for (const TensorView& factor : filter.parts) {
      if (factor.rank() != 1) {
        reject("filter: factor ", Ordinal{std::ssize(taps)}, " has rank ", factor.rank(), ", but must be 1-D");
      }
      taps.push_back(factor.extents[0]);
    }
  } else {
    if (filter.parts.size() != 1) reject("filter: it has ", filter.parts.size(), " arrays of weights, but needs one");
    const TensorView& weights = filter.parts.front();
    for (int a = filter.bank_axis ? 1 : 0; a < weights.rank(); ++a) taps.push_back(weights.extents[a]);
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

void assign_axes(Geometry& geometry, const Indices& axes) {
  const int free_rank = geometry.rank - (geometry.bank_axis >= 0 ? 1 : 0);
  if (geometry.filter_rank > free_rank) {
    reject("filter: it has rank ", geometry.filter_rank, ", but the input has only ", free_rank, " axes to filter");
  }
  if (axes.empty() && geometry.filter_rank != free_rank) {
    reject("axes: they are required, since the filter has rank ", geometry.filter_rank, " and the input has rank ",
           geometry.rank);
  }
  if (!axes.empty() && static_cast<int>(axes.size()) != geometry.filter_rank) {
    reject("axes: ", GivenAxes{axes}, " has ", axes.size(), " entries, but the filter has rank ", geometry.filter_rank);
  }
  for (int f = 0; f < geometry.filter_rank; ++f) {
    const int in_order = geometry.bank_axis >= 0 && f >= geometry.bank_axis ? f + 1 : f;
    const int a = axes.empty() ? in_order : input_axis(axes[f], geometry.rank, "axes");
    if (geometry.axes[a].filtered) reject("axes: axis ", Ordinal{a}, " is repeated in ", GivenAxes{axes});
    if (a == geometry.bank_axis) reject("bank: its axis ", Ordinal{a}, " is among the filtered axes ", GivenAxes{axes});
    geometry.axes[a].filtered = true;
    geometry.axis_of_filter[f] = a;
  }
}

/// The entry for filter axis f of a list that has none, one for all, or one for each.
template <class List>
typename List::value_type entry(const List& list, const char* name, int f, int filter_rank,
                                typename List::value_type otherwise) {
  if (list.size() <= 1) return list.empty() ? otherwise : list[0];
  if (static_cast<int>(list.size()) != filter_rank) {
    reject(name, ": it has ", list.size(), " entries, but expected 1, or ", filter_rank, ": one for each filter axis");
  }
  return list[f];
}

/// The `outside` samples beyond a side that turns back must not arrive beyond a ghost side opposite.
void check_fold(const Axis& axis, Boundary side, Boundary opposite, Index outside) {
  if (opposite != Boundary::ghost || !turns_back(side) || axis.input_extent == 0) return;
  const Index held = axis.input_extent - gap_of(side, axis.input_extent);
  if (outside > held) {
    reject("boundary: on axis ", Ordinal{axis.user_axis}, ", ", outside, " samples of the ", side,
           " side would fold beyond the ghost side; the axis can give ", held);
  }
}

void set_sides(Axis& axis, Sides sides) {
  if (sides.low > Boundary::ghost || sides.high > Boundary::ghost) {
    reject("boundary: axis ", Ordinal{axis.user_axis}, " has a value that is no Boundary");
  }
  if ((sides.low == Boundary::wrap) != (sides.high == Boundary::wrap)) {
    reject("boundary: wrap must be on both sides, but axis ", Ordinal{axis.user_axis}, " has ", sides.low, " and ",
           sides.high);
  }
  axis.low = sides.low;
  axis.high = sides.high;
}

void resolve_axis(Axis& axis, Operation operation, const Options& options, int f, int filter_rank) {
  axis.step = entry(options.stride, "stride", f, filter_rank, 1);
  axis.dilation = entry(options.dilation, "dilation", f, filter_rank, 1);
  const Index anchor = entry(options.anchor, "anchor", f, filter_rank, axis.taps / 2);
  set_sides(axis, entry(options.boundary, "boundary", f, filter_rank, Sides()));
  if (axis.step < 1) reject("stride: filter axis ", Ordinal{f}, " has ", axis.step, ", but it must be at least 1");
  if (axis.dilation < 1)
    reject("dilation: filter axis ", Ordinal{f}, " has ", axis.dilation, ", but it must be at least 1");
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

  const auto outside = [&](Boundary side, Index when_same) {
    if (side == Boundary::ghost || options.extent == Extent::valid) return Index{0};
    return options.extent == Extent::same ? when_same : axis.reach();
  };
  const Index low = outside(axis.low, axis.centre * axis.dilation);
  const Index high = outside(axis.high, axis.reach() - axis.centre * axis.dilation);
  check_fold(axis, axis.low, axis.high, low);
  check_fold(axis, axis.high, axis.low, high);

  const Index positions = axis.input_extent + low + high - axis.reach();
  axis.origin = -low;
  axis.output_extent = axis.input_extent == 0 || positions <= 0 ? 0 : (positions - 1) / axis.step + 1;
  if (axis.output_extent <= 1) axis.step = 1;
}

}  // namespace

Indices Geometry::output_extents() const {
  Indices extents;
  for (int a = 0; a < rank; ++a) extents.push_back(axes[a].output_extent);
  return extents;
}

Geometry resolve_geometry(Operation operation, const TensorView& input, const FilterView& filter,
                          const Options& options) {
  Geometry geometry;
  geometry.rank = input.rank();
  if (geometry.rank == 0) reject("input: it has rank 0, but needs at least one axis");
  if (options.extent < Extent::valid || options.extent > Extent::full) reject("extent: the value is no Extent");
  for (int a = 0; a < geometry.rank; ++a) {
    geometry.axes[a].input_extent = geometry.axes[a].output_extent = input.extents[a];
    geometry.axes[a].user_axis = a;
  }

  const Indices taps = taps_of(filter);
  geometry.filter_rank = static_cast<int>(taps.size());
  if (filter.bank_axis) {
    geometry.bank_axis = input_axis(*filter.bank_axis, geometry.rank, "bank");
    const Index filters = filter.parts.front().extents[0];
    if (filters != input.extents[geometry.bank_axis]) {
      reject("bank: it has ", filters, " filters, but axis ", Ordinal{geometry.bank_axis}, " of the input has extent ",
             input.extents[geometry.bank_axis]);
    }
  }
  assign_axes(geometry, options.axes);
  for (int f = 0; f < geometry.filter_rank; ++f) {
    Axis& axis = geometry.axes[geometry.axis_of_filter[f]];
    axis.taps = taps[f];
    resolve_axis(axis, operation, options, f, geometry.filter_rank);
  }
  return geometry;
}

Indices output_extents_of(Operation operation, const TensorView& input, const FilterView& filter,
                          const Options& options) {
  return resolve_geometry(operation, input, filter, options).output_extents();
}

}  // namespace faltung::detail
