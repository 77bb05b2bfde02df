// What code shared by the host, the GPU compilers and the run-time compilers needs in place of the standard library,
// which the run-time compilers do not have.
#pragma once

#if defined(__CUDACC__)
#define FALTUNG_HOST_DEVICE __host__ __device__
#elif defined(__HIP__)
#define FALTUNG_HOST_DEVICE __attribute__((host, device))
#else
#define FALTUNG_HOST_DEVICE
#endif

#if defined(__CUDACC_RTC__)
#define FALTUNG_INLINE __forceinline__ FALTUNG_HOST_DEVICE
#define FALTUNG_OUTLINE inline __noinline__ FALTUNG_HOST_DEVICE
#define FALTUNG_FMA ::fma
#define FALTUNG_FMAF ::fmaf
#define FALTUNG_SQRT ::sqrt
#else
#define FALTUNG_INLINE inline __attribute__((always_inline)) FALTUNG_HOST_DEVICE
#define FALTUNG_OUTLINE inline __attribute__((noinline)) FALTUNG_HOST_DEVICE
#define FALTUNG_FMA __builtin_fma
#define FALTUNG_FMAF __builtin_fmaf
#define FALTUNG_SQRT __builtin_sqrt
#endif

// Register arrays need their loops unrolled on a GPU. A host compiler is left to its own judgement.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define FALTUNG_UNROLL _Pragma("unroll")
#define FALTUNG_NO_UNROLL _Pragma("unroll 1")
#else
#define FALTUNG_UNROLL
#define FALTUNG_NO_UNROLL
#endif

namespace faltung {

/// The signed 64-bit type of indices, extents and strides.
using Index = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;

namespace detail {

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <bool condition, class Then, class Else>
struct Selector {
  using Type = Then;
};
template <class Then, class Else>
struct Selector<false, Then, Else> {
  using Type = Else;
};
template <bool condition, class Then, class Else>
using Conditional = typename Selector<condition, Then, Else>::Type;

/// Passes a type to a generic lambda.
template <class T>
struct Tag {
  using Type = T;
};

template <class T>
FALTUNG_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
FALTUNG_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
FALTUNG_INLINE constexpr T magnitude(T a) {
  return a < 0 ? -a : a;
}

template <class T>
FALTUNG_INLINE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

/// These two round down, whatever the sign of `a`.
template <class T>
FALTUNG_INLINE constexpr T floor_mod(T a, T b) {
  return (a % b + b) % b;
}

template <class T>
FALTUNG_INLINE constexpr T floor_div(T a, T b) {
  return (a - floor_mod(a, b)) / b;
}

template <class T>
FALTUNG_INLINE constexpr T round_up(T a, T multiple) {
  return ceil_div(a, multiple) * multiple;
}

template <class To, class From>
FALTUNG_INLINE To bit_cast(const From& from) {
#if defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
#else
  return __builtin_bit_cast(To, from);
#endif
}

/// `pointer`, or if that is null `parameter`, which points into a kernel's parameters. Never choose between such two in
/// another way: CUDA 12.0 then reads the parameter in both cases, unless it cannot see where the address is from.
template <class T>
FALTUNG_INLINE const T* or_parameter(const T* pointer, const T* parameter) {
#if defined(__CUDA_ARCH__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 2
  asm("" : "+l"(parameter));
#endif
  return pointer != nullptr ? pointer : parameter;
}

}  // namespace detail
}  // namespace faltung
