// The 16-bit floating-point storage types.
#pragma once

#include <faltung/detail/model/basics.hpp>

namespace faltung {
namespace detail {

/// The bits of the 16-bit float with `fraction_bits` that is nearest to `value`, with ties to even.
template <int fraction_bits>
FALTUNG_INLINE unsigned short round_to_16_bits(double value) {
  using Bits = unsigned long long;
  constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  constexpr Bits infinity = Bits{2 * bias + 1} << fraction_bits;
  const Bits bits = bit_cast<Bits>(value);
  const Bits sign = bits >> 48 & 0x8000;
  if (value != value) return static_cast<unsigned short>(sign | infinity | Bits{1} << (fraction_bits - 1));

  // A subnormal result has the exponent of the smallest normal number, and drops more bits.
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + bias;
  const int dropped = lesser(52 - fraction_bits + greater(1 - exponent, 0), 63);
  const Bits significand = (bits & ((Bits{1} << 52) - 1)) | Bits{1} << 52;
  const Bits kept = (significand + (Bits{1} << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
  const Bits rounded = (static_cast<Bits>(greater(exponent - 1, 0)) << fraction_bits) + kept;
  return static_cast<unsigned short>(sign | lesser(rounded, infinity));
}

}  // namespace detail

/// An IEEE binary16 number, for storage: it converts to float, and sums are kept in float.
class Half {
 public:
  Half() = default;
  /// Rounds to nearest, with ties to even.
  FALTUNG_INLINE Half(double value) : bits_(detail::round_to_16_bits<10>(value)) {}

  FALTUNG_INLINE operator float() const {
    const unsigned sign = (bits_ & 0x8000U) << 16;
    const unsigned rest = bits_ & 0x7fffU;
    const unsigned normal = (rest << 13) + (rest >= 0x7c00U ? 0x70000000U : 0x38000000U);
    const auto subnormal = detail::bit_cast<unsigned>(static_cast<float>(static_cast<int>(rest)) * 0x1p-24F);
    return detail::bit_cast<float>(sign | (rest < 0x400U ? subnormal : normal));
  }

 private:
  unsigned short bits_;
};

/// The upper half of a float, for storage: it converts to float, and sums are kept in float.
class BFloat16 {
 public:
  BFloat16() = default;
  /// Rounds to nearest, with ties to even.
  FALTUNG_INLINE BFloat16(double value) : bits_(detail::round_to_16_bits<7>(value)) {}

  FALTUNG_INLINE operator float() const { return detail::bit_cast<float>(static_cast<unsigned>(bits_) << 16); }

 private:
  unsigned short bits_;
};

}  // namespace faltung
