// What the host and the FFT kernels agree on.
#pragma once

#include "kernels/fft/tiles/footprint.hpp"

namespace faltung::detail::fft {

/// The threads of a block, and the points of a thread, in the kernels that do not transform.
inline constexpr int plain_threads = 256;
inline constexpr int plain_points = 8;
/// The threads of a block that share a frequency of a planar tile.
inline constexpr int plane_threads = 8;

/// The shared memory in which a block of `threads` keeps a Tally, and then either its marks and outliers, or
/// what its direct sums need.
FALTUNG_INLINE constexpr int guard_bytes(int threads) { return 48 + 28 * threads; }

/// Which tiles a block transforms.
struct BlockSections {
  Section sections[2][max_rank];
  unsigned turn;
  unsigned transform;
  bool exists[2];
  bool is_due;
};

/// A block keeps those of the last, the present and the next.
inline constexpr int planned_transforms = 3;

/// The transform that one block does: three passes, with these radices. A thread holds `first` points.
struct Radices {
  int first = 0;
  int second = 0;
  int third = 0;

  FALTUNG_INLINE constexpr int threads() const { return second * third; }
  FALTUNG_INLINE constexpr int points() const { return first * threads(); }
  /// The first pass leaves `first` rows, each of which this many threads of one warp finish.
  FALTUNG_INLINE constexpr int lanes() const { return threads() / first; }
  /// The points from one row in shared memory to the next. The padding keeps all three passes clear of bank conflicts.
  FALTUNG_INLINE constexpr int pitch() const { return second * (third + 1) + lanes() % 16; }
  FALTUNG_INLINE constexpr int shared_points() const { return first * pitch(); }
  FALTUNG_INLINE constexpr int shared_bytes(int point_bytes) const {
    return shared_points() * point_bytes + guard_bytes(threads()) +
           planned_transforms * static_cast<int>(sizeof(BlockSections));
  }
  /// The twiddle factors of the first pass, and then those of the second.
  FALTUNG_INLINE constexpr int twiddles() const { return points() + threads(); }
};

/// What the kernels of a batch tell each other about one transform.
struct alignas(8) TileRecord {
  int exponents[2];   ///< of the Level of each tile
  unsigned outliers;  ///< they are listed if they are at most `Arguments::most_outliers`
  unsigned has_negative;
  unsigned has_left_out;  ///< other than those
  unsigned has_doubts;    ///< or else the transform gives every output
  unsigned has_direct;
};

/// Room for an Outlier of any type, and for how many a transform of a batch has it.
inline constexpr int outlier_bytes = 24;
inline constexpr int most_batch_outliers = 8 * plain_threads;

/// See gate.hpp. It starts as zeros.
inline constexpr unsigned gate_scouts = 128;
struct GateState {
  unsigned is_open;
  unsigned cost;
  bool is_done[gate_scouts];
};

/// The one parameter of every FFT kernel.
struct Arguments {
  Problem problem;
  Operands operands;
  Tiles tiles;
  void* spectra = nullptr;  ///< `tiles.spectrum` points for each filter
  FilterTraits* traits = nullptr;
  Footprint footprint = {};
  Divisor rows = {};  ///< along the lead axis, from one of a thread's points to the next

  // For the block kernels.
  Radices radices = {};
  void* twiddles = nullptr;
  unsigned turns = 0;          ///< the transforms that the blocks share
  bool makes_spectra = false;  ///< turn n transforms the spread filter n in place, and does nothing else

  // See gate.hpp.
  GateState* gate = nullptr;
  unsigned gate_limit = 0;  ///< with 0, nothing is booked
  unsigned scout_limit = ~0U;
  bool rehearses = false;
  unsigned transform_stride = 1;  ///< from one scout to the next

  // For the kernels around a vendor's transforms.
  void* batch = nullptr;
  unsigned first_transform = 0;
  Divisor items = {};    ///< the transforms or filters of a launch
  Divisor threads = {};  ///< those that share a transform
  TileRecord* records = nullptr;
  void* outliers = nullptr;  ///< room for `most_outliers` of each transform
  unsigned most_outliers = 0;
  void* marks = nullptr;          ///< 8 bytes for each thread
  void* widened_marks = nullptr;  ///< room for two sets, which may be the vendor's work area
  unsigned survey_stride = 1;

  /// The blocks' worth of each transform that its levels are chosen by.
  FALTUNG_INLINE constexpr unsigned surveyed() const { return ceil_div(threads.value, survey_stride * plain_threads); }
};

}  // namespace faltung::detail::fft
