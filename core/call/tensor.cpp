#include <faltung/tensor.hpp>

#include <algorithm>

#include "core/call/messages.hpp"

namespace faltung::detail {

void throw_list_too_long() { reject("a list has more than ", max_rank, " entries, which is the highest rank"); }

bool TensorView::empty() const { return std::find(extents.begin(), extents.end(), 0) != extents.end(); }

void TensorView::shape(const Indices& given_extents, const Indices* given_strides, const char* name) {
  extents = given_extents;
  strides = given_strides ? *given_strides : given_extents;
  if (strides.size() != extents.size()) {
    reject(name, ": ", extents, " needs ", extents.size(), " strides, but ", strides, " were given");
  }
  Index count = 1;
  Index bytes = 0;
  for (int a = rank() - 1; a >= 0; --a) {
    if (extents[a] < 0) reject(name, ": axis ", Ordinal{a}, " has the negative extent ", extents[a]);
    if (!given_strides) strides[a] = count;
    Index reach = 0;
    if (__builtin_mul_overflow(count, greater<Index>(extents[a], 1), &count) ||
        __builtin_mul_overflow(greater<Index>(extents[a] - 1, 0), strides[a], &reach) ||
        __builtin_mul_overflow(reach, reach < 0 ? -element_bytes : element_bytes, &reach) ||
        __builtin_add_overflow(bytes, reach, &bytes)) {
      reject(name, ": the extents ", extents, " and their strides do not fit in 64-bit offsets");
    }
    // The engines multiply a stride by the size of a tile, even on an axis of one element.
    const Index longest_stride = (Index{1} << 48) / element_bytes;
    if (given_strides && (strides[a] > longest_stride || strides[a] < -longest_stride)) {
      reject(name, ": axis ", Ordinal{a}, " has stride ", strides[a], ", which is more than 2^48 bytes");
    }
  }
}

void TensorView::locate() {
  const PointerInfo info = pointer_info(data);
  space = info.space;
  device = info.device;
}

void TensorView::place_in(const Bytes& bytes) {
  space = bytes.space;
  device = bytes.device;
  storage = bytes.storage;
  if (empty()) return;
  const Bounds bounds = bounds_of(*this);
  const Index needed = bounds.highest - bounds.lowest + 1;
  const Index held = static_cast<Index>(bytes.size) / element_bytes;
  if (needed > held) {
    reject("tensor: the extents ", extents, " with strides ", strides, " need ", needed,
           " elements, but the Buffer has ", held);
  }
  data = static_cast<std::byte*>(bytes.data) - bounds.lowest * element_bytes;
}

Bounds bounds_of(const TensorView& view) {
  Bounds bounds;
  for (int a = 0; a < view.rank(); ++a) {
    const Index reach = (view.extents[a] - 1) * view.strides[a];
    (reach < 0 ? bounds.lowest : bounds.highest) += reach;
  }
  return bounds;
}

}  // namespace faltung::detail
