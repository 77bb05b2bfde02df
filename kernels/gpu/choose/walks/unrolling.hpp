// How much of a walk over the taps is unrolled.
#pragma once

#include "kernels/gpu/choose/estimate.hpp"

namespace faltung::detail::gpu {

/// The multiply-adds that the instruction cache holds, so that they need no loop.
inline constexpr int most_without_loop = 1200;

/// Sets the loops of a Design that has its block. The body of one over a box of taps has at most about `unrolled`
/// multiply-adds.
void fit_unrolling(Design& design, int unrolled, Cost cost, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
