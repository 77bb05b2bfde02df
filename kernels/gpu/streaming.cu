// The prebuilt streaming kernels.
#include <faltung/kernels/gpu/device/prebuilt.hpp>
#include <faltung/kernels/gpu/device/stream_kernel.hpp>

namespace faltung::detail::gpu {

FALTUNG_PREBUILT_KERNELS(FALTUNG_STREAM_KERNEL)

}  // namespace faltung::detail::gpu
