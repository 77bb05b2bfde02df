// What the direct kernels and FFT share of run-time compilation.
#pragma once

#include <string_view>

#include <faltung/detail/model/element.hpp>
#include <faltung/runtime/module.hpp>
#include <faltung/runtime/stream.hpp>

#include "kernels/model/compilation.hpp"

namespace faltung::detail::gpu {

/// One-shot calls compile a kernel once they have taken this long without it.
inline constexpr double seconds_to_compile = 0.5;

/// What keeps any kernel from being specialised on this stream now. It is empty if nothing does.
const char* why_not_now(const StreamRef& stream);

/// Whether the compiler is absent or has failed. One that is older than the GPU, or newer than the driver, is as good
/// as none.
bool blames_the_compiler(ErrorCode code);

/// What a kernel's source calls a standard type.
const char* name_in_source(ElementType type);

enum class Image { general, streaming, interpreter };

RawKernel prebuilt_kernel(Device device, Image image, std::string_view name);

}  // namespace faltung::detail::gpu
