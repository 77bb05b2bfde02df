// The prebuilt streaming kernels.
#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/device/stream_kernel.hpp"

namespace faltung::detail::gpu {

FALTUNG_PREBUILT_KERNELS(FALTUNG_STREAM_KERNEL)

}  // namespace faltung::detail::gpu
