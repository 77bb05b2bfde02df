// The FFT kernels that the library carries. The run-time compiler makes the block kernels of other sizes and types.
#include "kernels/fft/device/batch_kernels.hpp"
#include "kernels/fft/device/block_kernel.hpp"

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
#define FALTUNG_KERNELS_OF_SUMS(type, Sum, blocks)                    \
  FALTUNG_PLAIN_KERNEL(survey_##type, blocks, survey_kernel<Sum>)     \
  FALTUNG_PLAIN_KERNEL(gather_##type, blocks, gather_kernel<Sum>)     \
  FALTUNG_PLAIN_KERNEL(settle_##type, 1, settle_kernel<Sum>)          \
  FALTUNG_PLAIN_KERNEL(judge_##type, blocks, judge_kernel<Sum>)       \
  FALTUNG_PLAIN_KERNEL(scatter_##type, blocks, scatter_kernel<Sum>)   \
  FALTUNG_PLAIN_KERNEL(regather_##type, blocks, regather_kernel<Sum>) \
  FALTUNG_PLAIN_KERNEL(direct_##type, 2, direct_kernel<Sum>)
#define FALTUNG_KERNELS_OF_PARTS(bits, Real, blocks, blocks_of_planes)                \
  FALTUNG_PLAIN_KERNEL(choose_f##bits, 1, choose_kernel<Real>)                        \
  FALTUNG_PLAIN_KERNEL(widen_f##bits, 4, widen_kernel)                                \
  FALTUNG_PLAIN_KERNEL(multiply_f##bits, blocks, multiply_kernel<Real>)               \
  FALTUNG_PLAIN_KERNEL(sum_planes_f##bits, blocks_of_planes, sum_planes_kernel<Real>) \
  FALTUNG_KERNELS_OF_SUMS(f##bits, Real, blocks)                                      \
  FALTUNG_KERNELS_OF_SUMS(c##bits, Complex<Real>, blocks)
FALTUNG_KERNELS_OF_PARTS(32, float, 4, 3)
FALTUNG_KERNELS_OF_PARTS(64, double, 3, 1)
#endif

}  // namespace faltung::detail::fft
