// How functors reach a method that cannot fuse them: through copies in workspace.
#pragma once

#include <faltung/core/staging.hpp>

namespace faltung::detail {

/// With `input`, the samples that the outputs read are first copied to workspace. With `output`, the sums go there, and
/// are then copied out. Either way it serves any overlap.
Stages as_one_block(const Step& whole, const Sizes& sizes, bool input, bool output);

/// The same for one block of outputs after the other, each within `limit` bytes. It serves no overlap. Gives nothing if
/// the blocks would have to be much smaller than the filter.
std::optional<Stages> in_blocks(const Step& whole, const Sizes& sizes, bool input, bool output, Index limit);

}  // namespace faltung::detail
