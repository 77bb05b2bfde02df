// A separable filter, one factor at a time.
#pragma once

#include "core/plan/lower/staging.hpp"

namespace faltung::detail {

/// A separable filter as one pass for each factor, with the bits of the fused kernels. It serves any overlap. Gives
/// nothing if the passes would cost more than summing the whole outer product.
std::optional<Stages> in_passes(const Step& whole, const Sizes& sizes);

}  // namespace faltung::detail
