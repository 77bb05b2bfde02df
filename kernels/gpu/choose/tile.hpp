// Gives an outlined Design one tile.
#pragma once

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// The Design with the nearest Choice that its walk and its array can use, or nothing if that does not keep to the
/// device's registers, shared memory and grid, and to the bound on the code.
std::optional<Design> with_tile(Design design, const Choice& choice, const DeviceProperties& device);

/// Whether the registers and the code allow one thread's work.
bool fits_a_thread(Design design, const Choice& choice);

/// Whether the resident blocks leave the L1 cache, which shares their memory, enough for copies to pass through it.
bool leaves_cache(const Spec& spec);

}  // namespace faltung::detail::gpu
