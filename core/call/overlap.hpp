// Whether two arrays share memory.
#pragma once

#include <faltung/detail/call.hpp>

#include "core/call/graph.hpp"

namespace faltung::detail {

/// False only if no byte belongs to both arrays. It sees through interleaving, such as the components of a vector field
/// or the blocks of columns of a matrix; for stranger patterns in one range of addresses it says true.
FALTUNG_API bool may_overlap(const TensorView& a, const TensorView& b);

/// Whether each index has the same bytes in both.
FALTUNG_API bool are_the_same(const TensorView& a, const TensorView& b);

/// `may_overlap` for the input and the outputs that `node` writes, of which it must have some. Temporaries overlap
/// nothing.
bool may_overlap(const Node& node, const Arrays& arrays);

/// How many bytes after element 0 of the input that of the output lies.
Index distance_between(const Arrays& arrays);

}  // namespace faltung::detail
