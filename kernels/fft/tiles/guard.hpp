// The rules that keep the rounding error of a transform from outputs that it would drown.
//
// That error goes by the largest sample of the whole tile, but an output may only be off by a small part of the largest
// sample in its own footprint. So a tile is done by *levels* of magnitude, from the top down. A sample within a few
// octaves of the largest is *loud*, and a transform is trusted for the outputs that have a loud sample in their
// footprint. The loud samples then reach no output that is still open, so they are set to 0, and the next level begins.
// A footprint of zeros gives 0, and one with a NaN gives NaN. A few samples far above the rest, the *outliers*, are
// no level: they are left out, and added to their footprints afterwards. What no transform pays for is summed directly.
#pragma once

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail::fft {

/// The 32 bits of a number that hold its sign and its exponent. Without the sign they are ordered as magnitudes are.
template <class Real>
FALTUNG_INLINE unsigned leading_bits(Real x) {
  if constexpr (is_same<Real, float>) {
    return bit_cast<unsigned>(x);
  } else {
    return static_cast<unsigned>(bit_cast<UInt64>(x) >> 32);
  }
}

/// Those of a sample's magnitude, or of that of its larger part.
template <class Sum>
FALTUNG_INLINE int leading_size(const Sum& x) {
  if constexpr (is_complex<Sum>) {
    return greater(leading_size(x.real), leading_size(x.imag));
  } else {
    return static_cast<int>(leading_bits(x) & 0x7fffffffU);
  }
}

/// The magnitudes from `floor()` up to twice `unit()`.
template <class Real>
struct Level {
  static constexpr bool is_float = is_same<Real, float>;
  static constexpr int fraction_bits = is_float ? 23 : 20;  ///< among the leading ones
  static constexpr int not_finite = is_float ? 255 : 2047;
  /// A transform is off by up to about 25 roundings of the largest sample. These many octaves below it, that is a
  /// third of the error that an output may have.
  static constexpr int octaves = is_float ? 5 : 10;

  /// Of its largest samples, as it is stored. With 0 they are subnormal or 0, and no transform is trusted.
  int exponent = 0;

  FALTUNG_INLINE static Level of(unsigned leading) {
    return {static_cast<int>((leading & 0x7fffffffU) >> fraction_bits)};
  }

  /// The level of a tile whose outliers are gone, if most of its parts have their largest sample at `bulk` or below.
  FALTUNG_INLINE static Level around(int bulk) { return {bulk == 0 ? 0 : lesser(bulk + 1, not_finite - 1)}; }
  FALTUNG_INLINE bool has_outliers_above(int bulk) const {
    return exponent > around(bulk).exponent + (is_finite() ? 1 : 0);
  }

  FALTUNG_INLINE static Real infinity() { return power(not_finite); }
  FALTUNG_INLINE static Real not_a_number() { return infinity() - infinity(); }

  FALTUNG_INLINE bool is_finite() const { return exponent < not_finite; }

  /// The least loud sample.
  FALTUNG_INLINE Real floor() const { return exponent == 0 ? infinity() : power(greater(exponent - octaves + 1, 1)); }
  /// The least sample that is above the level.
  FALTUNG_INLINE Real ceiling() const { return exponent == 0 ? 0 : power(exponent + 1); }

  /// Samples are transformed in this unit, so that nothing overflows, and the two tiles of a transform are alike.
  FALTUNG_INLINE Real unit() const { return power(unit_exponent()); }
  FALTUNG_INLINE Real per_unit() const { return power(not_finite - 1 - unit_exponent()); }

 private:
  FALTUNG_INLINE int unit_exponent() const { return lesser(greater(exponent, 1), not_finite - 2); }

  FALTUNG_INLINE static Real power(int stored) {
    if constexpr (is_float) {
      return bit_cast<float>(static_cast<unsigned>(stored) << 23);
    } else {
      return bit_cast<double>(static_cast<UInt64>(stored) << 52);
    }
  }
};

/// Whether a NaN in a footprint settles its output. A complex sample may be a NaN in one part only.
FALTUNG_INLINE bool nan_settles(const Problem& problem) {
  return !problem.renormalize && !holds_complex(problem.sum_type);
}

/// What the weights of one filter are like. It starts as zeros, and any number of threads may note weights at once.
struct alignas(16) FilterTraits {
  unsigned has_negative;
  unsigned has_huge;  ///< or one that is not finite
  unsigned has_sizeable;

  template <class Real>
  FALTUNG_INLINE void note(const Complex<Real>& weight) {
    constexpr auto huge = static_cast<Real>(is_same<Real, float> ? 0x1p50 : 0x1p900);
    constexpr auto tiny = static_cast<Real>(is_same<Real, float> ? 0x1p-80 : 0x1p-900);
    if (weight.real < 0) has_negative = 1;
    if (!(magnitude(weight.real) + magnitude(weight.imag) < huge)) has_huge = 1;
    if (size_of_number(weight) > tiny) has_sizeable = 1;
  }

  /// Whether its spectrum neither overflows nor underflows.
  FALTUNG_INLINE bool suits_transforms() const { return has_huge == 0 && has_sizeable != 0; }
};

template <class Sum>
struct Outlier {
  Sum sample;
  unsigned point;  ///< those of a second tile follow those of the first
};

/// One step in spreading marks from samples to the outputs whose footprints hold them: each point of a tile takes on
/// the marks of those `stride`, `2 * stride` and so on after it, up to `last`.
struct Widening {
  unsigned stride;
  unsigned last;
};

/// Decides which levels of a tile get a transform, such that the tile costs little more than its direct sums would.
/// It counts in outputs that are summed directly, of which a transform costs `transform`.
class Ledger {
 public:
  FALTUNG_INLINE void open(unsigned outputs) { credit_ = 0.15F * static_cast<float>(outputs); }

  FALTUNG_INLINE void book(float cost) { spent_ += cost; }
  FALTUNG_INLINE float spent() const { return spent_; }

  /// Books the look at a level, and its transform if that is worth the outputs that it would settle, or `is_all` there
  /// is.
  FALTUNG_INLINE bool affords(float transform, unsigned settled, bool is_all) {
    const float gain = static_cast<float>(settled) - (1 + look) * transform;
    const bool transforms = settled > 0 && (is_all || credit_ + gain >= 0);
    credit_ += transforms ? lesser(gain, 0.0F) : -look * transform;
    book((transforms ? 1 + look : look) * transform);
    return transforms;
  }

  /// Whether the `open` outputs should now be summed directly.
  FALTUNG_INLINE bool is_spent(float transform, unsigned open) const {
    return credit_ < 0 || static_cast<float>(open) < look * transform;
  }

 private:
  static constexpr float look = 0.25F;  ///< of a transform

  float credit_ = 0;
  float spent_ = 0;
};

}  // namespace faltung::detail::fft
