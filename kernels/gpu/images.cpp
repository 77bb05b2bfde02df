#include <faltung/kernels/gpu/images.hpp>

#include <faltung/backends/detail/embedded.h>

namespace faltung::detail {

std::span<const std::byte> general_kernels();
std::span<const std::byte> streaming_kernels();

namespace gpu {

RawKernel prebuilt_kernel(Device device, Image image, std::string_view name) {
  return {embedded_module(device, image == Image::general ? general_kernels() : streaming_kernels()), name};
}

}  // namespace gpu
}  // namespace faltung::detail
