// The source text of a specialised kernel.
#pragma once

#include <string>

#include <faltung/runtime/compiler.hpp>

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

inline constexpr const char* specialised_kernel_name = "faltung_stream";

/// The definition of the struct `name` that describes the kernel to `stream_kernel`, in faltung::detail::gpu.
std::string description_of(const Problem& problem, const Design& design, const std::string& name);

/// What the run-time compiler needs: the kernel `specialised_kernel_name`, and the headers that the library carries.
Source source_of(const Problem& problem, const Design& design);

}  // namespace faltung::detail::gpu
