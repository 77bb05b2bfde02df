// The streaming kernels that are compiled ahead of time. The host and the kernels share this.
#pragma once

#include "kernels/gpu/device/arguments.hpp"

namespace faltung::detail::gpu {

/// A thread reads three neighbouring 16-byte packs: an odd number, so that a warp's reads meet in no bank.
FALTUNG_INLINE constexpr Blocking masked_blocking(int sum_bytes) {
  return {8, 16, 48 / sum_bytes, 2, false, 1, 2, 1, 1, sum_bytes > 8 ? 3 : sum_bytes > 4 ? 4 : 5};
}

/// A masked kernel for any Problem of these types. The rest comes in its Frame.
FALTUNG_INLINE constexpr Spec masked_spec(int staged_bytes, int sum_bytes, int weight_bytes, int output_bytes) {
  Spec spec;
  spec.walk = Walk::masked;
  spec.has_middle = true;
  spec.is_gated = true;
  spec.staged_bytes = staged_bytes;
  spec.sum_bytes = sum_bytes;
  spec.weight_bytes = weight_bytes;
  spec.output_bytes = output_bytes;
  spec.blocking = masked_blocking(sum_bytes);
  return spec;
}

/// A square or a cube of `taps`, with the skew of Extent::same.
FALTUNG_INLINE constexpr Spec common_spec(int bytes, int rank, int taps, bool star) {
  Spec spec = masked_spec(bytes, bytes, bytes, bytes);
  spec.walk = star ? Walk::listed : Walk::dense;
  spec.streams = true;
  spec.has_middle = spec.is_gated = false;
  spec.taps_z = spec.taps_x = spec.weight_pitch = taps;
  spec.taps_y = rank == 3 ? taps : 1;
  spec.skew = (16 - taps / 2) % spec.load_width();
  spec.lead = (spec.skew + taps / 2) / spec.load_width();
  spec.weights = star ? rank * (taps - 1) + 1 : spec.taps_z * spec.taps_y * spec.taps_x;
  spec.blocking = rank == 3 ? Blocking{16, 8, 16 / bytes, 2, false, 1, 3, taps, taps, 4}
                            : Blocking{64, 2, 16 / bytes, 1, false, 4, 3, 1, taps, 4};
  return spec;
}

FALTUNG_INLINE constexpr Spec separable_spec(int bytes, int rank, int taps) {
  Spec spec = common_spec(bytes, rank, taps, false);
  spec.walk = Walk::separable;
  spec.weights = rank * taps;
  spec.factor_z = 0;
  spec.factor_y = rank == 3 ? taps : -1;
  spec.factor_x = spec.weights - taps;
  spec.blocking.unrolled_y = spec.rows_a_thread();
  return spec;
}

template <class T>
struct PlainTypes {
  using Input = T;
  using Staged = T;
  using Output = T;
  using Arithmetic = Plain<T>;
  using Taps = TapList<>;
};

template <class T>
struct MaskedKernel : PlainTypes<T> {
  FALTUNG_INLINE static constexpr Spec spec() { return masked_spec(sizeof(T), sizeof(T), sizeof(T), sizeof(T)); }
};

template <class T, int rank, int taps>
struct BoxKernel : PlainTypes<T> {
  FALTUNG_INLINE static constexpr Spec spec() { return common_spec(sizeof(T), rank, taps, false); }
};

template <class T, int rank, int taps>
struct SeparableKernel : PlainTypes<T> {
  FALTUNG_INLINE static constexpr Spec spec() { return separable_spec(sizeof(T), rank, taps); }
};

/// Its weights are on the GPU, as those of CuPy's and PyTorch's users are.
template <class T>
struct SparseCube3Kernel : PlainTypes<T> {
  FALTUNG_INLINE static constexpr Spec spec() {
    Spec spec = common_spec(sizeof(T), 3, 3, false);
    spec.weights_in_memory = spec.skips_zeros = true;
    return spec;
  }
};

template <class T>
struct SevenPointKernel : PlainTypes<T> {
  using Taps = TapList<TapRun<0, 1, 1, 1, Tap<2, 1, 0>>, TapRun<0, 0, 1, 1, Tap<1, 1, 1>>,
                       TapRun<0, 1, 0, 3, Tap<1, 0, 2>, Tap<1, 1, 3>, Tap<1, 2, 4>>, TapRun<0, 2, 1, 1, Tap<1, 1, 5>>,
                       TapRun<0, 1, 1, 1, Tap<0, 1, 6>>>;
  FALTUNG_INLINE static constexpr Spec spec() { return common_spec(sizeof(T), 3, 3, true); }
};

template <class T>
using Square3Kernel = BoxKernel<T, 2, 3>;
template <class T>
using Square5Kernel = BoxKernel<T, 2, 5>;
template <class T>
using Cube3Kernel = BoxKernel<T, 3, 3>;
template <class T>
using SeparableSquare3Kernel = SeparableKernel<T, 2, 3>;
template <class T>
using SeparableSquare5Kernel = SeparableKernel<T, 2, 5>;
template <class T>
using SeparableCube3Kernel = SeparableKernel<T, 3, 3>;
template <class T>
using SeparableCube5Kernel = SeparableKernel<T, 3, 5>;

}  // namespace faltung::detail::gpu

/// Expands to `apply(name, Description)` for each kernel, the most specific first.
// clang-format off
#define FALTUNG_PREBUILT_KERNELS_OF(apply, T)                     \
  apply(faltung_square3_##T, Square3Kernel<T>)                    \
  apply(faltung_square5_##T, Square5Kernel<T>)                    \
  apply(faltung_cube3_##T, Cube3Kernel<T>)                        \
  apply(faltung_sparse_cube3_##T, SparseCube3Kernel<T>)           \
  apply(faltung_seven_point_##T, SevenPointKernel<T>)             \
  apply(faltung_separable_square3_##T, SeparableSquare3Kernel<T>) \
  apply(faltung_separable_square5_##T, SeparableSquare5Kernel<T>) \
  apply(faltung_separable_cube3_##T, SeparableCube3Kernel<T>)     \
  apply(faltung_separable_cube5_##T, SeparableCube5Kernel<T>)     \
  apply(faltung_masked_##T, MaskedKernel<T>)
// clang-format on
#define FALTUNG_PREBUILT_KERNELS(apply) \
  FALTUNG_PREBUILT_KERNELS_OF(apply, float) FALTUNG_PREBUILT_KERNELS_OF(apply, double)

/// Expands to `apply(name, Arithmetic...)` for each general kernel.
#define FALTUNG_GENERAL_KERNELS_OF(apply, Kind, T)                                                                   \
  apply(faltung_general_##Kind##_##T, Kind<T>) apply(faltung_general_##Kind##_complex_real_##T, Kind<Complex<T>, T>) \
      apply(faltung_general_##Kind##_complex_##T, Kind<Complex<T>>)
#define FALTUNG_GENERAL_KERNELS(apply)                                                                \
  FALTUNG_GENERAL_KERNELS_OF(apply, Plain, float)                                                     \
  FALTUNG_GENERAL_KERNELS_OF(apply, Plain, double)                                                    \
  FALTUNG_GENERAL_KERNELS_OF(apply, Renormalized, float)                                              \
  FALTUNG_GENERAL_KERNELS_OF(apply, Renormalized, double)                                             \
  apply(faltung_general_Plain_int64, Plain<Int64>) apply(faltung_general_Plain_int128, Plain<Int128>) \
      apply(faltung_general_Plain_int1024, Plain<Int1024, Int128>)
