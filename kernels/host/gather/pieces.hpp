// Folds a run of indices along an axis in as few steps as it has turns.
#pragma once

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail::host {

/// How many of the `most` indices from `first` on fold as that one does. Their axis must not repeat.
inline Index count_alike(const Axis& axis, Index first, Index most) {
  const Folded<Index> at = axis.fold(first);
  Index count = 1;
  while (count < most) {
    const Index middle = (count + most + 1) / 2;
    const Index last = first + (middle - 1) * axis.step;
    const Folded<Index> other = axis.fold(last);
    // Those before the axis may fold onto its far end, which comes again after other samples.
    const bool is_alike = other.index == at.index && other.sign == at.sign && (first >= 0 || last <= 0);
    is_alike ? count = middle : most = middle - 1;
  }
  return count;
}

/// Calls `visit(nth, length, folded, step)` for each stretch of the `count` samples that lie `axis.step` apart from
/// `first` on. Those of a stretch have one sign, and lie `step` apart once they are folded.
template <class Visit>
void for_each_stretch(const Axis& axis, Index first, Index count, const Visit& visit) {
  const bool repeats = axis.low == Boundary::wrap || (turns_back(axis.low) && turns_back(axis.high));
  for (Index n = 0, length = 1; n < count; n += length) {
    const Index i = first + n * axis.step;
    const Folded<Index> at = axis.fold(i);
    const Folded<Index> next = n + 1 < count ? axis.fold(i + axis.step) : Folded<Index>{0, 2};
    const Index step = next.index - at.index;
    length = 1;
    if (next.sign == at.sign && step == 0 && !repeats) length = count_alike(axis, i, count - n);
    if (next.sign == at.sign && magnitude(step) == axis.step) {
      length = lesser((step > 0 ? axis.input_extent - 1 - at.index : at.index) / axis.step + 1, count - n);
      if (axis.fold(i + (length - 1) * axis.step).sign != at.sign) --length;  // a mirror's own sample
    }
    visit(n, length, at, step);
  }
}

}  // namespace faltung::detail::host
