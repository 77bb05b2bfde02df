// Chooses between a tile, a kernel that gathers, and several launches, by their estimated times. It compiles nothing.
#pragma once

#include "kernels/gpu/choose/design.hpp"
#include "kernels/gpu/gather/code.hpp"

namespace faltung::detail::gpu {

struct Candidates {
  Candidates(const Problem& problem, const Hints& hints, const DeviceProperties& device);

  std::optional<Design> design;
  std::vector<RatedGather> gathers;  ///< none unless they are the faster
  double microseconds;               ///< of the fastest, on an H100
};

/// With more taps, one kernel spends longer on its halos than a pass for each factor does on memory.
bool has_long_factors(const Problem& problem);

/// Whether the passes of a separable filter, the plain filters of a renormalized one, or the parts of a long one would
/// be faster than one kernel.
bool is_faster_apart(const Problem& problem, const Hints& hints, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
