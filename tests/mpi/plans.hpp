// Calls the public interface, so that the other files need no Kokkos.
#pragma once

#include <functional>

#include <faltung/detail/distributed.hpp>
#include <faltung/evaluate.hpp>

#include "step/drawn.hpp"
#include "support/run.hpp"

namespace faltung::test {

struct DistributedPlan {
  std::function<void(StreamRef, const View&, const View&)> run;
  std::string description;
  Halo halo;
};

DistributedPlan plan_on(MPI_Comm grid, StreamRef stream, const Staged& staged, const View& output,
                        mpi::Transport transport = mpi::Transport::through_host);

Indices block_extents(MPI_Comm grid, const Staged& staged);

using Arguments = std::vector<StepArgument>;

struct DistributedStep {
  std::function<void(StreamRef, const Arguments&, const Arguments&)> run;
  std::string description;
  Halo halo;
};

DistributedStep step_on(MPI_Comm grid, StreamRef stream, const Target::Step& function, const Arguments& inputs,
                        const Arguments& outputs, const Options& options = {});

struct DistributedLoop {
  std::function<void(StreamRef, const Arguments&, std::optional<Index>)> run;
  std::string description;
  Index depth;
};

DistributedLoop loop_on(MPI_Comm grid, StreamRef stream, const Target::Step& function, const Arguments& inputs,
                        std::optional<Index> steps, const Options& options = {});

/// That of an ordinary plan.
Halo halo_of(const Staged& staged);

void run_empty_plan();

/// Filters a ring, of which this rank holds `values`, by the taps 1, 2 and 4 on the host's execution space. A sink adds
/// `1000 * i + sum` to element i of the result, which starts at 0.
std::vector<double> through_sink(MPI_Comm grid, const std::vector<double>& values);

/// Runs a plan with walls that sums three ones, with a sink if this rank `fails`, and then again without. Returns the
/// first run's error, and an output of the second.
std::pair<std::string, double> with_a_late_failure(MPI_Comm grid, bool fails);

}  // namespace faltung::test
