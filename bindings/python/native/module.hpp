// What the parts of the extension share. faltung/_native.pyi describes what they bind.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <cstdint>

#include <faltung/runtime/stream.hpp>

#include "core/call/messages.hpp"

namespace faltung::detail::python {

namespace nb = nanobind;

void bind_arrays(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_flights(nb::module_& module);
void bind_steps(nb::module_& module);

/// A vendor's stream on that GPU; without one, the calling thread.
StreamRef stream_of(std::optional<int> gpu, std::intptr_t handle);

template <class... Phrases>
[[noreturn]] void wrong_type(const Phrases&... phrases) {
  throw nb::type_error(join({phrases...}).c_str());
}

}  // namespace faltung::detail::python
