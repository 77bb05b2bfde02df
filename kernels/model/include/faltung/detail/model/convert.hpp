// Conversions between element types.
#pragma once

#include <faltung/detail/model/element.hpp>

namespace faltung::detail {

template <class T>
inline constexpr T lowest_integer = static_cast<T>(-1) < T{1} ? static_cast<T>(UInt64{1} << (8 * sizeof(T) - 1)) : T{0};

template <class T>
inline constexpr T highest_integer = static_cast<T>(~lowest_integer<T>);

/// The nearest integer of type To, with ties to even; saturates, and gives 0 for NaN.
template <class To, class From>
FALTUNG_INLINE To round_to_integer(From value) {
  constexpr To lowest = lowest_integer<To>;
  constexpr To highest = highest_integer<To>;
  if constexpr (sizeof(To) <= 2 && is_same<From, float>) {
    // Adding 1.5 * 2^23 leaves the rounded integer in the low bits. Written without branches, so that it vectorises.
    const float number = lowest == 0 || value == value ? value : 0.0F;
    const float above = number > lowest ? number : lowest;
    return static_cast<To>(bit_cast<unsigned>((above < highest ? above : highest) + 0x1.8p23F));
  } else if constexpr (sizeof(To) <= 4) {
    const double number = lowest == 0 || value == value ? value : 0;
    const double above = number > lowest ? number : lowest;
    return static_cast<To>(bit_cast<UInt64>((above < highest ? above : highest) + 0x1.8p52));
  } else {
    constexpr auto beyond = static_cast<double>(highest);
    const double number = lowest == 0 || value == value ? value : 0;
    const double above = number > static_cast<double>(lowest) ? number : static_cast<double>(lowest);
    const double inside = above < beyond ? above : 0;
    const double shift = magnitude(inside) >= 0x1p52 ? 0 : inside < 0 ? -0x1p52 : 0x1p52;
    return static_cast<To>((inside + shift) - shift) | (above < beyond ? To{0} : highest);
  }
}

/// `value` as a To. Integers saturate; a complex value loses its imaginary part on the way to a real type.
template <class To, class From>
FALTUNG_INLINE To convert(const From& value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (is_complex<To> && is_complex<From>) {
    return {convert<RealOf<To>>(value.real), convert<RealOf<To>>(value.imag)};
  } else if constexpr (is_complex<To>) {
    return {convert<RealOf<To>>(value), 0};
  } else if constexpr (is_complex<From>) {
    return convert<To>(value.real);
  } else if constexpr (is_narrow_float<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (is_narrow_float<To>) {
    return To(convert<double>(value));
  } else if constexpr (is_long<To> && is_long<From>) {
    To number;  // which must hold the value
    for (int n = 0; n < To::size; ++n) number.limbs[n] = value.limb(n);
    return number;
  } else if constexpr (is_long<To>) {
    const auto whole = convert<Conditional<is_same<From, UInt64>, UInt64, Int64>>(value);
    return To::of(static_cast<UInt64>(whole), !is_same<From, UInt64> && static_cast<Int64>(whole) < 0);
  } else if constexpr (is_long<From> && is_integer<To>) {
    const UInt64 low = value.limbs[0];
    if (!value.is_negative()) return value.has_one_limb() ? convert<To>(low) : highest_integer<To>;
    return value.has_one_limb() && low >> 63 != 0 ? convert<To>(static_cast<Int64>(low)) : lowest_integer<To>;
  } else if constexpr (is_long<From>) {
    return nearest<To>(value);
  } else if constexpr (is_integer<To> && is_integer<From>) {
    constexpr To lowest = lowest_integer<To>;
    constexpr To highest = highest_integer<To>;
    if (value > From{0}) return static_cast<UInt64>(value) > static_cast<UInt64>(highest) ? highest : To(value);
    return static_cast<Int64>(value) < static_cast<Int64>(lowest) ? lowest : To(value);
  } else if constexpr (is_integer<To>) {
    return round_to_integer<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// Element `offset` of an array whose type is known at run time, as a T.
template <class T>
FALTUNG_INLINE T load_as(const void* data, ElementType type, Index offset) {
  return with_stored_type(
      type, [&](auto tag) { return convert<T>(static_cast<const typename decltype(tag)::Type*>(data)[offset]); });
}

/// A value of `fill`, `alpha` or `beta`, in the forms that the types of the sums need.
struct Number {
  double real = 0;
  double imag = 0;
  Int64 integer = 0;  ///< the lowest 64 bits of the exact value, if the sums are integers

  template <class T>
  FALTUNG_INLINE T as() const {
    if constexpr (is_integer<T>) {
      return static_cast<T>(integer);
    } else if constexpr (is_long<T>) {
      return T::of(static_cast<UInt64>(integer), real < 0);
    } else {
      return convert<T>(Complex<double>{real, imag});
    }
  }

  FALTUNG_INLINE constexpr bool is(double value) const { return real == value && imag == 0; }
};

}  // namespace faltung::detail
