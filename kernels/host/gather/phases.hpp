#pragma once

#include "kernels/model/engine.hpp"

namespace faltung::detail::host {

/// See ComputeEngine::join. The phases gather the samples of a block once, and fill its outputs while they are cached.
Offer join_phases(std::span<const JoinedPhase> phases, const Conditions& conditions);

}  // namespace faltung::detail::host
