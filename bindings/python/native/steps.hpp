// What steps on one rank and on several have in common.
#pragma once

#include <nanobind/nanobind.h>

#include <faltung/detail/step.hpp>

namespace faltung::detail::python {

namespace nb = nanobind;

/// Arrays, numbers, and None for an output that is left out.
std::vector<step::Argument> read_arguments(const nb::list& given);

/// It refers to `function`, and needs the GIL.
step::Function function_of(const nb::callable& function);

}  // namespace faltung::detail::python
