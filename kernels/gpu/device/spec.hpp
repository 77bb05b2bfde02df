// What a streaming kernel is compiled for. The host and the kernel share this.
#pragma once

#include <faltung/detail/model/element.hpp>

namespace faltung::detail::gpu {

/// How the kernel walks the taps.
enum class Walk : unsigned char {
  dense,      ///< all of a box
  separable,  ///< along x and then y in registers, and along z as the planes stream by
  listed,     ///< those of a star or a sparse filter, from a list of types
  cross,      ///< the arms of a long 2-D star, each with a tile of its own
  masked,     ///< a box of run-time extents, with a flag for each tap that counts
};

/// What the caches fetch and write back at once.
inline constexpr int sector_bytes = 32;

/// The masked walk takes this many taps along x at a time.
inline constexpr int mask_width = 8;

/// The choices that tuning makes.
struct Blocking {
  int threads_x = 32;
  int threads_y = 1;
  int columns = 4;       ///< the neighbouring outputs along x in one item
  int items = 1;         ///< a thread's items in one plane
  bool along_x = false;  ///< they lie a block's width apart in one row, and not in neighbouring rows
  int steps = 1;         ///< the output planes that a stage advances by
  int stages = 1;
  int unrolled_y = 1;  ///< a walk unrolls this many taps, and loops over the rest; along y, a separable one counts rows
  int unrolled_x = 1;
  int blocks = 1;  ///< that should fit on a multiprocessor at once, which bounds the registers
  int layers = 1;  ///< neighbouring outputs along the middle axis, each with threads_x * threads_y threads of its own
  bool unrolls_middle = false;  ///< the dense walk unrolls the stacked middle taps too
};

/// x is the axis along which threads lie next to each other, y the other axis of a tile, and z the one that streams.
/// Dilation along y and z is not seen here: a block takes only the rows and planes of one phase.
struct Spec {
  Walk walk = Walk::dense;
  bool streams = false;        ///< there is a z; without one, a block does a single tile
  bool has_middle = false;     ///< there are filtered axes besides x, y and z, with a tile for each of their taps
  bool stacks_middle = false;  ///< those tiles share a stage; otherwise each has its own
  int taps_z = 1;
  int taps_y = 1;
  int taps_x = 1;
  int middle_taps = 1;
  int step_z = 1;
  int step_y = 1;
  int step_x = 1;
  int dilation_x = 1;  ///< in elements, so a multiple of `group`
  int group = 1;       ///< the extent of a short unfiltered axis that is merged into x, as RGB is
  int skew = 0;        ///< a tile starts this far before its first sample, where a wide load can
  int lead = 0;        ///< the 16-byte packs from there to where a cache line, or at least a sector, starts

  /// Where the factors of a separable filter, or the arms of a cross, start among the weights; -1 for an axis that is
  /// not filtered.
  int factor_z = -1;
  int factor_middle = -1;
  int factor_y = -1;
  int factor_x = -1;
  int centre_y = 0;  ///< the taps at which the arms of a cross meet
  int centre_x = 0;
  int weights = 0;       ///< how many the kernel holds, a total included
  int weight_pitch = 1;  ///< of the dense walk's rows of taps, padded so that a loop reads several at once
  bool weights_in_memory = false;
  bool skips_zeros = false;  ///< the dense walk tests each weight, as a sparse filter needs

  bool unit_stride = true;  ///< along x, in input and output
  /// The widest accesses that the strides allow. Where the pointer does not, the kernel moves one element at a time.
  int load_bytes = 16;
  int store_bytes = 16;
  bool caches_loads = false;  ///< even the widest go through the L1 cache, as some rows start in the middle of a sector
  bool has_gaps = false;      ///< between the rows of the output, so that a sector may be only partly written
  bool shares_x_pass = false;  ///< the separable walk filters each row along x once, into shared memory
  bool compact_loads = false;  ///< the loader is made of short loops, which compile sooner
  bool may_fill = true;        ///< a boundary may be constant
  bool may_negate = true;      ///< a boundary may be odd
  bool folds_again = false;    ///< a sample may be more than one fold away
  bool may_scale = true;       ///< alpha may be other than 1
  bool may_accumulate = true;  ///< beta may be other than 0
  bool is_gated = false;       ///< few blocks loop over the tiles, so that a closed gate ends the launch at once

