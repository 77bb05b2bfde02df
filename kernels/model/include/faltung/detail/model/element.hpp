// The element types that the engines know, as types and as run-time values.
#pragma once

#include <faltung/detail/model/long_integer.hpp>
#include <faltung/detail/model/narrow_float.hpp>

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
  int128,  ///< this and the next are for sums alone
  int1024,
  other,  ///< any other type with + and *, which only kernels compiled in the user's file can handle
};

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

/// Whether sums in T do not round.
template <class T>
inline constexpr bool is_exact = is_integer<T> || is_long<T>;

template <class T>
inline constexpr bool has_double_precision = is_same<T, double> || is_same<T, Complex<double>>;

/// T itself, or the type of a complex T's parts.
template <class T>
using RealOf = Conditional<is_complex<T>, Conditional<has_double_precision<T>, double, float>, T>;

template <class A, class B>
using CommonReal = Conditional<has_double_precision<A> || has_double_precision<B>, double, float>;

/// A type for values of A and of B: int64 for two integers, and otherwise at least float.
template <class A, class B>
using CommonOf = Conditional<is_exact<A> && is_exact<B>, Int64,
                             Conditional<is_complex<A> || is_complex<B>, Complex<CommonReal<A, B>>, CommonReal<A, B>>>;

/// The type in which samples are summed under weights. Float would round an integer sample of 32 bits or more. Where
/// int64 may be too narrow for two integers, a call takes a LongInteger in its place.
template <class Sample, class Weight>
using SumOf =
    CommonOf<Conditional<is_integer<Sample> && sizeof(Sample) >= 4 && !is_integer<Weight>, double, Sample>, Weight>;

/// The type in which the caller gets those sums, in a result or a sink.
template <class Sample, class Weight>
constexpr auto result_tag() {
  if constexpr (is_integer<Sample> && is_integer<Weight>) {
    constexpr bool signs = static_cast<Sample>(-1) < Sample{1} || static_cast<Weight>(-1) < Weight{1};
    return Tag<Conditional<!signs && (sizeof(Sample) == 8 || sizeof(Weight) == 8), UInt64, Int64>>{};
  } else {
    return Tag<SumOf<Sample, Weight>>{};
  }
}
template <class Sample, class Weight>
using ResultOf = typename decltype(result_tag<Sample, Weight>())::Type;

/// The type of packed weights that were given as W, for sums in Sum. Real weights stay real.
template <class Sum, class W>
using WeightOf = Conditional<is_long<Sum>, Int128, Conditional<is_complex<W>, Sum, RealOf<Sum>>>;

/// Returns `function(Tag<T>{})` for the T that `type` stands for, which must be one that the caller's arrays have.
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

/// The same for the arrays that the library fills, too: packed weights, and the workspace that tiles read and write.
#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
#pragma nv_exec_check_disable
#endif
template <class Function>
FALTUNG_INLINE constexpr auto with_stored_type(ElementType type, const Function& function) {
  return type == ElementType::int128 ? function(Tag<Int128>{}) : with_type(type, function);
}

/// The run-time value that stands for T: the inverse of with_type.
template <class T>
FALTUNG_INLINE constexpr ElementType element_type() {
  if constexpr (is_integer<T>) {
    constexpr int width = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
    return static_cast<ElementType>(static_cast<T>(-1) < T{1} ? width : 4 + width);
  } else if constexpr (is_long<T>) {
    return is_same<T, Int128> ? ElementType::int128 : ElementType::int1024;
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

FALTUNG_INLINE constexpr bool holds_long_integers(ElementType type) {
  return type == ElementType::int128 || type == ElementType::int1024;
}

FALTUNG_INLINE constexpr bool holds_integers(ElementType type) {
  return type <= ElementType::uint64 || holds_long_integers(type);
}

FALTUNG_INLINE constexpr bool holds_complex(ElementType type) {
  return type == ElementType::complex64 || type == ElementType::complex128;
}

FALTUNG_INLINE constexpr bool holds_doubles(ElementType type) {
  return type == ElementType::float64 || type == ElementType::complex128;
}

/// The bytes of one element of `type`, which must not be `other`.
FALTUNG_INLINE constexpr int size_of(ElementType type) {
  if (type == ElementType::int1024) return sizeof(Int1024);
  return with_stored_type(type, [](auto tag) { return static_cast<int>(sizeof(typename decltype(tag)::Type)); });
}

/// CommonOf for run-time types.
FALTUNG_INLINE constexpr ElementType common_type(ElementType a, ElementType b) {
  if (holds_integers(a) && holds_integers(b)) return ElementType::int64;
  const bool doubles = holds_doubles(a) || holds_doubles(b);
  if (holds_complex(a) || holds_complex(b)) return doubles ? ElementType::complex128 : ElementType::complex64;
  return doubles ? ElementType::float64 : ElementType::float32;
}

/// SumOf for run-time types.
FALTUNG_INLINE constexpr ElementType sum_type(ElementType sample, ElementType weight) {
  const bool needs_double = holds_integers(sample) && size_of(sample) >= 4 && !holds_integers(weight);
  return common_type(needs_double ? ElementType::float64 : sample, weight);
}

/// WeightOf for run-time types.
FALTUNG_INLINE constexpr ElementType weight_type(ElementType sum, ElementType given) {
  if (holds_long_integers(sum)) return ElementType::int128;
  if (!holds_complex(sum) || holds_complex(given)) return sum;
  return holds_doubles(sum) ? ElementType::float64 : ElementType::float32;
}

}  // namespace faltung::detail
