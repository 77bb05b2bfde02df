// Moves elements that are not consecutive on both sides. All distances are in bytes, and the two sides do not overlap.
#pragma once

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host {

using RowMover = void (*)(Byte* to, Index to_step, const Byte* from, Index from_step, Index count);

/// One that uses vectors, for a row that is reversed or has every second, third or fourth element. Otherwise null.
RowMover vector_mover(Index element_bytes, Index to_step, Index from_step);

/// Turns `rows` of `columns` consecutive elements into columns. Both counts are at least a `square_of` elements.
void transpose(Byte* to, Index to_pitch, const Byte* from, Index from_pitch, Index rows, Index columns,
               Index element_bytes);

constexpr Index square_of(Index element_bytes) { return 16 / element_bytes; }

}  // namespace faltung::detail::host
