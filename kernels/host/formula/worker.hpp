// One thread's work on a Formula.
#pragma once

#include "kernels/host/formula/routines.hpp"

namespace faltung::detail::host {

/// The units are shared out in so many parts, whatever the threads, so that reductions keep their bits.
inline Index parts_of(const Routines& routines) { return lesser<Index>(routines.units, 256); }

/// Does the parts [first, end), in `routines.bytes` of scratch memory.
void do_parts(const Routines& routines, const formula::Values& values, Byte* scratch, Index first, Index end);

}  // namespace faltung::detail::host
