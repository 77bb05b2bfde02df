// Moves boxes of samples between the caller's block, the messages and the rims.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <faltung/detail/executor.hpp>
#include <faltung/runtime/module.hpp>

#include "mpi/box_copy.hpp"
#include "mpi/partition.hpp"

namespace faltung::detail::distributed {

/// A Range for each axis, in the indices of the whole array.
using Box = List<Range>;

Index volume(const Box& box);

/// Where a box of samples lies: in the caller's block, or in the plan's memory.
struct Patch {
  Box box;
  Indices strides;   ///< in elements
  Index offset = 0;  ///< in bytes
  bool is_block = false;
};

/// Copies that do not depend on each other, and run as one piece of work.
class Copies {
 public:
  Copies(const Indices& order, int element_bytes) : order_(order), element_bytes_(element_bytes) {}

  /// Adds the copy of the samples that both patches have, if there are any.
  void add(const Patch& from, const Patch& to);

  /// Finishes the list, and loads what the executor needs to run it.
  void prepare(const Executor& executor);

  /// In order on the executor's stream. The caller declares the hazards of the two arrays.
  void run(const Executor& executor, const void* block, void* memory) const;

 private:
  Indices order_;
  int element_bytes_;
  Index largest_ = 0;  ///< the elements of the largest box
  std::shared_ptr<std::vector<BoxCopy>> boxes_ = std::make_shared<std::vector<BoxCopy>>();
  Buffer<BoxCopy> boxes_on_gpu_;
  std::optional<Kernel<CopyJob>> kernel_;
};

}  // namespace faltung::detail::distributed
