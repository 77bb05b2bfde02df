// How many steps of a loop share one exchange.
#pragma once

#include "mpi/distribution.hpp"

namespace faltung::detail::distributed {

/// Collective. A deeper pass shares its exchange, and may share its way through memory, but its rims compute more than
/// their own. The slowest rank decides. No step may read a reduction of the one before.
Index best_depth(const Executor& executor, const ProcessGrid& grid, const Distribution& blocks,
                 std::span<const step::Argument> inputs, std::optional<Index> steps, const Options& options);

}  // namespace faltung::detail::distributed
