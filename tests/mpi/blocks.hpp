// Cuts a case into blocks, and runs it on all ranks.
#pragma once

#include "mpi/plans.hpp"
#include "support/random.hpp"

namespace faltung::test {

int world_rank();
int world_size();

/// The Stream target of the host or the GPU.
const TargetKind& stream_target(bool on_gpu);

/// All ranks as a Cartesian communicator, which is never periodic.
class Ranks {
 public:
  explicit Ranks(std::vector<int> ranks_along);
  ~Ranks() { MPI_Comm_free(&grid); }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  /// This rank's place in the whole array, given the extents of its block. Collective.
  detail::List<Range> box_of(const Indices& extents) const;

  MPI_Comm grid = MPI_COMM_NULL;
  std::vector<int> shape;
  std::vector<int> place;
};

/// The ranks spread at random over up to three of `axes` axes.
std::vector<int> random_shape(Random& random, int axes);

/// The extents of this rank's block. Blocks are uneven, and either empty or thicker than the filter's reach.
Indices random_block(Random& random, const Case& whole, const Ranks& ranks);

/// The same order of strides for any extents: an axis of one sample would have the stride of the next.
Layout ordered_layout(Random& random, Indices extents, const Indices& order);

/// That of the exception, or "no error".
std::string message_of(const std::function<void()>& work);

/// Gives the strides of a block with these extents.
using LayoutFor = std::function<Layout(const Indices&)>;

struct Outcome {
  std::string fault;  ///< how this rank's outputs differ from those of direct sums on one rank
  std::string description;
};

/// Runs the case in blocks on `stream`, which is the target's or the calling thread.
Outcome run_in_blocks(Target& target, StreamRef stream, const Case& whole, const Ranks& ranks, const Indices& extents,
                      const LayoutFor& layout_for, bool in_place = false);

}  // namespace faltung::test
