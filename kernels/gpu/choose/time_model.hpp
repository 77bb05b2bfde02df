// The time that a tile is expected to take. Its weights come from benchmarks/tune/fit.py.
#pragma once

#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {

/// What keeps the cores of a multiprocessor busy or waiting. Arithmetic and data count in 4-byte words.
struct Work {
  double multiply_adds;
  double few_warps;      ///< those over the square of the warps that hide each other's latency
  double uneven_warps;   ///< those that three schedulers could do while they wait for the one with the most warps
  double last_wave;      ///< those that the blocks could do which the last wave lacks
  double loops;          ///< turns of the dense walk's loop over taps
  double middle_loops;   ///< the multiply-adds in a loop over middle taps
  double weights;        ///< that are read from shared memory
  double reads;          ///< of samples from there
  double slow_reads;     ///< those over the warps
  double conflicts;      ///< their further turns, where a thread's run is an even number of packs
  double split_reads;    ///< those whose turn has threads of several rows
  double row_conflicts;  ///< the further turns of those, as far as the rows start in the same banks
  double x_passes;       ///< sums of a separable filter that go through shared memory between its passes
  double rows;           ///< that are folded and loaded
  double copies;         ///< the instructions that load them
  // The rest are waits, so they are divided by the blocks that work meanwhile.
  double starts;
  double barriers;
  double issued_copies;
  double lone_copies;  ///< of a block that has no other stage to work on
};

/// What it moves.
struct Traffic {
  double arrays;         ///< each sample and output once
  double last_wave;      ///< as above
  double halo_z;         ///< the planes that the next chunk reads again
  double drift;          ///< all halos, as far as a block lives too long to find them in the L2 cache
  double row_ends;       ///< of the tile, which share sectors with the next
  double output_ends;    ///< the same of outputs that are not aligned
  double runs;           ///< of stores by neighbouring threads
  double crowded_cache;  ///< narrow copies that find no room in the L1 cache
};

struct Terms {
  Work work;
  Traffic traffic;
};

/// The time of the busiest multiprocessor is a weighted sum of its Work, and one of its Traffic. The two overlap, but
/// not fully, so it is their hypotenuse.
class TimeModel {
 public:
  /// `multiprocessors` each hold `resident` blocks at once.
  TimeModel(const Design& design, int multiprocessors, int resident);

  /// For blocks that each do `chunk` planes of outputs.
  Terms terms(int chunk) const;

  struct Chunk {
    int length;
    double time;  ///< in microseconds on an H100
  };
  Chunk best_chunk() const;

 private:
  const Design& design_;
  Frame frame_;
  WalkRules::Loads loads_;
  double multiprocessors_;
  double resident_;
  double tiles_;
  double multiply_adds_;  ///< of one output
  double reads_;
  bool crowds_cache_;
};

}  // namespace faltung::detail::gpu
