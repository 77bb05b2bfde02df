// The kernels that the library carries, loaded once for each device.
#include "kernels/gpu/compile/compilation.hpp"

#include "backends/modules/embedded.hpp"

namespace faltung::detail {

const Embedded& general_kernels();
const Embedded& streaming_kernels();

namespace gpu {

RawKernel prebuilt_kernel(Device device, Image image, std::string_view name) {
  return {embedded_module(device, image == Image::general ? general_kernels() : streaming_kernels()), name};
}

}  // namespace gpu
}  // namespace faltung::detail