  int staged_bytes = 4;  ///< of a sample in shared memory
  int sum_bytes = 4;
  int weight_bytes = 4;
  int output_bytes = 4;
  int warp = 32;
  Blocking blocking;

  /// Whether the walk takes the filter in Pieces.
  FALTUNG_INLINE constexpr bool in_pieces() const { return walk == Walk::cross; }

  /// The output planes that a thread has under way at once, and the input planes that it reads for each.
  FALTUNG_INLINE constexpr int ages() const { return ceil_div(taps_z, step_z); }
  FALTUNG_INLINE constexpr int planes_a_step() const { return lesser(taps_z, step_z); }

  FALTUNG_INLINE constexpr int threads() const {
    return round_up(blocking.threads_x * blocking.threads_y * blocking.layers, warp);
  }

  FALTUNG_INLINE constexpr int outputs_a_thread() const { return blocking.items * blocking.columns; }

  /// The rows of a plane that a thread's outputs need.
  FALTUNG_INLINE constexpr int rows_a_thread() const {
    return blocking.along_x ? blocking.items : (blocking.items - 1) * step_y + taps_y;
  }

  /// With a stride, a thread takes whole groups, so that all threads find their samples at the same offsets.
  FALTUNG_INLINE constexpr int fewest_columns() const { return step_x > 1 ? group : 1; }

  /// Whether neighbouring taps along x are near enough for a thread to read their samples together.
  FALTUNG_INLINE constexpr bool taps_share_samples() const { return dilation_x < 2 * blocking.columns; }

  /// Whether the rim is folded once for all planes.
  FALTUNG_INLINE constexpr bool lists_rim() const { return streams && (taps_x - 1) * dilation_x <= 64; }

  /// The middle taps that one stage serves, and the tiles that it holds for them. Layers share all but one of theirs.
  FALTUNG_INLINE constexpr int stacked_taps() const { return stacks_middle ? middle_taps : 1; }
  FALTUNG_INLINE constexpr int stacked_tiles() const { return stacked_taps() + blocking.layers - 1; }
  FALTUNG_INLINE constexpr int weight_rows() const { return taps_z * middle_taps * taps_y; }

  /// The packed weight that the kernel holds as its nth; the padding repeats a neighbour.
  FALTUNG_INLINE constexpr int packed_index(int n) const {
    return weight_pitch <= taps_x ? n : n / weight_pitch * taps_x + lesser(n % weight_pitch, taps_x - 1);
  }

  /// How far the first sample of output `column` lies from that of output 0.
  FALTUNG_INLINE constexpr int sample_of(int column) const {
    return step_x == 1 ? column : column / group * step_x * group + column % group;
  }

  /// The most elements of `bytes` each that divide `count` and fit in one access.
  FALTUNG_INLINE static constexpr int pack_width(int count, int bytes) {
    return lesser(count & -count, greater(16 / bytes, 1));
  }
  FALTUNG_INLINE constexpr int sums_a_pack() const { return greater(16 / sum_bytes, 1); }
  FALTUNG_INLINE constexpr int shortest_run() const { return greater(sums_a_pack(), 2); }
  FALTUNG_INLINE constexpr int load_width() const { return greater(load_bytes / staged_bytes, 1); }
  FALTUNG_INLINE constexpr int read_width() const { return pack_width(blocking.columns * step_x, staged_bytes); }
  /// The items that go through shared memory at once on their way to the output.
  FALTUNG_INLINE constexpr int exchanged_items() const {
    return blocking.items % 2 == 0 && blocking.columns * sum_bytes <= 16 ? 2 : 1;
  }
  FALTUNG_INLINE constexpr int store_width() const {
    return lesser(pack_width(blocking.columns, output_bytes), greater(store_bytes / output_bytes, 1));
  }
};

/// A tap of the listed walk, and the index of its weight.
template <int z, int x, int weight>
struct Tap {};

/// Taps of one row that lie within `length` of `first` along x, and share the samples that are read for them.
template <int middle, int y, int first, int length, class... Taps>
struct TapRun {};

/// The taps of each z must be ordered by middle tap, y and then x, as an output's chain is.
template <class... Runs>
struct TapList {};

}  // namespace faltung::detail::gpu
