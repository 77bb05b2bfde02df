// Where the taps of an output lie among the points of its tile.
#pragma once

#include <faltung/kernels/fft/guard.hpp>
#include <faltung/kernels/fft/tiles.hpp>

namespace faltung::detail::fft {

/// The most Widenings of a tile's 2^30 points, if each at least quadruples the taps.
inline constexpr int most_widenings = 15 + max_rank;

struct Footprint {
  unsigned pitches[max_rank] = {};  ///< from one sample to the next, in points
  int steps = 0;
  Widening widenings[most_widenings] = {};
  float transform_cost = 0;  ///< for the Ledger

  // For the strips of a GPU's direct sums.
  int axis = 0;
  unsigned phases = 1;   ///< the outputs of a strip are this many apart,
  Divisor classes;       ///< and the taps of a run this many,
  unsigned spacing = 1;  ///< which is this many points
  unsigned runs = 1;
  unsigned most_shares = 1;  ///< beyond which joining them would take longer than it saves
  Divisor taps[max_rank];
  unsigned tap_pitches[max_rank] = {};
  unsigned weight_pitches[max_rank] = {};
};

/// The Footprint in tiles whose points lie in one line, but for a `gap` after each index of the slowest axis. A
/// Widening joins up to `radix` marks, which is at least 4. A transform takes as long as `multiply_adds` do in direct
/// sums.
Footprint footprint_of(const Problem& problem, const Tiles& tiles, int radix, double multiply_adds, Index gap = 0);

}  // namespace faltung::detail::fft
