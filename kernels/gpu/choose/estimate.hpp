// What a Design is expected to take: code and time.
#pragma once

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// What the system takes of shared memory for each block.
inline constexpr int reserved_shared_bytes = 1024;

/// On Hopper, the most shared memory on a multiprocessor that leaves its L1 cache room for narrow copies in flight.
inline constexpr int shared_bytes_beside_cache = 196 << 10;

/// What one Term costs: its registers, and the instructions for one tap.
struct Cost {
  int words;
  int operations;
  bool converts;            ///< the input or the output has another type than the sums
  int spare_registers = 0;  ///< that each thread is to have beyond the estimate
};

Cost cost_of(const Problem& problem);

/// See Design::intensity.
double intensity_of(const Design& design, Cost cost);

/// Whether the resident blocks leave the L1 cache, which shares their memory, enough for copies to pass through it.
bool leaves_cache(const Spec& spec);

/// Those of a step's pass along x in a separable walk, where each thread makes that for its own rows.
int operations_along_x(const Spec& spec, Cost cost);

/// Whether a separable walk has too many rows to unroll.
bool has_many_rows(const Spec& spec, Cost cost);

/// The operations that the kernel cannot put in a loop, or as many as take as long to compile. A separable walk counts
/// all its taps along x, so that only the longest factors need loops.
int unrolled_operations(const Design& design, Cost cost);

/// A guess at the time with this shape of block, relative to the tuned one on a large array.
double relative_time(const Design& design, const Spec& tuned, const DeviceProperties& device);

/// The logarithm of the time of a finished Design that streams on an NVIDIA GPU, but for a term that is the same for
/// all tiles of one Problem.
double log_streaming_time(const Design& design, Cost cost, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
