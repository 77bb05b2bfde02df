// All faces, edges and corners in one launch, since most are too small to pay for their own. A row of the grid takes a
// box, and neighbouring threads take neighbouring elements, so the compact side of each copy is coalesced.
#include <primitives.hpp>

#include "mpi/box_copy.hpp"

namespace faltung::detail::distributed {
namespace {

template <class Word>
__device__ __forceinline__ void copy_box(const BoxCopy& box, const char* from, char* to) {
  const Index threads = static_cast<Index>(gridDim.x) * blockDim.x;
  for (Index n = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x; n < box.elements; n += threads) {
    Index source = box.from;
    Index target = box.to;
    box.locate(n, box.rank, source, target);
    for (int byte = 0; byte < box.element_bytes; byte += sizeof(Word)) {
      *reinterpret_cast<Word*>(to + target + byte) = *reinterpret_cast<const Word*>(from + source + byte);
    }
  }
}

}  // namespace

extern "C" __global__ void copy_boxes(CopyJob job) {
  const BoxCopy& box = job.boxes[blockIdx.y];
  const char* const from = job.addresses[box.from_array];
  char* const to = job.addresses[box.to_array];
  const UInt64 alignment =
      reinterpret_cast<UInt64>(from) | reinterpret_cast<UInt64>(to) | static_cast<UInt64>(box.element_bytes);
  if (alignment % 8 == 0) return copy_box<UInt64>(box, from, to);
  if (alignment % 4 == 0) return copy_box<unsigned>(box, from, to);
  if (alignment % 2 == 0) return copy_box<unsigned short>(box, from, to);
  copy_box<char>(box, from, to);
}

}  // namespace faltung::detail::distributed
