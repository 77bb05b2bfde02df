// The choice of a tile on the host. It may have any extents: zeros make its line up to a power of two.
#pragma once

#include "kernels/fft/ways.hpp"

namespace faltung::detail::fft {

/// A thread keeps its arrays up to this size beside the tiles of the direct kernels. Larger ones are workspace.
inline constexpr Index most_scratch_bytes = 3 << 20;

struct HostShape {
  Shape shape;
  Index line = 0;  ///< the points that are transformed
  double cost = unbounded_cost;
};

/// What one thread works in: two lines, and the memory of a HostGuard.
Index bench_bytes(const Problem& problem, Index line);

HostShape best_host_shape(const Problem& problem, const Budget& budget);

}  // namespace faltung::detail::fft
