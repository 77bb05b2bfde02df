// What a call's filter and options mean for each axis of its input.
#pragma once

#include <faltung/detail/call.hpp>

namespace faltung::detail {

/// The axes in the caller's order, without strides or a window. `convolve` has become a correlation.
struct FALTUNG_API Geometry {
  int rank = 0;
  Axis axes[max_rank];
  int filter_rank = 0;
  int axis_of_filter[max_rank] = {};  ///< the input axis along which each filter axis runs
  int bank_axis = -1;

  Indices output_extents() const;
};

/// Throws if the filter or the options do not suit the input.
FALTUNG_API Geometry resolve_geometry(Operation operation, const TensorView& input, const FilterView& filter,
                                      const Options& options);

}  // namespace faltung::detail
