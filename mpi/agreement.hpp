// The call on the whole array, on which all ranks must agree.
#pragma once

#include <faltung/halo.hpp>

#include "core/call/canonical.hpp"
#include "mpi/partition.hpp"

namespace faltung::detail::distributed {

struct Agreement {
  Canonical canonical;  ///< with no window but an adjoint's, and with strides that only tell the order of the axes
  Halo halo;
  Box window;  ///< the outputs that are written
};

/// Collective. Validates each rank's call, and compares it with that of rank 0. Throws on all ranks, or on none.
Agreement agree(const ProcessGrid& grid, const Partition& inputs, const Partition& outputs, const Executor& executor,
                const Call& call);

}  // namespace faltung::detail::distributed
