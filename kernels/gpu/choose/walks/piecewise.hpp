// Chooses the tile of a long 2-D star or separable filter that is taken in pieces.
#pragma once

#include "kernels/gpu/choose/estimate.hpp"

namespace faltung::detail::gpu {

/// Whether a Design from `outline_in_pieces` is faster than a list, or than a separable filter that streams.
bool is_faster_in_pieces(const Design& outline);

/// The finished Design with the tile that a model expects to be fastest, or nothing if none fits the device. The best
/// tile is about the largest that shared memory holds, which changes with every tap, so there is no table of them.
std::optional<Design> fastest_in_pieces(const Design& outline, Cost cost, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
