// How the blocks of a Design share z, and the order in which they start. None of this needs a device.
#pragma once

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// The planes of outputs in one phase of z.
inline Index planes_of(const Design& design) {
  return ceil_div(design.mapping.z.output_extent, phases_of(design.mapping.z));
}

/// Whether the blocks make a grid that every vendor takes: of 2^32 threads, less some for filling up the last tier.
inline bool fits_a_grid(double tiles, Index planes, int chunk, int threads) {
  return tiles * static_cast<double>(ceil_div<Index>(planes, chunk)) * threads < 4e9;
}
inline bool fits_a_grid(const Design& design) {
  return fits_a_grid(design.blocks_a_chunk(), planes_of(design), design.choice.chunk, design.spec.threads());
}

struct Schedule {
  int chunk = 1;
  Order order;
  unsigned blocks = 1;  ///< a few have no outputs, if the last tier is short
};

Schedule schedule_of(const Design& design, int multiprocessors, int resident);

}  // namespace faltung::detail::gpu
