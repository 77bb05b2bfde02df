// Finds the tile for the array and the device at hand.
#pragma once

#include <vector>

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// The Choices that differ from this one in one respect.
std::vector<Choice> variations(const Spec& spec, const Choice& choice);

/// The model is off by a few percent, so a step away from a measured tile must promise this share of the time.
struct Margins {
  double block = 0.005;   ///< for another shape of the block
  double thread = 0.005;  ///< for other work of a thread, or another ring of stages
};

/// Climbs to the tile that the TimeModel expects to be fastest: from a `row` of the table, which is for large and
/// aligned arrays, and from two plain tiles. Gives nothing if no tile fits the device.
std::optional<Design> fastest_tile(const Design& outline, const DeviceProperties& device,
                                   const std::optional<Choice>& row = {}, Margins margins = {});

}  // namespace faltung::detail::gpu
