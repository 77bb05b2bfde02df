// Which of the engines' element types a user's type is.
#pragma once

#include <concepts>
#include <type_traits>

#include <faltung/detail/model/element.hpp>

struct __half;         // NOLINT(bugprone-reserved-identifier): CUDA's and HIP's name
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace faltung::detail {

/// Has the engines' type with the same representation as T, or T itself if there is none.
template <class T>
struct ElementTraits {
  using Type = T;
};

template <class T>
requires(std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8) struct ElementTraits<T> {
  template <class Signed, class Unsigned>
  using Either = Conditional<std::is_signed_v<T>, Signed, Unsigned>;
  using Type =
      Conditional<sizeof(T) <= 2,
                  Conditional<sizeof(T) == 1, Either<signed char, unsigned char>, Either<short, unsigned short>>,
                  Conditional<sizeof(T) == 4, Either<int, unsigned>, Either<Int64, UInt64>>>;
};

/// std::complex, Kokkos::complex and their like.
template <class T>
concept ComplexNumber = requires(const T& z) {
  z.real() + z.imag();
  requires is_same<typename T::value_type, float> || is_same<typename T::value_type, double>;
  requires sizeof(T) == 2 * sizeof(typename T::value_type);
};

template <ComplexNumber T>
struct ElementTraits<T> {
  using Type = Complex<typename T::value_type>;
};

template <>
struct ElementTraits<__half> {
  using Type = Half;
};

template <>
struct ElementTraits<__nv_bfloat16> {
  using Type = BFloat16;
};

template <class T>
using Element = typename ElementTraits<std::remove_cv_t<T>>::Type;

/// Whether the compiled engines know T.
template <class T>
inline constexpr bool is_standard = element_type<Element<T>>() != ElementType::other;

}  // namespace faltung::detail
