// The arrays of a step on all ranks, and the step on the whole of them, on which all ranks must agree.
#pragma once

#include "mpi/dependencies.hpp"
#include "mpi/partition.hpp"

namespace faltung::detail::distributed {

struct Distribution {
  /// Collective. Calls the function. The results of a loop, which has no outputs, go to its first inputs.
  Distribution(const Executor& executor, const ProcessGrid& grid, const step::Function& function,
               const step::Arguments& arguments, const Options& options, bool is_loop);

  std::vector<std::optional<Partition>> inputs;   ///< none for a number
  std::vector<std::optional<Partition>> outputs;  ///< none for a reduction, or a result that is not needed
  std::vector<step::Argument> whole_inputs;       ///< without memory
  step::Recorded whole;

  /// For each output: the extents that it stores or reduces, and this rank's part of those.
  std::vector<Indices> extents;
  Boxes own;

  /// The first array of the most axes.
  std::optional<Partition> leading;
};

}  // namespace faltung::detail::distributed
