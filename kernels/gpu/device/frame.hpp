// The tile that follows from a Spec, and its layout in shared memory. The host and the kernel share this.
#pragma once

#include "kernels/gpu/device/pieces.hpp"

namespace faltung::detail::gpu {

/// One row of a tile in the input, whose body starts at `data`. Its samples count `sign` times; with 0 they are fill.
struct alignas(16) Line {
  static constexpr int unused = 2;  ///< the sign of a row that no output needs
  const void* data;
  int sign;
  int length;  ///< of the body, if it is copied
};

/// One column of the rim: where it is in the tile, and where its sample is from the start of a row's body.
struct alignas(16) RimColumn {
  Index offset;
  int column;
  int sign;
};

/// One block's part of a Problem. One thread works it out, and it stays in shared memory to spare the registers.
struct alignas(16) ThreadBlock {
  int body_begin;  ///< the *body* of the tile's rows is the columns that are copied as they are
  int body_length;
  int rim;  ///< the other columns that outputs need
  int left_rim;
  int rim_lanes_log2;  ///< the threads that share the rim of a row
  int end;             ///< after the last column that an output needs
  int outputs_x;
  int outputs_y;  ///< these two are 0 for the last tile of a short phase, and beyond the end of the last tier
  int outputs_z;
  int layers;       ///< those that are inside the output
  int plain_begin;  ///< the tile's planes in this range are needed, and inside the input
  int plain_end;
  bool starts_rows;  ///< it has the first outputs of the array's rows
  bool ends_rows;
  bool alters_rows;  ///< some rows of every plane may lie beyond an odd or a constant side
  unsigned outer;    ///< the digits of its pillar's index that count the outer axes
  Index input_x;     ///< the indices of the tile's first column, row and plane
  Index input_y;
  Index input_z;
  Index input;    ///< the offset along the outer axes, if none is filtered
  Index output;   ///< the offset of its first output
  Index weights;  ///< the offset of its filter in a bank
};

/// How threads share the packs of a tile's rows. A group of lanes copies the `core` of a row, whose length is a
/// multiple of theirs. It starts `lead` packs in, on a cache line if possible: requests that straddle lines cost a
/// tenth of the bandwidth. The `extras` of all rows are dealt out one by one.
struct Split {
  int lanes_log2 = 0;
  int lead = 0;
  int core = 0;
  int extras = 0;
};

/// A block's tile and its shared memory. It is a constant in a specialised kernel, and a parameter of a masked one.
struct Frame {
  int threads = 0;
  int threads_x = 0;
  int threads_y = 0;
  int threads_x_log2 = 0;  ///< for a masked kernel, whose threads_x is a power of two
  int outputs_x = 0;
  int outputs_y = 0;
  int thread_rows = 0;  ///< the output rows of one thread
  int item_x = 0;       ///< from one of a thread's items to the next, in outputs
  int item_y = 0;

  int taps_y = 0;
  int reach_x = 0;
  bool has_middle = false;
  int middle_taps = 0;  ///< those that have stages of their own
  int step_y = 0;
  int group = 0;
  int skew = 0;
  int masks_x = 0;  ///< the masks of one row of taps

  int pitch = 0;    ///< of the tile's rows, in samples
  int columns = 0;  ///< those of a row that are in use
  int rows = 0;     ///< of one plane
  int lines = 0;    ///< the rows of all planes of a stage
  int stages = 0;
  int tables = 0;  ///< of Lines: the next is written while those of the stages in flight may still be needed
  Split wide;      ///< for the widest loads
  Split narrow;    ///< for loads of one sample

  int store_lanes_log2 = 0;  ///< the threads of one row and one warp that exchange their sums

