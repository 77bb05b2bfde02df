// The general kernel of each arithmetic, and the kernels that weigh, do chores, upsample, pack weights and look at
// them.
#include "kernels/gpu/device/general_kernel.hpp"
#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/device/upsampling_kernel.hpp"

namespace faltung::detail::gpu {

#define FALTUNG_GENERAL_KERNEL(name, ...)                                                                              \
  FALTUNG_KERNEL(general_threads, 1)                                                                                   \
  name(FALTUNG_IN_PLACE Problem problem, FALTUNG_IN_PLACE Operands operands,                                           \
       FALTUNG_IN_PLACE GeneralWeights weights) {                                                                      \
    general_kernel<__VA_ARGS__>(in_place(problem), in_place<Problem>(operands), in_place<Problem, Operands>(weights)); \
  }
FALTUNG_GENERAL_KERNELS(FALTUNG_GENERAL_KERNEL)

#define FALTUNG_WEIGH_KERNEL(name, ...)                                                             \
  FALTUNG_KERNEL(general_threads, 8)                                                                \
  name##_weigh(FALTUNG_IN_PLACE Problem problem, FALTUNG_IN_PLACE Operands operands, Index count) { \
    weigh_kernel<__VA_ARGS__>(in_place(problem), in_place<Problem>(operands), count);               \
  }

FALTUNG_GENERAL_KERNELS_OF(FALTUNG_WEIGH_KERNEL, Renormalized, float)
FALTUNG_GENERAL_KERNELS_OF(FALTUNG_WEIGH_KERNEL, Renormalized, double)

#define FALTUNG_CHORE_KERNEL(Worker, name, ...)                                                                   \
  FALTUNG_KERNEL(general_threads, 3)                                                                              \
  faltung_general_Plain_##name##_##Worker(FALTUNG_IN_PLACE Problem problem, FALTUNG_IN_PLACE Operands operands) { \
    chore_kernel<Worker, Plain<__VA_ARGS__>>(in_place(problem), in_place<Problem>(operands));                     \
  }
#define FALTUNG_FLOATING_CHORES(Worker)                       \
  FALTUNG_CHORE_KERNEL(Worker, float, float)                  \
  FALTUNG_CHORE_KERNEL(Worker, double, double)                \
  FALTUNG_CHORE_KERNEL(Worker, complex_float, Complex<float>) \
  FALTUNG_CHORE_KERNEL(Worker, complex_double, Complex<double>)

FALTUNG_FLOATING_CHORES(PrefetchedGradient)
FALTUNG_FLOATING_CHORES(Bordering)
FALTUNG_CHORE_KERNEL(Bordering, int64, Int64)
FALTUNG_CHORE_KERNEL(Bordering, int128, Int128)
FALTUNG_CHORE_KERNEL(Bordering, int1024, Int1024, Int128)

#define FALTUNG_UPSAMPLING_KERNEL(name, ...)                                                                          \
  FALTUNG_KERNEL(general_threads, 5)                                                                                  \
  name##_upsample(FALTUNG_IN_PLACE Problem problem, FALTUNG_IN_PLACE Operands operands,                               \
                  FALTUNG_IN_PLACE UpsamplingShape shape) {                                                           \
    upsampling_kernel(                                                                                                \
        Upsampling<__VA_ARGS__>{in_place(problem), in_place<Problem>(operands), in_place<Problem, Operands>(shape)}); \
  }

FALTUNG_GENERAL_KERNELS_OF(FALTUNG_UPSAMPLING_KERNEL, Plain, float)
FALTUNG_GENERAL_KERNELS_OF(FALTUNG_UPSAMPLING_KERNEL, Plain, double)

FALTUNG_KERNEL(general_threads, 1) faltung_pack(FALTUNG_IN_PLACE Packing packing, void* packed) {
  pack_kernel(in_place(packing), packed);
}

FALTUNG_KERNEL(general_threads, 1)
faltung_look_for_tiny(const void* numbers, ElementType type, Index count, double least, unsigned* gates) {
  tiny_weights_kernel(numbers, type, count, least, gates);
}

}  // namespace faltung::detail::gpu
