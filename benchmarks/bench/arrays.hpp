// Fills and samples arrays on a device without moving them across the bus.
#pragma once

#include <algorithm>
#include <vector>

#include <faltung/runtime.hpp>

#include "common/reference.hpp"

namespace bench {

/// Sets element i of `size` at `data` to block[i % block_length].
template <class T>
void fill_with(faltung::StreamRef stream, T* data, Index size, const std::vector<T>& block) {
  stream.copy_bytes(data, block.data(), std::min(size, block_length) * sizeof(T));
  repeat_block(size, [&](Index to, Index count) { stream.copy_bytes(data + to, data, count * sizeof(T)); });
  stream.synchronize();
}

/// data[offset] for each of the offsets, once the stream's work is done.
template <class T>
std::vector<T> gather(faltung::StreamRef stream, const T* data, const Shape& offsets) {
  const faltung::Buffer<T> staged(stream, offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) stream.copy_bytes(staged.data() + i, data + offsets[i], sizeof(T));
  std::vector<T> values(offsets.size());
  stream.copy(values, staged).synchronize();
  return values;
}

}  // namespace bench
