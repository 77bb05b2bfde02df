// The type of a call's sums, where the one that its operands ask for would not keep them right.
#pragma once

#include <faltung/core/canonical.hpp>

namespace faltung::detail {

/// Widens the sums as far as any weights of the filter's types and shape may need. The Problem has its axes.
void widen_sums(Canonical& canonical, const Call& call);

/// The type of sums that suits the values of the packed `weights`: narrower integers, or double where `renormalize`
/// may have to divide by weights whose products underflow in float.
ElementType sums_for_values(const Canonical& canonical, const void* weights);

/// Makes a call sum in `type`, and pack its weights to suit.
void set_sum_type(Canonical& canonical, ElementType type);

}  // namespace faltung::detail
