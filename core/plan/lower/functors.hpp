// How functors reach a method that cannot fuse them: through copies in workspace.
#pragma once

#include "core/plan/planner.hpp"

namespace faltung::detail {

/// Fills in the Steps of a Schedule such that those which sum see only arrays, which do not overlap. The copies around
/// them go a block of outputs at a time. It tries to leave the sums a third of the `wanted` bytes, then a third of the
/// limit, and then nothing, and returns false if even that does not fit.
bool stage_on_arrays(const Request& request, const Step& whole, const Sizes& sizes, Index wanted, Schedule& schedule);

/// Three times the input, or the limit if that is less.
Index default_workspace(const Request& request, const Problem& problem, const Sizes& sizes);

}  // namespace faltung::detail
