// Vectors, by the compiler's extensions.
//
// The headers of this folder are compiled once for each instruction set. All that they define is in an unnamed
// namespace, and all that they call from elsewhere is inlined by force or compiled for the baseline: otherwise the
// linker could hand the baseline a function that was built for a wider set. That rules out the standard library's
// templates.
#pragma once

#include "kernels/host/instruction_set.hpp"

#if defined(__FMA__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define FALTUNG_INLINE_LAMBDA __attribute__((always_inline))
#define FALTUNG_UNROLL_BLOCK _Pragma("GCC unroll 24")

namespace faltung::detail::host {
namespace {

#if defined(__AVX512F__)
inline constexpr int widest_vector = 64;
#elif defined(__AVX2__)
inline constexpr int widest_vector = 32;
#else
inline constexpr int widest_vector = 16;
#endif

template <class T, int bytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(bytes)));  // NOLINT(modernize-use-using): g++ drops it from an alias
};

template <class T, int bytes>
using Vector = typename VectorOf<T, bytes>::Type;

template <class T>
FALTUNG_INLINE T load(const Byte* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
FALTUNG_INLINE void store(Byte* to, const T& value) {
  __builtin_memcpy(to, &value, sizeof(T));
}

/// Subtracting zero changes no value, not even -0, so only the broadcast is left.
template <class V, class T>
FALTUNG_INLINE V broadcast(T value) {
  return value - V{};
}

/// multiply_add on every lane. The extensions have no word for FMA, and contraction is not a promise.
template <bool with_fma, class T, class V>
FALTUNG_INLINE V multiply_add_lanes(const V& w, const V& x, const V& sum) {
  [[maybe_unused]] constexpr bool single = is_same<T, float>;
  if constexpr (!with_fma || is_integer<T>) {
    return w * x + sum;
#if defined(__AVX512F__)
  } else if constexpr (sizeof(V) == 64 && single) {
    return _mm512_fmadd_ps(w, x, sum);
  } else if constexpr (sizeof(V) == 64) {
    return _mm512_fmadd_pd(w, x, sum);
#endif
#if defined(__FMA__)
  } else if constexpr (sizeof(V) == 32 && single) {
    return _mm256_fmadd_ps(w, x, sum);
  } else if constexpr (sizeof(V) == 32) {
    return _mm256_fmadd_pd(w, x, sum);
#elif defined(__aarch64__)
  } else if constexpr (sizeof(V) == 16 && single) {
    return vfmaq_f32(sum, x, w);
  } else if constexpr (sizeof(V) == 16) {
    return vfmaq_f64(sum, x, w);
#endif
  } else {
    V result = sum;
    for (unsigned lane = 0; lane < sizeof(V) / sizeof(T); ++lane)
      result[lane] = multiply_add<true, T, T>(w[lane], x[lane], sum[lane]);
    return result;
  }
}

/// Adds the product of weight r and the vector at `sources[c] + at` to `sums[first + r][c]`, for each of `count` rows.
/// The fewer of the weights and the vectors stay in registers while the others pass through one.
template <bool with_fma, class T, int first, int count, class V, int rows, int columns>
FALTUNG_INLINE void add_outer_product(V (&sums)[rows][columns], const Byte* weights,
                                      const Byte* const (&sources)[columns], Index at) {
  constexpr bool keeps_weights = count < columns;
  V kept[keeps_weights ? count : columns];
  FALTUNG_UNROLL_BLOCK
  for (int k = 0; k < (keeps_weights ? count : columns); ++k) {
    kept[k] = keeps_weights ? broadcast<V>(load<T>(weights + k * sizeof(T))) : load<V>(sources[k] + at);
  }
  FALTUNG_UNROLL_BLOCK
  for (int n = 0; n < (keeps_weights ? columns : count); ++n) {
    const V passing = keeps_weights ? load<V>(sources[n] + at) : broadcast<V>(load<T>(weights + n * sizeof(T)));
    FALTUNG_UNROLL_BLOCK
    for (int k = 0; k < (keeps_weights ? count : columns); ++k) {
      V& sum = keeps_weights ? sums[first + k][n] : sums[first + n][k];
      sum = multiply_add_lanes<with_fma, T>(kept[k], passing, sum);
    }
  }
}

}  // namespace
}  // namespace faltung::detail::host
