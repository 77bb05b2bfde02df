// The samples that the sides of a Pass make of those that they turn back to.
#pragma once

#include "kernels/host/formula/routines.hpp"

namespace faltung::detail::host {

/// Turns some samples into those that a Reflection makes of them.
void reflect(const Reflection& reflection, Byte* samples, Index count, ElementType type, const Word* numbers);

/// A copy of the samples `begin` to `end` of a row with its pads, of which `zero` is sample 0.
struct RowCopy {
  Byte* zero;
  Index begin;
  Index end;
};

/// Makes the row at some indices, which may be beyond the sides of a Pass, from the one that those fold into.
void extend_row(const formula::Pass& pass, int x, const Coordinates& at, const RowCopy& row, ElementType type,
                const Word* numbers);

}  // namespace faltung::detail::host
