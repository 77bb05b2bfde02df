// The generated kernel for a Problem that suits no tile: one with short axes, taps that lie far apart, a large stride,
// weights that change from lane to lane, or arrays whose layouts differ.
//
// A thread sums a *run* of outputs along one axis, and *gathers* their samples through the L1 cache. Extents, strides
// and boundaries are constants of the code. A block does a box of outputs, and its lanes follow the input. Where they
// would then store far apart, the sums pass through shared memory.
#pragma once

#include <optional>
#include <string>

#include <faltung/runtime/compiler.hpp>

#include "kernels/gpu/choose/hints.hpp"
#include "kernels/gpu/compile/text.hpp"

namespace faltung::detail::gpu {

struct GatherBlocking {
  int axis = 0;  ///< of a thread's run
  int run = 1;
  int threads[max_rank] = {1, 1, 1, 1, 1, 1, 1, 1};
  int parts = 1;             ///< of a chain that is cut, which as many threads sum side by side
  bool interleaves = false;  ///< the runs of neighbouring threads, whose outputs then alternate

  int tile(int a) const { return threads[a] * (a == axis ? run : 1); }
  /// From one output of a run to the next.
  int spacing() const { return interleaves ? threads[axis] : 1; }
  /// From the first output of a thread to that of its neighbour.
  int pitch(int a) const { return a == axis && !interleaves ? run : 1; }
  /// The indices from a thread's first output to its last.
  int reach(int a) const { return a == axis ? (run - 1) * spacing() + 1 : 1; }
};

/// What the sums of one thread take.
struct GatherEffort {
  double instructions = 0;
  double samples = 0;  ///< that it loads
  double weights = 0;
  double waits = 0;  ///< the turns of its loops, each of which waits for its loads
};

/// The statements that leave a thread's sums in `sums`, for the run from the indices `i0`, `i1` and so on. Along the
/// axes that are `inside`, no sample is beyond a side. Of a chain that is cut, they sum only the one `part`.
std::pair<std::string, GatherEffort> write_sums(const Problem& problem, const Hints& hints,
                                                const GatherBlocking& blocking, const bool (&inside)[max_rank]);

struct GatherCode {
  /// In faltung::detail::gpu. It defines `gather(arguments)`.
  std::string text;
  Index blocks = 1;
  int threads = 0;
  int shared_bytes = 0;
  GatherEffort effort;
  Index rounds = 1;  ///< in which a block sums the parts of a chain
  Index parts_bytes = 0;

  /// The blocks that should share those rounds.
  Index spread(int multiprocessors) const { return lesser(rounds, greater<Index>(4 * multiprocessors / blocks, 1)); }
};

GatherCode write_gather(const Problem& problem, const Hints& hints, const GatherBlocking& blocking);

/// It has the kernel `faltung_gather`.
Source source_of(const GatherCode& code);

struct RatedGather {
  GatherBlocking blocking;
  double microseconds;  ///< on an H100
};

/// The fastest first. There are none for a Problem that only the general kernel takes.
std::vector<RatedGather> gathers_for(const Problem& problem, const Hints& hints, int multiprocessors);

}  // namespace faltung::detail::gpu
