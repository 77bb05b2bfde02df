// What a Design is expected to take: registers and time.
#pragma once

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// What the system takes of shared memory for each block.
inline constexpr int reserved_shared_bytes = 1024;

/// On Hopper, the most shared memory on a multiprocessor that leaves its L1 cache room for narrow copies in flight.
inline constexpr int shared_bytes_beside_cache = 196 << 10;

/// See Design::intensity.
double intensity_of(const Design& design, TapCost cost);

/// Whether the resident blocks leave the L1 cache, which shares their memory, enough for copies to pass through it.
bool leaves_cache(const Spec& spec);

/// The sums, the samples that are under way, weights from shared memory, and the kernel's own state.
int registers_of(const Design& design, TapCost cost);

/// The blocks whose registers a multiprocessor holds; 0 if a thread needs more than it can have.
int blocks_by_registers(const Design& design, TapCost cost, const DeviceProperties& device);

/// What the compiler may give each thread of a finished Design.
int granted_registers(const Spec& spec, const DeviceProperties& device);

/// A guess at the time with this shape of block, relative to the tuned one on a large array.
double relative_time(const Design& design, const Spec& tuned, const DeviceProperties& device);

/// The logarithm of the time of a finished Design that streams on an NVIDIA GPU, but for a term that is the same for
/// all tiles of one Problem.
double log_streaming_time(const Design& design, TapCost cost, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
