// The FFT kernels that the library carries. The run-time compiler makes the block kernels of other sizes and types.
#include <faltung/kernels/fft/device/block_kernel.hpp>
#include <faltung/kernels/fft/device/plain_kernels.hpp>

namespace faltung::detail::fft {

FALTUNG_FFT_BLOCK_KERNEL(faltung_fft_4096_f32, Types<float>, 16, 16, 16)
FALTUNG_FFT_BLOCK_KERNEL(faltung_fft_16384_f32, Types<float>, 32, 32, 16)

#define FALTUNG_PLAIN_KERNEL(name, blocks, ...)                                                    \
  FALTUNG_KERNEL(plain_threads, blocks) faltung_fft_##name(FALTUNG_IN_PLACE Arguments arguments) { \
    __VA_ARGS__(gpu::in_place(arguments));                                                         \
  }

FALTUNG_PLAIN_KERNEL(spread_f32, 4, spread_kernel<float>)
FALTUNG_PLAIN_KERNEL(spread_f64, 3, spread_kernel<double>)

// They are of use only around a vendor's transforms.
#ifdef FALTUNG_FFT_BATCHES
FALTUNG_PLAIN_KERNEL(multiply_f32, 4, batch_kernel<float, Stage::multiply>)
FALTUNG_PLAIN_KERNEL(multiply_f64, 3, batch_kernel<double, Stage::multiply>)
FALTUNG_PLAIN_KERNEL(sum_planes_f32, 3, sum_planes_kernel<float>)
FALTUNG_PLAIN_KERNEL(sum_planes_f64, 1, sum_planes_kernel<double>)
FALTUNG_PLAIN_KERNEL(gather_f32, 4, batch_kernel<float, Stage::gather>)
FALTUNG_PLAIN_KERNEL(gather_f64, 3, batch_kernel<double, Stage::gather>)
FALTUNG_PLAIN_KERNEL(gather_c32, 4, batch_kernel<Complex<float>, Stage::gather>)
FALTUNG_PLAIN_KERNEL(gather_c64, 3, batch_kernel<Complex<double>, Stage::gather>)
FALTUNG_PLAIN_KERNEL(scatter_f32, 4, batch_kernel<float, Stage::scatter>)
FALTUNG_PLAIN_KERNEL(scatter_f64, 3, batch_kernel<double, Stage::scatter>)
FALTUNG_PLAIN_KERNEL(scatter_c32, 4, batch_kernel<Complex<float>, Stage::scatter>)
FALTUNG_PLAIN_KERNEL(scatter_c64, 3, batch_kernel<Complex<double>, Stage::scatter>)
#endif

}  // namespace faltung::detail::fft
