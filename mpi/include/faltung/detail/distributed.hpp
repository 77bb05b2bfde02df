// A distributed call with its types erased: the line between the user's file and the compiled component.
#pragma once

#include <mpi.h>

#include <exception>
#include <memory>
#include <string>

#include <faltung/detail/step.hpp>
#include <faltung/halo.hpp>

namespace faltung::mpi {

/// How halos in a GPU's memory reach MPI. It makes no difference on the host.
enum class Transport {
  through_host,  ///< they are copied through pinned host memory, which works with any MPI
  gpu_aware,     ///< MPI is given device addresses, unless it says that it cannot take them
};

}  // namespace faltung::mpi

namespace faltung::detail::distributed {

/// What a distributed plan of any kind holds.
class State;
FALTUNG_API std::shared_ptr<State> make_state(const Executor& executor, MPI_Comm grid, const Call& call,
                                              mpi::Transport transport);
FALTUNG_API std::shared_ptr<State> make_step(const Executor& executor, MPI_Comm grid, const step::Function& function,
                                             const step::Arguments& arguments, const Options& options,
                                             mpi::Transport transport);
FALTUNG_API std::shared_ptr<State> make_loop(const Executor& executor, MPI_Comm grid, const step::Function& function,
                                             std::span<const step::Argument> inputs, std::optional<Index> steps,
                                             const Options& options, mpi::Transport transport);

/// These throw for a null `plan`, and for one of another kind.
FALTUNG_API void run(State* plan, const Executor& executor, const Arrays& arrays);
FALTUNG_API void run_step(State* plan, const Executor& executor, const step::Arguments& arguments);
FALTUNG_API void run_loop(State* plan, const Executor& executor, std::span<const step::Argument> inputs,
                          std::optional<Index> steps);
FALTUNG_API Halo halo(const State* plan, std::optional<Index> input = {});
FALTUNG_API Index depth(const State* plan);
FALTUNG_API std::string describe(const State* plan);

/// For a binding whose rank has an `error` before it can make or run a plan, or ask for extents. It takes the place of
/// that call, which then throws on the other ranks too.
[[noreturn]] FALTUNG_API void abandon(MPI_Comm grid, const std::exception_ptr& error);
[[noreturn]] FALTUNG_API void abandon(const State* plan, const std::exception_ptr& error);

/// Returns what `read` does, and abandons a call on these `ranks` if that throws.
template <class Ranks, class Read>
auto for_all(Ranks ranks, const Read& read) try {
  return read();
} catch (const std::exception&) {
  abandon(ranks, std::current_exception());
}

/// The communicator that Fortran and mpi4py know by a number. It is null unless MPI is running.
FALTUNG_API MPI_Comm communicator_of(MPI_Fint handle) noexcept;

FALTUNG_API Indices output_extents(Operation operation, MPI_Comm grid, const TensorView& input,
                                   const FilterView& filter, const Options& options);

}  // namespace faltung::detail::distributed
