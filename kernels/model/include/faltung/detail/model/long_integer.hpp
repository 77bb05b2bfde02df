// Integers of more than 64 bits, for the exact sums that int64 cannot be proved to hold.
#pragma once

#include <faltung/detail/model/basics.hpp>

namespace faltung::detail {

using Int64 = long long;
using UInt64 = unsigned long long;

/// In two's complement, with the lowest limb first.
template <int count>
struct LongInteger {
  static constexpr int size = count;
  UInt64 limbs[count];

  /// The number whose lowest limb is `low`, and whose other bits are all `negative`.
  FALTUNG_INLINE static LongInteger of(UInt64 low, bool negative) {
    LongInteger number;
    for (int n = 0; n < count; ++n) number.limbs[n] = n == 0 ? low : negative ? ~UInt64{0} : 0;
    return number;
  }

  FALTUNG_INLINE bool is_negative() const { return limbs[count - 1] >> 63 != 0; }

  /// Limb n, of any number of them.
  FALTUNG_INLINE UInt64 limb(int n) const { return n < count ? limbs[n] : is_negative() ? ~UInt64{0} : 0; }

  /// Whether the limbs above the lowest hold nothing but the sign.
  FALTUNG_INLINE bool has_one_limb() const {
    UInt64 others = 0;
    for (int n = 1; n < count; ++n) others |= limbs[n] ^ limb(count);
    return others == 0;
  }

  FALTUNG_INLINE friend bool operator==(const LongInteger& a, const LongInteger& b) {
    UInt64 difference = 0;
    for (int n = 0; n < count; ++n) difference |= a.limbs[n] ^ b.limbs[n];
    return difference == 0;
  }

  FALTUNG_INLINE friend LongInteger operator+(LongInteger a, const LongInteger& b) {
    UInt64 carry = 0;
    for (int n = 0; n < count; ++n) {
      const UInt64 sum = a.limbs[n] + b.limbs[n];
      a.limbs[n] = sum + carry;
      carry = sum < b.limbs[n] || a.limbs[n] < sum ? 1 : 0;
    }
    return a;
  }

  FALTUNG_INLINE friend LongInteger operator-(LongInteger a) {
    for (UInt64& limb : a.limbs) limb = ~limb;
    return a + of(1, false);
  }
};

using Int128 = LongInteger<2>;
/// It holds any sum: a sample and alpha take 64 bits each, and each of 8 factors 64 and those of its number of taps.
using Int1024 = LongInteger<16>;

template <class T>
inline constexpr bool is_long = false;
template <int count>
inline constexpr bool is_long<LongInteger<count>> = true;

/// The upper half of a product.
FALTUNG_INLINE UInt64 multiply_high(UInt64 a, UInt64 b) {
  constexpr UInt64 half = 0xffffffffU;
  const UInt64 middle = (a >> 32) * (b & half) + ((a & half) * (b & half) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (((a & half) * (b >> 32) + (middle & half)) >> 32);
}

/// w * x + sum, which must fit.
template <int few, int count>
FALTUNG_INLINE LongInteger<count> add_product(const LongInteger<few>& w, const LongInteger<count>& x,
                                              LongInteger<count> sum) {
  const bool flips = few < count && w.is_negative();
  const LongInteger<few> factor = flips ? -w : w;
  const LongInteger<count> other = flips ? -x : x;
  for (int i = 0; i < few; ++i) {
    if (count > 2 && factor.limbs[i] == 0) continue;
    UInt64 carry = 0;
    for (int j = 0; i + j < count; ++j) {
      const UInt64 low = factor.limbs[i] * other.limbs[j] + carry;
      sum.limbs[i + j] += low;
      carry = multiply_high(factor.limbs[i], other.limbs[j]) + (low < carry ? 1 : 0) + (sum.limbs[i + j] < low ? 1 : 0);
    }
  }
  return sum;
}

/// The nearest float or double.
template <class Real, int count>
FALTUNG_INLINE Real nearest(const LongInteger<count>& number) {
  const LongInteger<count> size = number.is_negative() ? -number : number;
  UInt64 high = 0;
  UInt64 low = 0;
  Real scale = number.is_negative() ? -1 : 1;
  // The two highest limbs, whose last bit tells whether any lower one is set, round as the whole does.
  for (int n = count - 1; n >= 0; --n) {
    if (high == 0) {
      high = low;
      low = size.limbs[n];
    } else {
      low |= size.limbs[n] != 0 ? 1 : 0;
      scale *= Real{0x1p64};
    }
  }
  for (; high != 0; high >>= 4, scale *= 16) low = high << 60 | low >> 4 | ((low & 15) != 0 ? 1 : 0);
  return static_cast<Real>(low) * scale;
}

}  // namespace faltung::detail
