// A distributed call with its types erased: the line between the user's file and the compiled component.
#pragma once

#include <mpi.h>

#include <memory>
#include <string>

#include <faltung/detail/call.hpp>
#include <faltung/halo.hpp>

namespace faltung::mpi {

/// How halos in a GPU's memory reach MPI. It makes no difference on the host.
enum class Transport {
  through_host,  ///< they are copied through pinned host memory, which works with any MPI
  gpu_aware,     ///< MPI is given device addresses, unless it says that it cannot take them
};

}  // namespace faltung::mpi

namespace faltung::detail::distributed {

/// What an mpi::Plan holds.
class State;
FALTUNG_API std::shared_ptr<State> make_state(const Executor& executor, MPI_Comm grid, const Call& call,
                                              mpi::Transport transport);

/// These throw for a null `plan`.
FALTUNG_API void run(State* plan, const Executor& executor, const Arrays& arrays);
FALTUNG_API Halo halo(const State* plan);
FALTUNG_API std::string describe(const State* plan);

FALTUNG_API Indices output_extents(Operation operation, MPI_Comm grid, const TensorView& input,
                                   const FilterView& filter, const Options& options);

}  // namespace faltung::detail::distributed
