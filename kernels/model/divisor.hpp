// Division by a number that the host knows beforehand.
#pragma once

#include <faltung/detail/model/element.hpp>

namespace faltung::detail {

/// Divides numbers below 2^31 by a multiplication.
struct Divisor {
  unsigned value = 1;
  unsigned multiplier = 1U << 31;
  int shift = 0;

  static constexpr Divisor of(Index divisor) {
    int shift = 0;
    while (Index{1} << shift < divisor) ++shift;
    return {static_cast<unsigned>(divisor), static_cast<unsigned>(ceil_div(Index{1} << (31 + shift), divisor)), shift};
  }

  /// Divides `n`, and returns the remainder.
  FALTUNG_INLINE constexpr unsigned take_from(unsigned& n) const {
    const unsigned quotient = static_cast<unsigned>(UInt64{2 * n} * multiplier >> 32) >> shift;
    const unsigned remainder = n - quotient * value;
    n = quotient;
    return remainder;
  }
};

/// The same for any divisor. A GPU divides 32-bit numbers several times faster.
FALTUNG_INLINE constexpr Index take_digit(Index& n, Index base) {
  const Index rest = (n | base) >> 32 == 0 ? static_cast<unsigned>(n) / static_cast<unsigned>(base) : n / base;
  const Index digit = n - rest * base;
  n = rest;
  return digit;
}

}  // namespace faltung::detail
