// Reads Python's keywords, numbers and filters. A value of the wrong kind is a TypeError that names it.
#pragma once

#include <nanobind/nanobind.h>

#include <faltung/detail/call.hpp>
#include <faltung/detail/model/reduction.hpp>

namespace faltung::detail::python {

namespace nb = nanobind;

/// An integer, or a sequence of them.
Indices read_indices(nb::handle value, const char* name);
Scalar read_scalar(nb::handle value, const char* name);
Reduction read_reduction(nb::handle value);

/// A keyword that is None keeps its default.
Options read_options(const nb::dict& given);

/// A tuple of the form's name, a list of Arrays and a bank's axes. It must outlive the view.
FilterView read_filter(const nb::tuple& filter);

}  // namespace faltung::detail::python
