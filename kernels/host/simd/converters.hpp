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

/// A float that rounds to any narrower type as `value` does: its last bit is set unless it is exact.
FALTUNG_INLINE float rounded_to_odd(double value) {
  const auto near = static_cast<float>(value);
  const unsigned towards_zero = bit_cast<unsigned>(near) - (magnitude<double>(near) > magnitude(value) ? 1 : 0);
  return bit_cast<float>(towards_zero | (near != value ? 1 : 0));
}

/// Stores the lowest `bytes` of each lane. The compiler has instructions only for halving them.
template <int bytes, class V>
FALTUNG_INLINE void store_low_parts(Byte* to, const V& lanes) {
  constexpr int size = sizeof(lanes[0]);
  if constexpr (size == bytes) {
    store(to, lanes);
  } else {
    using Halved = Conditional<size == 8, unsigned, Conditional<size == 4, unsigned short, unsigned char>>;
    store_low_parts<bytes>(to, __builtin_convertvector(lanes, Vector<Halved, sizeof(V) / 2>));
  }
}

/// `round_to_integer` on the whole vectors of a row, which the compiler would not find. Returns how many it has done.
template <class To, class From>
FALTUNG_INLINE Index round_vectors(Byte* to, const Byte* from, Index count) {
  using Real = Conditional<sizeof(To) <= 2, From, double>;
  constexpr int lanes = widest_vector / sizeof(Real);
  using V = Vector<Real, widest_vector>;
  const auto lowest = broadcast<V>(static_cast<Real>(lowest_integer<To>));
  const auto highest = broadcast<V>(static_cast<Real>(highest_integer<To>));
  Index n = 0;
  for (; n + lanes <= count; n += lanes) {
    V x = __builtin_convertvector(load<Vector<From, lanes * sizeof(From)>>(from + n * sizeof(From)), V);
    if constexpr (lowest_integer<To> != 0) x = x == x ? x : V{};
    x = x > lowest ? x : lowest;
    if constexpr (sizeof(To) <= 4) {
      using Bits = Vector<Conditional<is_same<Real, float>, unsigned, UInt64>, widest_vector>;
      x = (x < highest ? x : highest) + static_cast<Real>(is_same<Real, float> ? 0x1.8p23 : 0x1.8p52);
      store_low_parts<sizeof(To)>(to + n * sizeof(To), bit_cast<Bits>(x));
    } else {
      using Integers = Vector<To, widest_vector>;
      const V inside = x < highest ? x : V{};
      const V shift = inside >= 0x1p52 || inside <= -0x1p52 ? V{} : inside < 0 ? V{} - 0x1p52 : V{} + 0x1p52;
      store(to + n * sizeof(To),
            x < highest ? __builtin_convertvector(inside + shift - shift, Integers) : Integers{} + highest_integer<To>);
    }
  }
  return n;
}

template <class To, class From>
void convert_row(void* __restrict to, const void* __restrict from, Index count) {
  constexpr bool is_real = is_same<From, float> || is_same<From, double>;
  if constexpr (is_complex<To> && is_complex<From>) {
    convert_row<RealOf<To>, RealOf<From>>(to, from, 2 * count);
  } else if constexpr (is_complex<To>) {
    for (Index n = 0; n < count; ++n) {
      static_cast<RealOf<To>*>(to)[2 * n] =
          convert<RealOf<To>>(load<From>(static_cast<const Byte*>(from) + n * sizeof(From)));
      static_cast<RealOf<To>*>(to)[2 * n + 1] = 0;
    }
  } else {
    Index n = 0;
    if constexpr (is_integer<To> && is_real)
      n = round_vectors<To, From>(static_cast<Byte*>(to), static_cast<const Byte*>(from), count);
    for (; n < count; ++n) {
      // A caller's `long` and our `long long` are different types to the optimiser, so elements move as bytes.
      const auto value = load<From>(static_cast<const Byte*>(from) + n * sizeof(From));
      Byte* const place = static_cast<Byte*>(to) + n * sizeof(To);
      if constexpr (is_narrow_float<To> && is_same<From, float>) {
        store(place, narrowed<To>(value));
      } else if constexpr (is_narrow_float<To> && !is_long<From>) {
        store(place, narrowed<To>(rounded_to_odd(convert<double>(value))));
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
