// The kernels that the library carries, loaded once for each device.
#include "kernels/gpu/compile/compilation.hpp"

#include <array>

#include "backends/modules/embedded.hpp"

namespace faltung::detail {

const Embedded& general_kernels();
const Embedded& streaming_kernels();
const Embedded& interpreter_kernels();

namespace gpu {

RawKernel prebuilt_kernel(Device device, Image image, std::string_view name) {
  constexpr std::array images{general_kernels, streaming_kernels, interpreter_kernels};
  return {embedded_module(device, images.at(static_cast<std::size_t>(image))()), name};
}

}  // namespace gpu
}  // namespace faltung::detail
