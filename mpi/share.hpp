// One rank's share of the work, as geometry alone: what it sends and receives, and the pieces that it computes.
#pragma once

#include <vector>

#include "mpi/agreement.hpp"
#include "mpi/copies.hpp"
#include "mpi/split.hpp"

namespace faltung::detail::distributed {

struct Message {
  int peer = 0;
  int tag = 0;  ///< the direction in which it travels, since one peer may lie in several
  Patch patch;
  Index bytes = 0;
};

/// Some outputs, and where the samples lie that they read.
struct Region {
  Box outputs;
  Patch input;
};

/// The plan's memory holds the outgoing messages, then the incoming ones, then the rims. All are
/// compact, with the block's order of strides, which the bits of the sums follow.
class Share {
 public:
  /// Throws if this rank's block is too thin.
  Share(const ProcessGrid& grid, const Partition& partition, const Agreement& agreement, const TensorView& input);

  /// The call that computes a region into `output`, which is this rank's block.
  Canonical call_for(const Region& region, const Agreement& agreement, const TensorView& output) const;

  Patch block;
  std::vector<Message> sends;
  std::vector<Message> receives;
  Box interior;              ///< the outputs that need no halo; it may have none
  std::vector<Region> rims;  ///< the others, as at most two slabs for each axis
  Range outgoing;
  Range incoming;
  Index bytes = 0;

 private:
  Patch reserve(const Box& box);
  void add_messages(const ProcessGrid& grid, bool corners, bool sending);
  void add_rims();

  std::vector<Split> splits_;
  Indices order_;
  Index element_bytes_;
};

}  // namespace faltung::detail::distributed
