// The native engine of the host.
#pragma once

#include "kernels/model/engine.hpp"

namespace faltung::detail::host {

const ComputeEngine& engine();

/// Whether a separable Problem has no fast kernel, and is better run as one pass for each factor.
bool prefers_passes(const Problem& problem);

}  // namespace faltung::detail::host
