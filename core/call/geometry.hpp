// What a call's filter and options mean for each axis of its input.
#pragma once

#include <faltung/detail/call.hpp>

namespace faltung::detail {

/// The axes in the caller's order, without strides or a window. `convolve` has become a correlation, and an adjoint
/// has those of the call that it is the adjoint of.
struct FALTUNG_API Geometry {
  int rank = 0;
  Axis axes[max_rank];
  int filter_rank = 0;
  int axis_of_filter[max_rank] = {};  ///< the input axis along which each filter axis runs
  Indices bank_axes;
  bool has_walls = false;

  Indices output_extents() const;
};

/// Throws if the filter or the options do not suit the input. An adjoint gets the largest output that fits.
FALTUNG_API Geometry resolve_geometry(Operation operation, const TensorView& input, const FilterView& filter,
                                      const Options& options);

/// That of a call whose input has these extents, or for an adjoint whose output has.
Geometry geometry_for(Operation operation, const Indices& extents, const FilterView& filter, const Options& options);

/// Those of filter axis f.
const Sides& sides_of(const Options& options, int f);

}  // namespace faltung::detail
