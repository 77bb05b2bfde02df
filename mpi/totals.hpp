// A reduction over all ranks.
#pragma once

#include <faltung/detail/executor.hpp>

#include "core/step/recording.hpp"
#include "mpi/process_grid.hpp"

namespace faltung::detail::distributed {

/// Each piece of a rank reduces its part, each rank its pieces, and then every rank those of all, in their order. So
/// all ranks get the same bits, in each run.
class Total {
 public:
  /// This rank has so many `parts`, and the `counts` tell which ranks have any.
  Total(const Executor& executor, const step::Node& reduction, Index parts, std::vector<int> counts);

  /// The output of one piece.
  TensorView part(Index n) const { return view(1 + n, 1); }

  /// Collective. The parts have been written. The output is written in order on the executor.
  void finish(const Executor& executor, const ProcessGrid& grid, const TensorView& output, Attempt& attempt);

 private:
  TensorView view(Index first, Index count) const;

  Reduction operation_;
  ElementType type_;
  Index parts_;
  std::vector<int> bytes_;  ///< that each rank gives, and where those go
  std::vector<int> offsets_;
  Index ranks_ = 0;           ///< that give any
  Buffer<std::byte> memory_;  ///< pinned: this rank's value, its parts, and the values of all
  TensorView own_;
  TensorView pieces_;
  TensorView all_;
};

}  // namespace faltung::detail::distributed
