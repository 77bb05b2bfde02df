// One axis as one rank sees it. All indices are those of the whole array; across a wrap they run on beyond its ends.
#pragma once

#include "mpi/partition.hpp"

namespace faltung::detail::distributed {

/// The next block along an axis that is not empty.
struct Neighbour {
  int coordinate = 0;
  Range sent;      ///< empty if there is no neighbour, or it needs nothing
  Range received;  ///< the same
};

class Split {
 public:
  /// `whole` is the axis of the whole array. Throws if this block is too thin.
  Split(const Partition& partition, const Axis& whole, int coordinate, int ranks, Range window);

  /// The samples that these outputs read, directly or through a fold.
  Range samples_for(Range wanted) const;

  /// The axis of a Problem that makes the `wanted` outputs from the `held` samples. It has no strides.
  Axis axis_for(Range wanted, Range held) const;

  Range samples;   ///< of this block
  Range outputs;   ///< of this block
  Range written;   ///< those of them in the window
  Range interior;  ///< those of them that need no halo
  Neighbour low;
  Neighbour high;

 private:
  void meet_neighbours(const Partition& partition, int coordinate, int ranks);
  void find_interior();

  /// Whether this block has all the samples, so that the boundaries are its own.
  bool is_alone() const { return length(samples) == whole_.input_extent; }
  bool wraps_to_neighbour() const { return whole_.low == Boundary::wrap && !is_alone(); }

  Axis whole_;
};

}  // namespace faltung::detail::distributed
