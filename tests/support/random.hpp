// Seeded random values, layouts and cases. A seed gives the same ones with every compiler.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "support/case.hpp"

namespace faltung::test {

/// SplitMix64.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  /// Both ends are included.
  Index between(Index low, Index high) { return low + static_cast<Index>(bits() % (high - low + 1)); }

  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  bool chance(double probability) { return fraction() < probability; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  /// 0 to n - 1 in any order.
  Indices permutation(Index n);

  /// Whole multiples of `unit` from `low` to `high` units, in both parts of a complex number, and from 0 in an unsigned
  /// one. Sums of a few of them are exact in any order.
  Array integers(Type type, const Indices& extents, Index low = -9, Index high = 9, double unit = 1);

  /// Values in (-1, 1) that use all of their bits.
  Array reals(Type type, const Indices& extents);

  /// Sets about `share` of the elements to `value`.
  void sprinkle(Array& array, double share, Value value);

  /// The axes in `order` from the largest stride to the smallest, with an offset and padded pitches at times.
  Layout padded_layout(const Indices& extents, const Indices& order);

  /// The same with gaps between the elements, and flipped axes.
  Layout any_layout(const Indices& extents, const Indices& order);

 private:
  std::uint64_t state_;
};

/// What kind of case to draw.
struct Mix {
  Range ranks = {1, 4};
  Range filtered = {1, 4};  ///< how many axes
  Index samples = 40'000;   ///< about the most that an input has
  Index work = 1'000'000;   ///< about the most multiply-adds
  /// The chance of what the fastest kernels refuse: a stride, a dilation, a flipped axis, gaps, unlike layouts.
  double awkward = 0.3;
  /// The chances of element types other than float and double, and of a window, a bank and `renormalize`.
  double types = 0;
  double extras = 0;
  /// Whether values use all of their bits. Otherwise every sum is exact.
  bool rounding = false;
  /// If it is not 0, the filter is a star or a separable one of up to so many taps an axis, and is summed directly.
  Index longest_factor = 0;
};

/// A valid case.
Case random_case(std::uint64_t seed, const Mix& mix);

}  // namespace faltung::test
