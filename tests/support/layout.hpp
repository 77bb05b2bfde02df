// How an array lies in memory.
#pragma once

#include <faltung/options.hpp>

#include "support/array.hpp"

namespace faltung::test {

using detail::Range;
using detail::Scalar;

struct Layout {
  /// In elements. Left out, the array is row-major.
  Indices strides = {};
  /// The elements that lie before the lowest one, from an address that is aligned for anything.
  Index offset = 0;

  Indices strides_for(const Indices& extents) const;

  /// Where element 0 lies, and where the array ends, in elements from the aligned address.
  Index origin_for(const Indices& extents) const;
  Index end_for(const Indices& extents) const;
};

Layout layout_right(const Indices& extents);
Layout layout_left(const Indices& extents);

/// Every second element on the last axis of a wider array, from its element 1: odd pitches, and gaps on all axes.
Layout strided_subview(const Indices& extents);

/// The array of these extents that lies in `memory`, and the reverse.
Array gather(const Array& memory, const Layout& layout, const Indices& extents);
void scatter(const Array& array, const Layout& layout, Array& memory);

/// The part of `array` that has a Range for each axis, and the reverse.
Array crop(const Array& array, const detail::List<Range>& box);
void paste(const Array& part, const detail::List<Range>& box, Array& array);

/// Makes all indices along `axis` hold the same values, as a stride of 0 does.
void broadcast(Array& array, int axis);

/// Calls `visit(i, place, count)` for runs of `count` elements, from the i-th in row-major order, that are neighbours
/// in memory from `place`.
template <class Visit>
void for_each_run(const Layout& layout, const Indices& extents, const Visit& visit) {
  const Index size = product(extents);
  const Indices strides = layout.strides_for(extents);
  const Index origin = layout.origin_for(extents);
  if (size == 0) return;
  if (strides == layout_right(extents).strides) return visit(0, origin, size);

  const std::size_t last = extents.size() - 1;
  const Index run = strides[last] == 1 ? extents[last] : 1;
  Indices rows = extents;
  rows[last] = 1;
  Indices row = zeros_like(extents);
  for (Index i = 0; i < size; i += extents[last], advance(row, rows)) {
    Index place = origin;
    for (std::size_t a = 0; a < last; ++a) place += row[a] * strides[a];
    for (Index j = 0; j < extents[last]; j += run) visit(i + j, place + j * strides[last], run);
  }
}

}  // namespace faltung::test