  /// Offsets in shared memory.
  int stages_at = 0;
  int block_at = 0;
  int lines_at = 0;
  int rim_at = 0;       ///< of a table of RimColumns, if the kernel `lists_rim`
  int filtered_at = 0;  ///< of the rows of a stage after the pass along x, if that is shared
  int sums_at = 0;
  int weights_at = 0;
  int masks_at = 0;
  int bytes = 0;
};

FALTUNG_INLINE constexpr int ceil_log2(int n) {
  int log2 = 0;
  while (1 << log2 < n) ++log2;
  return log2;
}

/// The Split of `lines` rows of `packs` that takes the fewest instructions, with at least `least` lanes if it can.
FALTUNG_INLINE constexpr Split best_split(int threads, int lines, int packs, int lead, int least) {
  constexpr int row_cost = 3;
  constexpr int extra_cost = 8;
  Split best{0, lead, 0, packs};
  int best_cost = -1;
  for (int log2 = 0; 1 << log2 <= packs - lead && threads % (1 << log2) == 0; ++log2) {
    const int turns = (packs - lead) >> log2;
    const int extras = packs - (turns << log2);
    const int cost =
        ceil_div(lines, threads >> log2) * (turns + row_cost) + ceil_div(lines * extras, threads) * extra_cost;
    if (best_cost >= 0 && cost > best_cost && 1 << best.lanes_log2 >= least) continue;
    best = {log2, lead, turns << log2, extras};
    best_cost = cost;
  }
  return best;
}

/// The Frame of a kernel that holds the samples for the filter's whole box at once.
FALTUNG_INLINE constexpr Frame box_frame(const Spec& spec) {
  const Blocking& blocking = spec.blocking;
  Frame frame;
  frame.threads = spec.threads();
  frame.threads_x = blocking.threads_x;
  frame.threads_y = blocking.threads_y;
  frame.threads_x_log2 = ceil_log2(blocking.threads_x);
  frame.thread_rows = blocking.along_x ? 1 : blocking.items;
  frame.item_x = blocking.along_x ? blocking.threads_x * blocking.columns : 0;
  frame.item_y = blocking.along_x ? 0 : 1;
  frame.outputs_x = blocking.threads_x * blocking.columns * (blocking.along_x ? blocking.items : 1);
  frame.outputs_y = blocking.threads_y * frame.thread_rows;

  frame.taps_y = spec.taps_y;
  frame.reach_x = (spec.taps_x - 1) * spec.dilation_x;
  frame.has_middle = spec.has_middle;
  frame.middle_taps = spec.middle_taps / spec.stacked_taps();
  frame.step_y = spec.step_y;
  frame.group = spec.group;
  frame.skew = spec.skew;
  frame.masks_x = spec.walk == Walk::masked ? ceil_div(spec.skew + frame.reach_x + 1, mask_width) : 0;

  const int halo = greater(spec.skew + frame.reach_x, frame.masks_x * mask_width - 1);
  frame.columns = round_up(spec.sample_of(frame.outputs_x - 1) + halo + 1, 16 / spec.staged_bytes);
  // Asynchronous copies run at full speed only if they lie in the lines of shared memory as they do in global memory.
  // The rows of a narrow tile are left closer, since a warp reads several at once and they would meet in the banks.
  const int line = blocking.threads_x >= 8 && spec.load_bytes == 16 ? 8 : 1;
  frame.pitch = round_up(frame.columns, line * 16 / spec.staged_bytes);
  frame.stages_at = (line - spec.lead % line) % line * 16;
  frame.rows = (frame.outputs_y - 1) * spec.step_y + spec.taps_y;
  frame.lines = frame.rows * spec.planes_a_step() * spec.stacked_tiles() * blocking.steps;
  frame.stages = blocking.stages;
  frame.tables = spec.may_negate && blocking.stages > 2 ? 1 << ceil_log2(blocking.stages) : 2;
  frame.wide = best_split(frame.threads, frame.lines, frame.columns / spec.load_width(), spec.lead,
                          128 / greater(spec.load_bytes, 4));
  frame.narrow = best_split(frame.threads, frame.lines, frame.columns - spec.skew, 0, 32);
  frame.store_lanes_log2 = ceil_log2(lesser(blocking.threads_x & -blocking.threads_x, spec.warp));

  const int rim = spec.lists_rim() ? 2 * (frame.reach_x + spec.load_width()) : 0;
  const int masks = spec.middle_taps * spec.taps_y * frame.masks_x * mask_width;
  const int weights = spec.walk == Walk::masked ? masks : spec.weights_in_memory ? spec.weights : 0;
  frame.block_at = frame.stages_at + frame.stages * frame.lines * frame.pitch * spec.staged_bytes;
  frame.lines_at = frame.block_at + static_cast<int>(sizeof(ThreadBlock));
  frame.rim_at = frame.lines_at + frame.tables * frame.lines * static_cast<int>(sizeof(Line));
  frame.filtered_at = frame.rim_at + rim * static_cast<int>(sizeof(RimColumn));
  frame.sums_at =
      frame.filtered_at + (spec.shares_x_pass ? round_up(frame.lines * frame.outputs_x * spec.sum_bytes, 16) : 0);
  frame.weights_at = frame.sums_at + frame.threads * spec.exchanged_items() * blocking.columns * spec.sum_bytes;
  frame.masks_at = frame.weights_at + weights * spec.weight_bytes;
  frame.bytes = frame.masks_at + masks;
  return frame;
}

/// The Frames of the pieces, and at last the exchange of the sums, take turns at the start of shared memory. What has
/// to outlast them comes after.
FALTUNG_INLINE constexpr Frame piecewise_frame(const Spec& spec) {
  const auto bytes_for = [&](Piece piece) { return box_frame(piece_of(spec, piece)).sums_at; };
  Frame frame = box_frame(spec);
  const int exchange = frame.weights_at - frame.sums_at;
  const int weights = frame.bytes - frame.weights_at;
  const int arms = greater(bytes_for(Piece::above), bytes_for(Piece::below));
  frame.sums_at = 0;
  frame.block_at = round_up(greater(greater(bytes_for(Piece::row), arms), exchange), 16);
  frame.weights_at = frame.block_at + static_cast<int>(sizeof(ThreadBlock));
  frame.bytes = frame.weights_at + weights;
  return frame;
}

FALTUNG_INLINE constexpr Frame frame_of(const Spec& spec) {
  return spec.in_pieces() ? piecewise_frame(spec) : box_frame(spec);
}

}  // namespace faltung::detail::gpu
