// Sums on the host.
#pragma once

#include <optional>
#include <string>

#include <faltung/detail/model/problem.hpp>
#include <faltung/detail/model/threads.hpp>

#include "kernels/host/gather/gathering.hpp"
#include "kernels/host/instruction_set.hpp"
#include "kernels/host/strips/strips.hpp"
#include "kernels/host/tiles/tiling.hpp"
#include "kernels/model/compilation.hpp"

namespace faltung::detail::host {

/// Which kernels may do a Problem. The general one takes what they do not.
enum class Kernels {
  fastest,
  tiles,
  gathering,         ///< for tests, which must reach it with any Problem
  between_functors,  ///< any that do not gather, for a part of larger arrays
};

/// The way to sum one Problem.
class Sums {
 public:
  /// `summed` is `problem` as `as_summed` gives it. Without its `weights`, a sparse filter can only be tiled.
  Sums(const Problem& summed, const Problem& problem, const void* weights, const InstructionSet& set, int threads,
       Kernels kernels = Kernels::fastest, Compilation compilation = Compilation::never);
  Sums(const Sums&) = delete;
  Sums& operator=(const Sums&) = delete;
  ~Sums() = default;

  /// Sums of one task that do not gather can be given their scratch `memory`, of `task_bytes()`.
  void run(const Problem& problem, const Operands& operands, const Threads& threads, Byte* memory = nullptr) const;
  Index task_bytes() const { return strips_ ? strips_->task_bytes() : bytes_; }

  const Problem& summed() const { return summed_; }
  const Tiling& tiling() const { return tiling_; }

  bool knows_walls() const { return strips_ || bytes_ > 0; }

  std::string name() const;
  std::string describe_tile() const;

 private:
  Problem summed_;
  Tiling tiling_;
  Index bytes_ = 0;  ///< of a task of the tiles
  double cycles_;    ///< an estimate, which is unbounded for the general kernel
  std::optional<Gathering> gathering_;
  std::shared_ptr<const Strips> strips_;
};

/// The Problem as the vectors sum it. Integers get the narrowest sums in which every partial one is exact: vectors
/// multiply floats many times faster than 64-bit integers, and longer ones not at all. Where the input's type proves
/// too little, it reads the samples once to find their range, or without an input expects them to fit in 64 bits.
Problem as_summed(const Problem& problem, const Operands& operands, const Threads& threads);

/// Sums any Problem of the standard types at once, with no plan.
void run(const Problem& problem, const Operands& operands, const Threads& threads,
         const InstructionSet& set = instruction_set(), Kernels kernels = Kernels::fastest);

/// Sums as accurately as `run` but in vectors: in parts, or else with long float chains in double, whose bits are not
/// the defined ones.
void run_uncut(const Problem& problem, const Operands& operands, const Threads& threads);

/// Sums each output tap by tap, always with FMA. It needs no memory, so it serves any filter.
void run_general(const Problem& problem, const Operands& operands, const Threads& threads);

void weigh(const Problem& problem, const Operands& operands, const Threads& threads);

/// The Chores: those of a Border, and the gradients.
void cross_border(const Problem& problem, const Operands& operands, const Threads& threads);
void sum_gradient(const Problem& problem, const Operands& operands, const Threads& threads);

/// The function for Storing::accumulate_wide.
auto wide_accumulator(const Problem& problem, bool with_fma) -> decltype(Storing::accumulate_wide);

}  // namespace faltung::detail::host
