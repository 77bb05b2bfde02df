// The checks of a call's memory and types.
#pragma once

#include <faltung/detail/model/reduction.hpp>

#include "core/call/geometry.hpp"

namespace faltung::detail {

/// Throws if the data of an array with elements is null, released or misaligned. `name` is the operand's.
void check_pointer(const TensorView& view, const char* name);

/// Throws unless kernels of `executor` can read the array.
void require_reachable(const Executor& executor, const TensorView& view, const char* name);

/// Finds the usual ways in which two indices name one element: a zero stride, or two axes whose steps meet.
void require_distinct(const TensorView& output, const char* name);

/// Throws unless the reduction is one that such an array has.
void check_reduction(const TensorView& input, Reduction operation);

/// Throws unless `executor` can read the input and write the output. Functors stand in for the memory of their side.
FALTUNG_API void check_memory(const Executor& executor, const Arrays& arrays);

/// Throws unless the output has the right extents, the window lies in them, and no two outputs are one element.
FALTUNG_API void check_output(const Geometry& geometry, const Call& call);

/// Throws unless each part of the filter can be read by the host or by `executor`.
void check_weights(const Executor& executor, const FilterView& filter);

/// Throws if the call has a sink and a beta.
void check_sink(const Arrays& arrays, const Problem& problem);

/// Throws unless the engine, the method and `specialize` are enumerators.
void check_choices(const Options& options);

/// What a plan remembers of an array: all but its memory.
FALTUNG_API TensorView layout_of(TensorView view);

/// Throws unless `view` has the type, extents and strides that a plan was made for.
FALTUNG_API void require_like(const TensorView& planned, const TensorView& view, const char* name);

/// Where a plan was made.
class Home {
 public:
  explicit Home(const Executor& executor);

  /// Throws unless the plan can run on `executor`.
  void check(const Executor& executor, bool needs_kokkos) const;

 private:
  std::optional<Device> device_;
  std::string place_;
};

/// The caller's workspace for one execution. Throws unless it has the `bytes`, in one aligned piece.
Allocation borrow_workspace(const Executor& executor, const TensorView& workspace, Index bytes, int alignment);

/// `value` for sums of type `sum`. Throws if that type cannot hold it.
Number number_for(const Scalar& value, ElementType sum, const char* name);

}  // namespace faltung::detail
