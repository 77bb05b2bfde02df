// What the GPU's reduction kernel and its launcher agree on.
#pragma once

#include <faltung/detail/model/reduction.hpp>

namespace faltung::detail::reduction {

inline constexpr int block_threads = 1024;

/// A pack is this many bytes of consecutive elements of a row, which is what one load can bring.
inline constexpr int pack_bytes = 16;

/// The packs that a thread has in flight on a contiguous array.
inline constexpr int packs_in_flight = 4;

struct Arguments {
  Job job;
  void* partials = nullptr;  ///< a Value for each block
  unsigned* semaphore = nullptr;
  bool aligned = false;  ///< every whole pack is contiguous and starts on a multiple of its size

  /// Packs are numbered by digits, one for each axis, whose bases are the packs of a row and then the extents. `step`
  /// is the number of the grid's threads in those digits.
  Index packs = 0;
  Index bases[max_rank] = {};
  Index step[max_rank] = {};
};

}  // namespace faltung::detail::reduction
