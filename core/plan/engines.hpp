// Which engines a call may use.
#pragma once

#include <string>

#include <faltung/detail/call.hpp>

#include "kernels/model/engine.hpp"

namespace faltung::detail {

struct Engines {
  const ComputeEngine* on_arrays = nullptr;
  const ComputeEngine* with_functors = nullptr;  ///< null in a build without Kokkos
  const ComputeEngine* transforms = nullptr;
  const char* why_no_transforms = nullptr;
  const char* why_kokkos = nullptr;  ///< null if the call needs no Kokkos

  /// The engine of direct sums.
  const ComputeEngine& direct(const Problem& problem) const {
    return problem.has_functors ? *with_functors : *on_arrays;
  }

  /// The `engine`, `why` and `device` lines of a plan's description.
  std::string describe(const Executor& executor) const;
};

/// Throws if the engine that was asked for cannot serve.
Engines engines_for(const Executor& executor, Engine asked, bool has_functors);

/// Where a call's kernels are prepared or run.
Site site_of(const Executor& executor, const Fusion* fusion);

/// These are null in a build without Kokkos.
const ComputeEngine* portable_engine();
const ComputeEngine* host_functor_engine();

}  // namespace faltung::detail
