// How the host sums a Problem that suits no tile: one with short axes, taps that lie far apart, or arrays whose layouts
// differ.
//
// A *block* of outputs is done at a time. The samples that it reads are gathered into scratch memory, and no others, in
// a layout whose *rows* fill the vectors: a row runs along one filtered axis at most, and along any batch axes. Each
// output then takes its taps from a list of offsets.
#pragma once

#include <optional>
#include <vector>

#include <faltung/detail/model/threads.hpp>

#include "kernels/host/instruction_set.hpp"
#include "kernels/model/taps.hpp"
#include "kernels/model/traffic.hpp"

namespace faltung::detail::host {

/// The taps of a filter in the order of the sum.
struct TapTable {
  /// A sparse filter needs the places of its `nonzero` weights.
  TapTable(const Problem& problem, std::span<const Index> nonzero);

  Index size() const { return std::ssize(weights); }

  /// Where each run of taps ends that differ along one axis alone.
  std::vector<Index> ends_of_lines() const;

  std::vector<Index> weights;
  std::vector<Index> along[max_rank];  ///< empty for an axis of one tap
};

/// The outputs that a run of the taps is for, where several phases share their samples.
struct GatheredPhase {
  Index first_tap = 0;
  Index taps = 0;
  Index output = 0;  ///< the offset of its first, in elements
  Index extents[max_rank] = {};
  Index neighbours = 1;  ///< phases from this one on that are stored at once, since their outputs lie side by side
};

struct BlockShape {
  Index extents[max_rank] = {};
  bool in_row[max_rank] = {};
  /// Each line of taps gathers its own samples, and goes on with the sums of the last. All taps together would gather
  /// the whole box of a star.
  bool by_lines = false;
  double cycles = 0;  ///< of the whole Problem
};

/// The fastest by its estimate, if any fits in memory. The Problem has one chain, and is not renormalized. Its taps may
/// be those of several `phases`.
std::optional<BlockShape> best_block(const Problem& problem, std::span<const Index> nonzero, const InstructionSet& set,
                                     int threads, Index phases = 1);

/// The samples of neighbouring outputs under taps that overlap, which lie side by side in scratch memory.
struct Interval {
  Index first;  ///< from the first sample of the block, in the input
  Index place;
  Index overhang;  ///< how many more samples than outputs it has
};

/// How the samples along one axis lie in scratch memory.
struct GatheredAxis {
  std::vector<Interval> intervals;
  Index places = 0;  ///< of those
  /// The Intervals would be longer than the axis, so that is gathered as it is, and the lists fold.
  bool is_whole = false;
  std::vector<int> place_of_tap;  ///< if so
  Index samples = 0;
  Index pitch = 0;  ///< in elements
};

/// Taps that gather their samples together.
struct TapGroup {
  Index first = 0;
  Index taps = 0;
  std::vector<GatheredAxis> axes;
  std::vector<int> offsets;  ///< of the taps along the axes that are not whole, in bytes
  Index samples = 1;
  Index slab = 1;           ///< those for one index of the whole axes, which are the slowest
  Index lists = 1;          ///< one for each output along those
  bool has_twin = false;    ///< a negated copy follows the samples, for the lists to fold into
  Index image_samples = 0;  ///< with the twin, and a slab of fill. Complex weights have a second image, times i
};

struct Gathering {
  Gathering(const Problem& problem, std::span<const Index> nonzero, const BlockShape& shape, const InstructionSet& set,
            int threads);

  /// The weights are packed as `weight_type`.
  void run(const Operands& operands, ElementType weight_type, const Threads& threads) const;

  const Problem& problem;
  const InstructionSet& set;
  BlockShape shape;
  TapTable taps;
  std::vector<TapGroup> groups;
  std::vector<GatheredPhase> phases;  ///< none if all taps make one sum
  std::vector<int> order;             ///< of the axes in the sums, the fastest first, which are those of a row
  std::vector<int> by_input;          ///< the axes by their strides there, the least first
  std::vector<int> by_output;         ///< likewise
  std::vector<int> block_order;       ///< as `by_input`, but a bank's come last, so that its weights are gathered once
  Index pitches[max_rank] = {};       ///< of the sums, in elements
  Index row_pitch = 1;                ///< whole vectors
  Index sums = 0;
  Index blocks = 1;
  bool lanewise = false;  ///< a bank's filter changes along a row
  int tasks = 1;
  Index bytes = 0;  ///< of a task's scratch memory
};

/// What Gathering::bytes is.
Index scratch_bytes_of(const Gathering& gathering);

}  // namespace faltung::detail::host
