// Moves boxes of samples between the caller's blocks, the messages and the rims.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <faltung/detail/executor.hpp>
#include <faltung/runtime/module.hpp>

#include "mpi/box.hpp"
#include "mpi/box_copy.hpp"

namespace faltung::detail::distributed {

/// Where a box of elements lies.
struct Patch {
  Box box;
  Indices strides;  ///< in elements
  int element_bytes = 0;
  int array = 0;     ///< 0 is the plan's memory, and the caller's blocks follow
  Index offset = 0;  ///< in bytes
};

/// Copies that do not depend on each other, and run as one piece of work.
class Copies {
 public:
  /// Adds the copy of the elements of `box` that both patches have, if there are any.
  void add(const Patch& from, const Patch& to, const Box& box);

  /// Finishes the list, and loads what the executor needs to run it.
  void prepare(const Executor& executor);

  /// In order on the executor's stream. The touches are those of the arrays, in the order of their numbers.
  void run(const Executor& executor, std::span<const Touch> arrays) const;

 private:
  Index largest_ = 0;  ///< the elements of the largest box
  std::shared_ptr<std::vector<BoxCopy>> boxes_ = std::make_shared<std::vector<BoxCopy>>();
  Buffer<BoxCopy> boxes_on_gpu_;
  std::optional<Kernel<CopyJob>> kernel_;
};

}  // namespace faltung::detail::distributed
