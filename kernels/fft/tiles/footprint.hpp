// Where the taps of an output lie among the points of its tile.
#pragma once

#include "kernels/fft/tiles/guard.hpp"
#include "kernels/fft/tiles/tiles.hpp"

namespace faltung::detail::fft {

/// The most Widenings of a tile's 2^30 points, if each at least quadruples the taps.
inline constexpr int most_widenings = 15 + max_rank;

inline constexpr int most_witnesses = 32;

struct Footprint {
  unsigned pitches[max_rank] = {};  ///< from one sample to the next, in points
  int steps = 0;
  Widening widenings[most_widenings] = {};
  /// The distances to a few taps: the centre, its neighbours in memory, and then some from all over. In ordinary data,
  /// they show that the footprint holds a loud sample at less cost than the Widenings.
  unsigned witnesses[most_witnesses] = {};
  Divisor taps[max_rank];
  Divisor dilations[max_rank];
  Divisor plane;             ///< the points from one index of the lead axis to the next
  unsigned plane_reach = 0;  ///< how far the taps reach within that
  unsigned tap_pitches[max_rank] = {};
  unsigned weight_pitches[max_rank] = {};
  float transform_cost = 0;  ///< for the Ledger

  // For the strips of a GPU's direct sums.
  int axis = 0;
  unsigned phases = 1;   ///< the outputs of a strip are this many apart,
  Divisor classes;       ///< and the taps of a run this many,
  unsigned spacing = 1;  ///< which is this many points
  unsigned runs = 1;
  unsigned most_shares = 1;  ///< beyond which joining them would take longer than it saves
};

/// The weight of a tap, which is found an axis at a time.
template <class Real>
struct TapWeight {
  const Problem& problem;
  const Footprint& footprint;
  const void* weights;
  Index index;  ///< at first, where the filter begins
  Complex<Real> product{1, 0};

  FALTUNG_INLINE void move(int axis, unsigned tap) {
    if (!problem.has_factors()) {
      index += tap * footprint.weight_pitches[axis];
    } else if (problem.axes[axis].filtered) {
      product = multiply(weight_at<Real>(problem, weights, index + problem.axes[axis].first_weight + tap), product);
    }
  }

  FALTUNG_INLINE Complex<Real> value() const {
    return problem.has_factors() ? product : weight_at<Real>(problem, weights, index);
  }
};

/// w * x + sum. A real weight is not taken for a complex one, whose 0 would turn an infinity into a NaN.
template <class Sum>
FALTUNG_INLINE Sum add_weighted(const Problem& problem, const Complex<RealOf<Sum>>& w, const Sum& x, const Sum& sum) {
  if constexpr (is_complex<Sum>) {
    if (holds_complex(problem.weight_type)) return multiply_add<false>(w, x, sum);
  }
  return multiply_add<false>(w.real, x, sum);
}

/// The Footprint in tiles whose points lie in one line. A Widening joins up to `radix` marks, which is at least 4. A
/// transform takes as long as `multiply_adds` do in direct sums.
Footprint footprint_of(const Problem& problem, const Tiles& tiles, int radix, double multiply_adds);

}  // namespace faltung::detail::fft
