// The taps of a star or a sparse filter, for the listed walk.
#pragma once

#include <optional>
#include <vector>

#include "kernels/gpu/choose/hints.hpp"
#include "kernels/gpu/choose/mapping.hpp"

namespace faltung::detail::gpu {

struct ListedTap {
  int z;
  int middle;  ///< counts the combinations of the middle axes' taps, in the order of the sum
  int y;
  int x;
  int packed;  ///< the index of its weight among the packed ones
};

/// Neighbours in a list that lie close together in one row, and share the samples that are read for them.
struct ListedRun {
  std::size_t end;  ///< among the taps
  int first;        ///< along x
  int length;
};

struct Listing {
  /// In the order of the walk. If the weights are a parameter, they are gathered in this order too.
  std::vector<ListedTap> taps;
  std::vector<ListedRun> runs;
  int mean_reach = 0;  ///< of a run, in samples
};

/// Gives nothing if the host does not know the taps, or if a walk over their box is the better one.
std::optional<Listing> list_taps(const Problem& problem, const Hints& hints, const Mapping& mapping);

}  // namespace faltung::detail::gpu
