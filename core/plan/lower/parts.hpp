// A filter that is too long for one chain, a part at a time.
#pragma once

#include "core/plan/lower/staging.hpp"

namespace faltung::detail {

/// A Step on arrays as a launch for each part of its chains, which any engine's tiles can take. The total builds up in
/// the workspace from `offset` on, unless the output can hold it. The bits are those of the general kernel. Gives
/// nothing if the filter is not one box, or if nothing fits below `limit`.
std::optional<Stages> in_parts(const Step& whole, const Sizes& sizes, Index offset, Index limit);

}  // namespace faltung::detail
