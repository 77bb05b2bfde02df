#include "support/layout.hpp"

#include <algorithm>
#include <cstring>

namespace faltung::test {
namespace {

Indices extents_of(const detail::List<Range>& box) {
  Indices extents;
  for (const Range& range : box) extents.push_back(range.end - range.begin);
  return extents;
}

Layout layout_of(const detail::List<Range>& box, const Indices& whole) {
  Layout layout = layout_right(whole);
  for (std::size_t a = 0; a < box.size(); ++a) layout.offset += box[a].begin * layout.strides[a];
  return layout;
}

}  // namespace

Indices Layout::strides_for(const Indices& extents) const {
  return strides.empty() ? layout_right(extents).strides : strides;
}

Index Layout::origin_for(const Indices& extents) const {
  if (product(extents) == 0) return offset;
  Index origin = offset;
  for (std::size_t a = 0; a < strides.size(); ++a) origin -= std::min<Index>(strides[a], 0) * (extents[a] - 1);
  return origin;
}

Index Layout::end_for(const Indices& extents) const {
  if (product(extents) == 0) return offset;
  const Indices steps = strides_for(extents);
  Index end = offset + 1;
  for (std::size_t a = 0; a < steps.size(); ++a) end += std::abs(steps[a]) * (extents[a] - 1);
  return end;
}

Layout layout_right(const Indices& extents) {
  Layout layout{extents};
  Index stride = 1;
  for (std::size_t a = extents.size(); a-- > 0; stride *= std::max<Index>(extents[a], 1)) layout.strides[a] = stride;
  return layout;
}

Layout layout_left(const Indices& extents) {
  Layout layout;
  Index stride = 1;
  for (const Index extent : extents) {
    layout.strides.push_back(stride);
    stride *= std::max<Index>(extent, 1);
  }
  return layout;
}

Layout strided_subview(const Indices& extents) {
  Layout layout{extents, 1};
  Index stride = 2;
  for (std::size_t a = extents.size(); a-- > 0; stride = (stride * extents[a] + 2) | 1) layout.strides[a] = stride;
  return layout;
}

Array gather(const Array& memory, const Layout& layout, const Indices& extents) {
  Array array(memory.type(), extents);
  const Index bytes = bytes_of(array.type());
  for_each_run(layout, extents, [&](Index i, Index place, Index count) {
    std::memcpy(array.data() + i * bytes, memory.data() + place * bytes, count * bytes);
  });
  return array;
}

void scatter(const Array& array, const Layout& layout, Array& memory) {
  const Index bytes = bytes_of(array.type());
  for_each_run(layout, array.extents(), [&](Index i, Index place, Index count) {
    std::memcpy(memory.data() + place * bytes, array.data() + i * bytes, count * bytes);
  });
}

Array crop(const Array& array, const detail::List<Range>& box) {
  return gather(array, layout_of(box, array.extents()), extents_of(box));
}

void paste(const Array& part, const detail::List<Range>& box, Array& array) {
  scatter(part, layout_of(box, array.extents()), array);
}

void broadcast(Array& array, int axis) {
  Layout layout = layout_right(array.extents());
  layout.strides[axis] = 0;
  array = gather(array, layout, array.extents());
}

}  // namespace faltung::test
