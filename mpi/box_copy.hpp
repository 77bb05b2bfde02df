// One strided copy, as the host and the GPU both read it.
#pragma once

#include <faltung/detail/model/basics.hpp>

namespace faltung::detail::distributed {

/// The plan's memory, and the arrays of a step.
inline constexpr int most_addresses = 65;

/// Offsets and strides are in bytes.
struct BoxCopy {
  int from_array = 0;  ///< the place of an address
  int to_array = 0;
  int element_bytes = 0;
  int rank = 0;  ///< at least 2
  Index elements = 0;
  Index from = 0;
  Index to = 0;
  Index extents[max_rank] = {};
  Index from_strides[max_rank] = {};
  Index to_strides[max_rank] = {};

  /// Adds the offsets of element `n` of the first `axes` axes.
  FALTUNG_INLINE void locate(Index n, int axes, Index& source, Index& target) const {
    FALTUNG_NO_UNROLL
    for (int a = axes - 1; a >= 0; --a) {
      const Index rest = a == 0 ? 0 : n / extents[a];
      source += (n - rest * extents[a]) * from_strides[a];
      target += (n - rest * extents[a]) * to_strides[a];
      n = rest;
    }
  }
};

/// A list of copies, with the arrays of one execution.
struct CopyJob {
  const BoxCopy* boxes = nullptr;
  int count = 0;
  char* addresses[most_addresses] = {};
};

}  // namespace faltung::detail::distributed
