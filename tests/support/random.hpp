// Seeded random values, layouts and cases.
#pragma once

#include <cstdint>

#include "support/case.hpp"
#include "support/dice.hpp"

namespace faltung::test {

class Random : public Dice {
 public:
  using Dice::Dice;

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
