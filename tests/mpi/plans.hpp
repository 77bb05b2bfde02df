// Calls the public interface, so that the other files need no Kokkos.
#pragma once

#include <functional>

#include <faltung/detail/distributed.hpp>

#include "support/run.hpp"

namespace faltung::test {

struct DistributedPlan {
  std::function<void(StreamRef, const View&, const View&)> run;
  std::string description;
  Halo halo;
};

DistributedPlan plan_on(MPI_Comm grid, StreamRef stream, const Staged& staged, const View& output,
                        mpi::Transport transport = mpi::Transport::through_host);

Indices block_extents(MPI_Comm grid, const View& input, const Filter& filter, const Options& options);

/// That of an ordinary plan.
Halo halo_of(const Staged& staged);

void run_empty_plan();

/// Filters a ring, of which this rank holds `values`, by the taps 1, 2 and 4 on the host's execution space. A sink adds
/// `1000 * i + sum` to element i of the result, which starts at 0.
std::vector<double> through_sink(MPI_Comm grid, const std::vector<double>& values);

}  // namespace faltung::test
