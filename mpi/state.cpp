#include "mpi/state.hpp"

#include "core/call/messages.hpp"
#include "core/step/halo.hpp"

namespace faltung::detail::distributed {

State::State(const Executor& executor, MPI_Comm communicator) : grid(communicator) {
  grid.together([&] { device_ = executor.require_stream("a distributed plan").device(); });
}

void State::require_mpi() {
  if (!mpi_is_running()) reject("plan: MPI is finalized");
}

void State::check_executor(const Executor& executor) const {
  if (!executor.stream || executor.stream->device() != device_)
    reject("plan: it was made for ", to_string(device_), ", but is run on ", executor.place());
  if (executor.stream->capturing()) fail(ErrorCode::unsupported, "plan: a graph cannot capture MPI's messages");
}

void State::run(const Executor& executor, const Arrays& /*arrays*/) {
  start(executor, [] { reject("plan: it is not that of a filter"); });
}

void State::run_step(const Executor& executor, const step::Arguments& /*arguments*/) {
  start(executor, [] { reject("plan: it is not that of a step"); });
}

void State::run_loop(const Executor& executor, std::span<const step::Argument> /*inputs*/,
                     std::optional<Index> /*steps*/) {
  start(executor, [] { reject("plan: it is not that of a loop"); });
}

void run(State* plan, const Executor& executor, const Arrays& arrays) { existing(plan).run(executor, arrays); }

void run_step(State* plan, const Executor& executor, const step::Arguments& arguments) {
  existing(plan).run_step(executor, arguments);
}

void run_loop(State* plan, const Executor& executor, std::span<const step::Argument> inputs,
              std::optional<Index> steps) {
  existing(plan).run_loop(executor, inputs, steps);
}

Halo halo(const State* plan, std::optional<Index> input) { return step::halo_among(existing(plan).halos, input); }

Index depth(const State* plan) { return existing(plan).depth; }

std::string describe(const State* plan) { return existing(plan).description; }

MPI_Comm communicator_of(MPI_Fint handle) noexcept { return mpi_is_running() ? MPI_Comm_f2c(handle) : MPI_COMM_NULL; }

void abandon(MPI_Comm grid, const std::exception_ptr& error) {
  ProcessGrid(grid).settle(error);
  std::rethrow_exception(error);
}

void abandon(const State* plan, const std::exception_ptr& error) {
  State::require_mpi();
  existing(plan).grid.settle(error);
  std::rethrow_exception(error);
}

}  // namespace faltung::detail::distributed
