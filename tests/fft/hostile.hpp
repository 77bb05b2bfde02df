// Samples of the kinds that a transform alone gets wrong, and the bound that every output must keep all the same.
#pragma once

#include <cmath>
#include <complex>
#include <limits>

#include "support/random.hpp"

namespace faltung::test {

/// Draws the samples of an array, row by row. The seed picks the mix: noise over many decades, a slope, patches of
/// other magnitudes or of zeros, outliers, NaNs and infinities, and which signs there are.
class HostileSamples {
 public:
  HostileSamples(std::uint64_t seed, Index rows, Index width, bool doubles)
      : random_(seed),
        seed_(seed),
        width_(width),
        most_(doubles ? 280 : 30),
        noise_(random_.one_of({0.0, 0.0, 2.0, 12.0})),
        slope_(random_.one_of({0.0, 0.0, 4.0, most_}) / static_cast<double>(rows + width)),
        patches_(random_.one_of({0.0, 3.0, 8.0, most_})),
        patch_rows_(rows / random_.between(1, 5) + 1),
        patch_width_(width / random_.between(1, 5) + 1),
        zero_patches_(random_.one_of({0.0, 0.4})),
        zeros_(random_.one_of({0.0, 0.0, 0.5, 0.995})),
        negatives_(random_.one_of({0.0, 0.0, 3 / static_cast<double>(rows * width), 0.5})),
        outliers_(random_.one_of({0.0, 4 / static_cast<double>(rows * width)})),
        nans_(random_.one_of({0.0, 3 / static_cast<double>(rows * width)})),
        infinities_(random_.one_of({0.0, 0.0, 2 / static_cast<double>(rows * width)})) {}

  double next() {
    const Index row = count_ / width_;
    const Index column = count_++ % width_;
    const double sign = random_.chance(negatives_) ? -1 : 1;
    if (random_.chance(nans_)) return std::numeric_limits<double>::quiet_NaN();
    if (random_.chance(infinities_)) return sign * std::numeric_limits<double>::infinity();
    if (random_.chance(outliers_)) return sign * std::pow(10, most_ * random_.fraction());
    Random patch(seed_ + 1 + row / patch_rows_ * 8 + column / patch_width_);
    if (patch.chance(zero_patches_) || random_.chance(zeros_)) return 0;
    const double decades = patches_ * (2 * patch.fraction() - 1) - slope_ * static_cast<double>(row + column) -
                           noise_ * random_.fraction();
    return sign * (1 + random_.fraction()) * std::pow(10, std::max(decades, -most_));
  }

 private:
  Random random_;
  std::uint64_t seed_;
  Index width_;
  Index count_ = 0;
  double most_;  ///< of the decades, either way
  double noise_;
  double slope_;
  double patches_;
  Index patch_rows_;
  Index patch_width_;
  double zero_patches_;
  double zeros_;
  double negatives_;
  double outliers_;
  double nans_;
  double infinities_;
};

/// Whether an output is within `bound` of the exact sum, and is the same NaN or infinity where that is one.
inline bool keeps_bound(std::complex<long double> actual, std::complex<long double> exact, long double bound) {
  const auto keeps = [&](long double a, long double e) {
    return std::isnan(e) ? std::isnan(a) : a == e || std::abs(a - e) <= bound;
  };
  return keeps(actual.real(), exact.real()) && keeps(actual.imag(), exact.imag());
}

}  // namespace faltung::test
