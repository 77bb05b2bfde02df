// What distributed plans of all kinds have in common.
#pragma once

#include <faltung/detail/distributed.hpp>

#include "mpi/process_grid.hpp"

namespace faltung::detail::distributed {

/// Making one and running one both start with the ranks settling their errors, where `abandon` can stand in.
class State {
 public:
  State(const Executor& executor, MPI_Comm communicator);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  virtual ~State() = default;

  /// Each kind has one of these, and the others throw on all ranks.
  virtual void run(const Executor& executor, const Arrays& arrays);
  virtual void run_step(const Executor& executor, const step::Arguments& arguments);
  virtual void run_loop(const Executor& executor, std::span<const step::Argument> inputs, std::optional<Index> steps);

  /// Throws on all ranks if the executor or `check` fails on any. Nothing has been sent or written then.
  template <class Check>
  void start(const Executor& executor, const Check& check) const {
    require_mpi();
    grid.together([&] {
      check_executor(executor);
      check();
    });
  }

  const ProcessGrid grid;
  std::vector<Halo> halos;  ///< of the inputs
  Index depth = 1;
  std::string description;

  static void require_mpi();

 private:
  void check_executor(const Executor& executor) const;

  Device device_;
};

}  // namespace faltung::detail::distributed
