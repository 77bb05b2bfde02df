// Conversions of rows between the element types and the types of sums, as loops that the compiler vectorises.
#pragma once

#include "kernels/host/simd/vector.hpp"

namespace faltung::detail::host {
namespace {

/// The bits that `To(value)` has, in 32-bit arithmetic and without branches.
template <class To>
FALTUNG_INLINE unsigned short narrowed(float value) {
  const auto bits = bit_cast<unsigned>(value);
  const unsigned size = bits & 0x7fffffffU;
  unsigned rounded = 0;
  if constexpr (is_same<To, Half>) {
    // Beside one half, a float has the spacing of the subnormal numbers, so the addition rounds to them.
    const unsigned subnormal = bit_cast<unsigned>(bit_cast<float>(size) + 0.5F) - 0x3f000000U;
    const unsigned normal = lesser((size - 0x38000000U + 0xfffU + (size >> 13 & 1)) >> 13, 0x7c00U);
    rounded = size > 0x7f800000U ? 0x7e00U : size < 0x38800000U ? subnormal : normal;
  } else {
    rounded = size > 0x7f800000U ? 0x7fc0U : (size + 0x7fffU + (size >> 16 & 1)) >> 16;
  }
  return static_cast<unsigned short>((bits >> 16 & 0x8000U) | rounded);
}

template <class To, class From>
void convert_row(void* __restrict to, const void* __restrict from, Index count) {
  if constexpr (is_complex<To> && is_complex<From>) {
    convert_row<RealOf<To>, RealOf<From>>(to, from, 2 * count);
  } else {
    for (Index n = 0; n < count; ++n) {
      // A caller's `long` and our `long long` are different types to the optimiser, so elements move as bytes.
      const auto value = load<From>(static_cast<const Byte*>(from) + n * sizeof(From));
      Byte* const place = static_cast<Byte*>(to) + n * sizeof(To);
      if constexpr (is_narrow_float<To> && is_same<From, float>) {
        store(place, narrowed<To>(value));
      } else {
        store(place, convert<To>(value));
      }
    }
  }
}

/// Whether sums in Sum can have samples in T. The total of a chain's parts comes back in double.
template <class Sum, class T>
constexpr bool holds = is_same<CommonOf<Sum, T>, Sum> || (!is_exact<Sum> && is_same<CommonOf<Sum, double>, T>);

/// Null if `type` is Sum, or too wide for it.
template <class Sum>
Converter to_sum(ElementType type) {
  return with_stored_type(type, [](auto tag) -> Converter {
    using T = typename decltype(tag)::Type;
    if constexpr (is_same<T, Sum> || !holds<Sum, T>) {
      return nullptr;
    } else if constexpr (is_complex<Sum> && !is_complex<T> && !is_same<T, RealOf<Sum>>) {
      return [](void* to, const void* from, Index count) {
        constexpr Index chunk = 256;
        RealOf<Sum> reals[chunk];
        for (Index n = 0; n < count; n += chunk) {
          convert_row<RealOf<Sum>, T>(reals, static_cast<const T*>(from) + n, lesser(chunk, count - n));
          convert_row<Sum, RealOf<Sum>>(static_cast<Sum*>(to) + n, reals, lesser(chunk, count - n));
        }
      };
    } else {
      return convert_row<Sum, T>;
    }
  });
}

/// Null if `type` is Sum, or real while Sum is complex.
template <class Sum>
Converter from_sum(ElementType type) {
  return with_stored_type(type, [](auto tag) -> Converter {
    using T = typename decltype(tag)::Type;
    if constexpr (is_same<T, Sum> || (is_complex<Sum> && !is_complex<T>)) {
      return nullptr;
    } else {
      return convert_row<T, Sum>;
    }
  });
}

}  // namespace
}  // namespace faltung::detail::host
