// How the host engine cuts a Problem into tiles.
//
// A tile is walked along the stream axis, the outermost filtered one. Its cross-section, with the halo, is a slice, and
// a ring holds the slices that one block of rows needs, so each sample is read once. A slice is made of rows along the
// lane axis, which the vectors follow. A short axis inside that one gives the channels of a row's pixels.
#pragma once

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host {

/// An axis of a slice. Its samples are dealt into phases, in each of which consecutive outputs find consecutive
/// samples: by their remainders if the axis has a step, or one phase for each tap if the taps lie further apart than a
/// tile.
struct TileAxis : Axis {
  int number = 0;  ///< among the Problem's axes
  Index tile = 1;  ///< outputs
  Index tiles = 1;
  bool phase_per_tap = false;
  Index phases = 1;
  Index phase_step = 1;  ///< in the input
  Index overhang = 0;    ///< how many more samples than outputs a phase has
  Index pitch = 0;       ///< in a slice, in bytes
  Index phase_pitch = 0;
  Index first_offset = 0;  ///< of its first sample, so that the copy from an aligned input is aligned
  Index weight_pitch = 0;  ///< of Column::weight, from one row to the next

  Index tap_offset(Index tap) const {
    const Index at = tap * dilation;
    return first_offset +
           (phase_per_tap ? tap * phase_pitch : at % step / phase_step * phase_pitch + at / step * pitch);
  }
};

/// The stream axis. If the lane axis is the outermost filtered one, it is a batch axis or has extent 1. With a
/// dilation, only outputs that lie `strands` apart have samples in common, so each strand is a stream of its own.
struct StreamAxis : Axis {
  Index strands = 1;
  Index advance = 1;  ///< slices from one output of a strand to the next
  Index chunks = 1;   ///< into which each strand is cut for the threads
  int position = 0;   ///< how many of the slice's axes are outside it in memory

  /// From a strand's first slice to its nth, in samples. Those that a step passes over have no slice.
  Index distance(Index n) const {
    return advance < taps ? n * dilation : n / taps * strands * step + n % taps * dilation;
  }
};

/// One chain of multiply-adds. A separable filter has one for each factor, and only the last reads the ring.
struct PassShape {
  static constexpr int all_axes = -1;
  static constexpr int stream_only = -2;

  int axis = all_axes;  ///< or the one axis of the slice that it filters
  const RegisterBlock* block = nullptr;
  Index taps = 1;
  bool along_lanes = false;   ///< the block's rows are neighbouring vectors
  Index taps_per_vector = 0;  ///< how many taps those lie apart, if they share their loads
  bool rolls = false;         ///< its block is a rolling one, along its axis or else along the stream axis
  bool feeds_next = false;    ///< the next pass does this one too, in registers
};

struct Tiling {
  /// `tasks` is at most `threads`. Nothing but `fits` is valid if that is false. With `converts_weights`, those are
  /// not packed as the Problem's weight type.
  Tiling(const Problem& problem, const InstructionSet& set, int threads, bool converts_weights = false);

  const TileAxis& lane() const { return axes[rank - 1]; }
  const PassShape& last_pass() const { return passes[pass_count - 1]; }
  /// The passes that a slice goes through before it enters the ring.
  int passes_before_ring() const { return pass_count - (pass_count > 1 && passes[pass_count - 2].feeds_next ? 2 : 1); }
  /// The slices that enter the ring between two sweeps of it.
  Index batch() const { return rows * stream.advance; }
  /// The pass whose sweep reads the samples.
  int first_sweep() const { return passes[0].feeds_next ? 1 : 0; }
  /// Whether the tables of weights change from each output along the stream axis to the next.
  bool rowwise() const { return stream.bank_stride != 0 && !pointwise; }
  bool complex_weights() const { return holds_complex(problem.weight_type); }
  /// Tiles, times their strands and chunks.
  Index item_count() const;
  /// The sums that a table has a weight for in each tap, if the Tiling is lanewise.
  Index weight_lanes() const;

  const Problem& problem;
  const InstructionSet& set;
  const SumKernels& kernels;
  Index sum_bytes;
  bool fits = true;
  int tasks = 1;
  bool outgrows_caches = false;

  StreamAxis stream;
  Axis channel;
  int rank = 0;
  TileAxis axes[max_rank];  ///< from the outermost in memory to the lane axis
  bool lanewise = false;    ///< a bank's filter changes within a slice, so that each lane has its own weights
  int banked_axis = -1;     ///< along which it does, if not along a row
  bool pointwise = false;   ///< filters serve so few outputs that the lanes read them where they are packed

  bool in_place = false;  ///< away from the boundaries, the first sweep reads the input itself

  int pass_count = 0;
  PassShape passes[max_rank];
  int rows = 1;         ///< outputs along the stream axis that are summed together
  Index ring = 1;       ///< slices
  Index narrowest = 1;  ///< pixels that a column covers; a narrower tile is staged as if it had that many
  int layers = 1;       ///< of a slice: three for Missing::renormalize
  Index row_count = 1;
  Index row_bytes = 0;
  Index image_bytes = 0;  ///< of all rows. With complex weights, a layer has a second image, times i
  Index layer_bytes = 0;
  Index slice_bytes = 0;

 private:
  /// The bytes of a tile that is not streamed along a filtered axis.
  static constexpr Index longest_line = 32 << 10;

  void assign_axes();
  void place_bank(bool converts_weights);
  void choose_passes();
  void choose_lane_block(PassShape& pass);
  void roll_passes();
  void roll_across_bank();
  bool fits_in_memory() const;
  bool may_read_in_place() const;

  void choose_tile();
  void grow_across_halos(double budget);
  void enlarge_small_slices(double budget);
  bool may_grow(int axis) const;
  void cut_stream_for_bank();
  void share_among(int threads);
  bool arrays_outgrow_caches() const;
  void lay_out();
  void set_tile(TileAxis& axis, Index outputs);
  double pixel_bytes() const;
  double staged_bytes() const;
};

/// An odd number of cache lines spreads rows and slices over all the sets of a cache.
inline Index in_odd_lines(Index bytes) { return (ceil_div<Index>(bytes, cache_line) | 1) * cache_line; }

/// An estimate, for a filter with so many taps that count.
double cycles_of(const Tiling& tiling, Index taps);

}  // namespace faltung::detail::host
