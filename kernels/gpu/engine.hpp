// The native engine of the build's GPU.
#pragma once

#include <faltung/detail/model/packing.hpp>

#include "kernels/model/engine.hpp"

namespace faltung::detail::gpu {

const ComputeEngine& engine();

/// Packs weights that are on the device, in stream order.
void pack(const StreamRef& stream, const Packing& packing, void* packed);

/// Sets two gates in stream order: the second opens if any of `count` packed weights is below `least` but not 0, and
/// the first otherwise.
void look_for_tiny(const StreamRef& stream, const void* weights, ElementType type, Index count, double least,
                   unsigned* gates);

}  // namespace faltung::detail::gpu
