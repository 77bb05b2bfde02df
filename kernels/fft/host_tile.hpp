// One transform's share of overlap-save on the host.
#pragma once

#include <faltung/kernels/fft/fftw.hpp>
#include <faltung/kernels/fft/tiles.hpp>

namespace faltung::detail::fft {

/// What one thread works with.
struct Bench {
  const Problem& problem;
  const Operands& operands;
  const Tiles& tiles;
  const Fftw& fftw;
  void* samples;  ///< this and the next are the two arrays of `fftw`
  void* spare;
};

/// Works out the spectrum of one filter.
void transform_filter(const Bench& bench, unsigned filter, void* spectrum);

/// Writes the outputs of one transform's tiles. If a sample is too large, or a sum is not finite, the direct engine
/// does that instead.
void convolve_tiles(const Bench& bench, unsigned transform, const void* spectrum);

}  // namespace faltung::detail::fft
