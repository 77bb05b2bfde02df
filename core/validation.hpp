// The checks of a call's memory and types.
#pragma once

#include <faltung/core/geometry.hpp>

namespace faltung::detail {

/// Throws unless kernels of `executor` can read the array. `name` is the operand's.
void require_reachable(const Executor& executor, const TensorView& view, const char* name);

/// Throws unless `executor` can read the input and write the output. Functors stand in for the memory of their side.
void check_memory(const Executor& executor, const Arrays& arrays);

/// Throws unless the output has the right extents, the window lies in them, and no two outputs are one element.
void check_output(const Geometry& geometry, const Call& call);

/// Throws unless each part of the filter can be read by the host or by `executor`.
void check_weights(const Executor& executor, const FilterView& filter);

/// `value` for sums of type `sum`. Throws if that type cannot hold it.
Number number_for(const Scalar& value, ElementType sum, const char* name);

}  // namespace faltung::detail
