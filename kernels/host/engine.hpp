// The native engine of the host.
#pragma once

#include "kernels/model/engine.hpp"

namespace faltung::detail::host {

const ComputeEngine& engine();

}  // namespace faltung::detail::host
