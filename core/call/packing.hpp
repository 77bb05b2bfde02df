// Does a Packing on the host.
#pragma once

#include <faltung/detail/call.hpp>

namespace faltung::detail {

/// `fusion` serves weights of an unusual type.
void pack_on_host(const Packing& packing, void* packed, const Fusion* fusion);

/// Whether packing would only copy the one array of weights.
bool changes_nothing(const Packing& packing);

/// The Packing that takes the weights from those that `packing` has given, in another `type`.
Packing repacking(Packing packing, const void* packed, ElementType type);

/// Copies the weights that one factor's Line has in all filters, and gives it the strides of the copy.
void compact(const Packing& packing, Packing::Line& line, Index element_bytes, void* copy);

}  // namespace faltung::detail
