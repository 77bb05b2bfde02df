// What a Design is expected to take: registers, code and time.
#pragma once

#include <faltung/kernels/gpu/design.hpp>

namespace faltung::detail::gpu {

/// What one Term costs: its registers, and the instructions for one tap.
struct Cost {
  int words;
  int operations;
};

Cost cost_of(const Problem& problem);

/// The sums, the samples of a row of taps, and the kernel's own state.
int registers_of(const Spec& spec, Cost cost);

/// The operations that the kernel cannot put in a loop.
int unrolled_operations(const Design& design, Cost cost);

/// A guess at the time with this shape of block, relative to the tuned one on a large array.
double relative_time(const Design& design, const Spec& tuned, const DeviceProperties& device);

/// The logarithm of the time of a finished Design that streams on an NVIDIA GPU, but for a term that is the same for
/// all tiles of one Problem.
double log_streaming_time(const Design& design, Cost cost, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
