// The type of a call's sums, where the one that its operands ask for would not keep them right.
#pragma once

#include "core/call/canonical.hpp"

namespace faltung::detail {

/// Widens the sums as far as any weights of the filter's types and shape may need. The Problem has its axes.
void widen_sums(Canonical& canonical, const Call& call);

/// Suits the sums to the values of the packed `weights`: integers may be narrower, a sparse filter may have few taps,
/// and `renormalize` must not divide products that have underflowed. Returns whether it scaled the weights in place.
bool suit_sums(Canonical& canonical, void* weights);

}  // namespace faltung::detail
