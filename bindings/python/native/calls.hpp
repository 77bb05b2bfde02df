// What single filters and steps have in common.
#pragma once

#include <faltung/detail/call.hpp>
#include <faltung/detail/model/reduction.hpp>

#include "array.hpp"

namespace faltung::detail::python {

inline Operation operation_of(bool convolves) { return convolves ? Operation::convolve : Operation::correlate; }

inline nb::tuple tuple_of(const Halo& halo) {
  return nb::make_tuple(tuple_of(halo.low), tuple_of(halo.high), halo.corners);
}

inline const TensorView* view_of(const Array* array) { return array == nullptr ? nullptr : &array->view; }

/// The type in which Python gets a reduction of such samples, which is NumPy's but for half.
ElementType reduced_type(ElementType sample, Reduction reduction);

}  // namespace faltung::detail::python
