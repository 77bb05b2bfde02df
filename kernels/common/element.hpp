// The element types that the engines know, as types and as run-time values.
#pragma once

#include <faltung/kernels/common/basics.hpp>
#include <faltung/kernels/common/narrow_float.hpp>

namespace faltung::detail {

/// A complex number with the layout and the alignment of std::complex.
template <class T>
struct Complex {
  T real;
  T imag;
};

enum class ElementType : unsigned char {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  half,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  other,  ///< any other type with + and *, which only kernels compiled in the user's file can handle
};

using Int64 = long long;
using UInt64 = unsigned long long;

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<Complex<T>> = true;

template <class T>
inline constexpr bool is_narrow_float = is_same<T, Half> || is_same<T, BFloat16>;

template <class T>
inline constexpr bool is_integer =
    is_same<T, signed char> || is_same<T, short> || is_same<T, int> || is_same<T, Int64> || is_same<T, unsigned char> ||
    is_same<T, unsigned short> || is_same<T, unsigned> || is_same<T, UInt64>;

template <class T>
inline constexpr bool has_double_precision = is_same<T, double> || is_same<T, Complex<double>>;

/// T itself, or the type of a complex T's parts.
template <class T>
using RealOf = Conditional<is_complex<T>, Conditional<has_double_precision<T>, double, float>, T>;

template <class A, class B>
using CommonReal = Conditional<has_double_precision<A> || has_double_precision<B>, double, float>;

/// The type in which products of A and B are summed: int64 for two integers, and otherwise at least float.
template <class A, class B>
using SumOf = Conditional<is_integer<A> && is_integer<B>, Int64,
                          Conditional<is_complex<A> || is_complex<B>, Complex<CommonReal<A, B>>, CommonReal<A, B>>>;

/// The type of packed weights that were given as W, for sums in Sum. Real weights stay real.
template <class Sum, class W>
using WeightOf = Conditional<is_complex<W>, Sum, RealOf<Sum>>;

/// Returns `function(Tag<T>{})` for the T that `type` stands for, which must not be `other`.
#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
#pragma nv_exec_check_disable
#endif
template <class Function>
FALTUNG_INLINE constexpr auto with_type(ElementType type, const Function& function) {
  switch (type) {
    case ElementType::int8: return function(Tag<signed char>{});
    case ElementType::int16: return function(Tag<short>{});
    case ElementType::int32: return function(Tag<int>{});
    case ElementType::int64: return function(Tag<Int64>{});
    case ElementType::uint8: return function(Tag<unsigned char>{});
    case ElementType::uint16: return function(Tag<unsigned short>{});
    case ElementType::uint32: return function(Tag<unsigned>{});
    case ElementType::uint64: return function(Tag<UInt64>{});
    case ElementType::half: return function(Tag<Half>{});
    case ElementType::bfloat16: return function(Tag<BFloat16>{});
    case ElementType::float64: return function(Tag<double>{});
    case ElementType::complex64: return function(Tag<Complex<float>>{});
    case ElementType::complex128: return function(Tag<Complex<double>>{});
    default: return function(Tag<float>{});
  }
}

/// The run-time value that stands for T: the inverse of with_type.
template <class T>
FALTUNG_INLINE constexpr ElementType element_type() {
  if constexpr (is_integer<T>) {
    constexpr int width = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
    return static_cast<ElementType>(static_cast<T>(-1) < T{1} ? width : 4 + width);
  } else if constexpr (is_narrow_float<T>) {
    return is_same<T, Half> ? ElementType::half : ElementType::bfloat16;
  } else if constexpr (is_same<RealOf<T>, float>) {
    return is_complex<T> ? ElementType::complex64 : ElementType::float32;
  } else if constexpr (is_same<RealOf<T>, double>) {
    return is_complex<T> ? ElementType::complex128 : ElementType::float64;
  } else {
    return ElementType::other;
  }
}

FALTUNG_INLINE constexpr bool holds_integers(ElementType type) { return type <= ElementType::uint64; }

FALTUNG_INLINE constexpr bool holds_complex(ElementType type) {
  return type == ElementType::complex64 || type == ElementType::complex128;
}

FALTUNG_INLINE constexpr bool holds_doubles(ElementType type) {
  return type == ElementType::float64 || type == ElementType::complex128;
}

/// The bytes of one element of `type`, which must not be `other`.
FALTUNG_INLINE constexpr int size_of(ElementType type) {
  return with_type(type, [](auto tag) { return static_cast<int>(sizeof(typename decltype(tag)::Type)); });
}

/// SumOf for run-time types.
FALTUNG_INLINE constexpr ElementType sum_type(ElementType a, ElementType b) {
  if (holds_integers(a) && holds_integers(b)) return ElementType::int64;
  const bool doubles = holds_doubles(a) || holds_doubles(b);
  if (holds_complex(a) || holds_complex(b)) return doubles ? ElementType::complex128 : ElementType::complex64;
  return doubles ? ElementType::float64 : ElementType::float32;
}

/// WeightOf for run-time types.
FALTUNG_INLINE constexpr ElementType weight_type(ElementType sum, ElementType given) {
  if (!holds_complex(sum) || holds_complex(given)) return sum;
  return holds_doubles(sum) ? ElementType::float64 : ElementType::float32;
}

}  // namespace faltung::detail
