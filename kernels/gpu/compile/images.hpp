// The kernels that the library carries, loaded once for each device.
#pragma once

#include <string_view>

#include <faltung/runtime/module.hpp>

namespace faltung::detail::gpu {

enum class Image { general, streaming };

RawKernel prebuilt_kernel(Device device, Image image, std::string_view name);

}  // namespace faltung::detail::gpu
