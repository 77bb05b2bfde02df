// All that the choice of a kernel is told. It is also the key under which that choice is remembered.
#pragma once

#include <vector>

#include "kernels/model/value.hpp"

namespace faltung::detail::gpu {

/// No streaming kernel takes more packed weights.
inline constexpr Index most_weights = 1 << 16;

/// What is known of a Problem's operands and numbers.
struct Hints {
  bool knows_weights = false;       ///< the host has them, so that they can be parameters
  bool stages_as_given = false;     ///< samples lie in shared memory in the input's type
  int misalignment = 0;             ///< the input's address modulo 32. Any other is served too, if more slowly
  std::vector<Index> nonzero = {};  ///< the places of such weights of a sparse filter, if they are known

  friend bool operator==(const Hints&, const Hints&) = default;
};

/// `host_weights` may be null.
Hints hints_for(const Problem& problem, const void* host_weights, int misalignment);

/// The Problem without what only a launch reads: the numbers stand for their kinds, and the indices of functors are 0.
Problem without_values(const Problem& given);

}  // namespace faltung::detail::gpu
