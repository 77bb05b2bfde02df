// All faces, edges and corners in one launch, since most are too small to pay for their own. A row of the grid takes a
// box, and neighbouring threads take neighbouring elements, so the compact side of each copy is coalesced.
#include <primitives.hpp>

#include "mpi/box_copy.hpp"

namespace faltung::detail::distributed {
namespace {

template <class Word>
__device__ __forceinline__ void copy_box(const CopyJob& job) {
  const BoxCopy& box = job.boxes[blockIdx.y];
  const char* const from = box.from_block ? job.block : job.memory;
  const Index threads = static_cast<Index>(gridDim.x) * blockDim.x;
  for (Index n = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x; n < box.elements; n += threads) {
    Index source = box.from;
    Index target = box.to;
    box.locate(n, box.rank, source, target);
    for (int byte = 0; byte < job.element_bytes; byte += sizeof(Word)) {
      *reinterpret_cast<Word*>(job.memory + target + byte) = *reinterpret_cast<const Word*>(from + source + byte);
    }
  }
}

}  // namespace

extern "C" __global__ void copy_boxes(CopyJob job) {
  const UInt64 alignment = reinterpret_cast<UInt64>(job.block) | static_cast<UInt64>(job.element_bytes);
  if (alignment % 8 == 0) return copy_box<UInt64>(job);
  if (alignment % 4 == 0) return copy_box<unsigned>(job);
  if (alignment % 2 == 0) return copy_box<unsigned short>(job);
  copy_box<char>(job);
}

}  // namespace faltung::detail::distributed
