// Finds a streaming kernel among those that were compiled ahead of time.
#pragma once

#include <optional>

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

struct Prebuilt {
  const char* name;
  Design design;
};

/// The kernel of a common shape if the Problem has one, or else the masked kernel, if either serves.
std::optional<Prebuilt> find_prebuilt(const Problem& problem, const Hints& hints, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
