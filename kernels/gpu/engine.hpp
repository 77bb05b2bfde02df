// The native engine of the build's GPU.
#pragma once

#include <faltung/detail/model/packing.hpp>

#include "kernels/model/engine.hpp"

namespace faltung::detail::gpu {

const ComputeEngine& engine();

/// Packs weights that are on the device, in stream order.
void pack(const StreamRef& stream, const Packing& packing, void* packed);

}  // namespace faltung::detail::gpu
