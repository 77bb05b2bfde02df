// Corrects the estimate of a tile's registers by what the compiler made of it.
#pragma once

#include <cstddef>
#include <functional>

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// Compiles a Design, and gives the local memory that each thread of its kernel has.
using LocalBytes = std::function<std::size_t(const Design&)>;

/// `design_kernel`, repeated with registers to spare while the kernel spills. If no attempt is free of spills, it gives
/// the one with the fewest.
std::optional<Design> design_without_spills(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                            const LocalBytes& local_bytes);

}  // namespace faltung::detail::gpu
