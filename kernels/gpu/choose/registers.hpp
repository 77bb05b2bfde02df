// The registers that a tile is expected to take, and the blocks that those allow.
#pragma once

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// The sums, the samples that are under way, weights from shared memory, and the kernel's own state.
int registers_of(const Design& design);

/// The blocks whose registers a multiprocessor holds; 0 if a thread needs more than it can have.
int blocks_by_registers(const Design& design, const DeviceProperties& device);

/// What the compiler may give each thread of a Design that has its tile.
int granted_registers(const Spec& spec, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
