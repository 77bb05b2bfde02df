// All that the host knows of one way to walk the taps. Each has a file here, and its loop in device/accumulators.hpp.
#pragma once

#include <vector>

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

class WalkRules {
 public:
  constexpr WalkRules(Walk id, const char* title, TileSource source) : walk(id), name(title), tiles(source) {}

  /// Completes an outline that has its axes and its memory, or returns false if the walk does not take the Problem.
  virtual bool accept(Design& design, const Problem& problem, const Hints& hints) const = 0;

  /// The multiply-adds that one output takes, and those that it does again for the halo.
  virtual int work(const Design& design) const = 0;
  virtual double repeated_work(const Spec& /*spec*/) const { return 0; }

  /// The samples that are read from shared memory for each output.
  virtual double reads_per_output(const Design& design) const = 0;

  /// What a block loads for each plane of outputs.
  struct Loads {
    double rows;
    double samples;
    double stages;  ///< each of which it waits for
  };
  virtual Loads loads(const Spec& spec) const;

  /// The samples that a thread has under way in its registers.
  virtual int samples(const Design& design) const = 0;

  /// Whether the compiler's order takes more registers than the walk needs. Such kernels are also the slowest to
  /// compile, so they get room rather than a second attempt.
  virtual bool needs_slack(const Design& /*design*/) const { return false; }

  /// The operations that the kernel cannot put in a loop, or as many as take as long to compile.
  virtual int unrolled_operations(const Design& design) const = 0;

  /// Sets the loops of a Design that has its block.
  virtual void unroll(Design& /*design*/, const DeviceProperties& /*device*/) const {}

  /// The nearest Choice that the walk has code for.
  virtual Choice suited(const Spec& spec, Choice choice) const;

  Walk walk;
  const char* name;
  TileSource tiles;

 protected:
  ~WalkRules() = default;
};

const WalkRules& rules_of(Walk walk);

/// The outline with the first walk that accepts it, of those that get their tiles in this way.
std::optional<Design> with_walk(const Design& outline, const Problem& problem, const Hints& hints, TileSource tiles);

// What several walks reckon with.

/// The multiply-adds that the instruction cache holds, so that they need no loop.
inline constexpr int most_without_loop = 1200;

/// Whether one stage can hold the tiles of all middle taps.
inline bool can_stack_middle(const Spec& spec) {
  return spec.streams && spec.planes_a_step() == 1 && spec.middle_taps <= most_stacked_taps;
}

/// The samples of a row that a thread holds at once, and those that it reads of one for each of its outputs.
inline int window_of(const Spec& spec) {
  return spec.blocking.columns * spec.step_x + lesser((spec.taps_x - 1) * spec.dilation_x, 8);
}
inline double reads_of_a_row(const Spec& spec) {
  return spec.step_x + (spec.taps_x - 1.0) * lesser(spec.dilation_x, spec.blocking.columns) / spec.blocking.columns;
}

/// The samples of a thread whose items share whole rows, of which the compiler keeps those of the `rows` that are
/// unrolled, each `reach` beyond the outputs.
int samples_with_shared_rows(const Spec& spec, int rows, int reach);

/// Whether the compiler is quick with the reads for `taps` neighbouring taps in each of `rows`.
bool has_few_reads(const Spec& spec, int rows, int taps);

}  // namespace faltung::detail::gpu
