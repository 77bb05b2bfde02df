// Python's arrays, as the library sees them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>

#include <faltung/tensor.hpp>

namespace faltung::detail::python {

namespace nb = nanobind;

/// The memory of a Python array, which it keeps alive.
using Loan = nb::ndarray<nb::ro>;

struct Array {
  /// Takes a DLPack capsule, or an object that gives one. Messages call it `name`.
  static Array borrow(nb::handle source, const char* name, bool is_written);

  /// A row-major one with a Buffer of its own.
  static Array allocate(StreamRef stream, const Indices& extents, std::string_view dtype, bool is_zeroed);

  TensorView view;
  bool is_bool = false;  ///< the view is then of uint8
  Loan loan;
};

/// NumPy's name, and its type.
const char* dtype_of(ElementType type);
ElementType type_of(std::string_view dtype);

nb::tuple tuple_of(const Indices& values);

/// What Python needs to allocate a result: its shape, its dtype, and its axes from the slowest to the fastest. They lie
/// as those of `like` do, and are None if that is row-major.
nb::tuple layout_of_result(const Indices& extents, ElementType type, const TensorView& like);

}  // namespace faltung::detail::python
