// Rows whose elements are not consecutive. They move one element at a time, whatever the instruction set.
#include <cstring>

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host {
namespace {

template <int bytes>
void move_elements(Byte* to, Index to_stride, const Byte* from, Index from_stride, Index count) {
#pragma GCC unroll 4
  for (Index n = 0; n < count; ++n) std::memcpy(to + n * to_stride, from + n * from_stride, bytes);
}

auto mover(int element_bytes) {
  switch (element_bytes) {
    case 1: return move_elements<1>;
    case 2: return move_elements<2>;
    case 4: return move_elements<4>;
    case 8: return move_elements<8>;
    default: return move_elements<16>;
  }
}

}  // namespace

void gather(const RowFormat& format, Byte* row, const Byte* array, Index pixels) {
  const auto move = mover(format.element_bytes);
  for (Index c = 0; c < format.channels; ++c) {
    move(row + c * format.element_bytes, format.channels * format.element_bytes, array + c * format.channel_stride,
         format.pixel_stride, pixels);
  }
}

void scatter(const RowFormat& format, Byte* array, const Byte* row, Index pixels) {
  const auto move = mover(format.element_bytes);
  for (Index c = 0; c < format.channels; ++c) {
    move(array + c * format.channel_stride, format.pixel_stride, row + c * format.element_bytes,
         format.channels * format.element_bytes, pixels);
  }
}

}  // namespace faltung::detail::host
