// One transform's share of overlap-save on the host.
#pragma once

#include "kernels/fft/host/twiddles.hpp"
#include "kernels/fft/tiles/footprint.hpp"

namespace faltung::detail::fft {

/// What one thread works with.
struct Bench {
  const Problem& problem;
  const Operands& operands;
  const Tiles& tiles;
  const Footprint& footprint;
  const Twiddles& twiddles;
  void* samples;  ///< this and the next each have room for a line
  void* spare;
  void* guard;  ///< the memory of a HostGuard
};

/// Whether the direct engine can write over outputs that FFT has written.
bool can_be_overwritten(const Problem& problem);

/// Works out the spectrum of one filter, and returns its traits.
FilterTraits transform_filter(const Bench& bench, unsigned filter, void* spectrum);

/// Writes the outputs of one transform's tiles. The direct engine sums those that no transform gives. Returns how
/// many outputs that engine would have done in the time. With a null `spectrum` it only works that out, and it
/// leaves the direct sums undone if that is more than `allowance`.
float convolve_tiles(const Bench& bench, unsigned transform, const void* spectrum, const FilterTraits& traits,
                     double allowance);

}  // namespace faltung::detail::fft
