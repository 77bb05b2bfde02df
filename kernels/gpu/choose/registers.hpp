// The registers that a tile is expected to take, and the blocks that those allow.
#pragma once

#include "kernels/gpu/choose/estimate.hpp"

namespace faltung::detail::gpu {

/// The sums, the samples that are under way, weights from shared memory, and the kernel's own state.
int registers_of(const Design& design, Cost cost);

/// The blocks whose registers a multiprocessor holds; 0 if a thread needs more than it can have.
int blocks_by_registers(const Design& design, Cost cost, const DeviceProperties& device);

/// What the compiler may give each thread of a finished Design.
int granted_registers(const Spec& spec, const DeviceProperties& device);

/// The most that a tile may be expected to take. The compiler can give a thread 255.
inline constexpr int most_registers = 248;

}  // namespace faltung::detail::gpu
