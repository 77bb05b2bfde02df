// Moves elements that are not consecutive on both sides. All distances are in bytes, and the two sides do not overlap.
#pragma once

#include "kernels/host/sum_kernels.hpp"

namespace faltung::detail::host {

/// Copies `pixels` pixels from an array to a dense row, or back, without converting them.
void gather(const RowFormat& format, Byte* row, const Byte* array, Index pixels);
void scatter(const RowFormat& format, Byte* array, const Byte* row, Index pixels);

using RowMover = void (*)(Byte* to, Index to_step, const Byte* from, Index from_step, Index count);

/// One that uses vectors, for a row that is reversed or has every second, third or fourth element. Otherwise null.
RowMover vector_mover(Index element_bytes, Index to_step, Index from_step);

/// Turns `rows` of `columns` consecutive elements into columns. Both counts are at least a `square_of` elements.
void transpose(Byte* to, Index to_pitch, const Byte* from, Index from_pitch, Index rows, Index columns,
               Index element_bytes);

inline constexpr Index most_interleaved = 4;

/// The same for 2 to `most_interleaved` rows, whose columns then follow each other without gaps. What goes
/// `past_caches` is not read first, and needs a `fence_stores`.
void interleave(Byte* to, const Byte* from, Index from_pitch, Index rows, Index columns, Index element_bytes,
                bool past_caches);

/// No other fence orders the stores that went past the caches.
inline void fence_stores() {
#ifdef __x86_64__
  asm volatile("sfence" ::: "memory");
#endif
}

constexpr Index square_of(Index element_bytes) { return 16 / element_bytes; }

}  // namespace faltung::detail::host
