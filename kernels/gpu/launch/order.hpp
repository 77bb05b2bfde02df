// How the blocks of a Design share z, and the order in which they start. None of this needs a device.
#pragma once

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// How z is cut among the blocks of a Design that streams.
struct Chunks {
  int length;
  double cost;  ///< about the planes that the busiest multiprocessor works through
};

/// `multiprocessors` each hold `resident` blocks at once; the chunks are cut to fill them evenly.
Chunks best_chunks(const Design& design, int multiprocessors, int resident);

/// Whether its blocks make a grid that every vendor takes.
bool fits_a_grid(const Design& design);

struct Schedule {
  int chunk = 1;
  Order order;
  unsigned blocks = 1;  ///< a few have no outputs, if the last tier is short
};

Schedule schedule_of(const Design& design, int multiprocessors, int resident);

}  // namespace faltung::detail::gpu
