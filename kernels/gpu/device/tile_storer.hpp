// Writes a block's sums to the output.
#pragma once

#include "kernels/gpu/device/block.hpp"

namespace faltung::detail::gpu {

/// A thread's item is a run of neighbouring outputs. If that is one aligned access, the thread stores it itself.
/// Otherwise the lanes of a row exchange their sums through shared memory first, so that neighbouring threads store
/// neighbouring addresses: stores that each fill part of a sector would cost several times the traffic.
template <class S>
class TileStorer {
 public:
  using Output = typename S::Output;
  using Sum = typename S::Arithmetic::Sum;
  static constexpr int columns = S::spec().blocking.columns;
  static constexpr int items = S::spec().blocking.items;

  FALTUNG_DEVICE TileStorer(const StreamArguments& arguments, const ThreadBlock& block)
      : arguments_(arguments), wide_(can_be_wide && arguments.wide_stores && block.outputs_x % width == 0) {
    const Frame frame = frame_for<S>(arguments);
    const int row = thread_row<S>(frame, thread_index());
    const int x = first_sum(frame, wide_ ? width : 1) - row * frame.threads_x * columns;
    const int layer = layer_of<S>(row);
    const int y = (row - layer * frame.threads_y) * frame.thread_rows;
    room_x_ = block.outputs_x - x;
    room_y_ = layer < block.layers ? block.outputs_y - y : 0;
    first_ = static_cast<Output*>(arguments.output) +
             (block.output + layer * arguments.outer[0].output_stride + y * arguments.output_row + x * stride());
    if constexpr (has_gaps) find_end(block);
  }

  /// Stores the next plane. All threads of the block call it.
  FALTUNG_DEVICE void store(Sum (&sums)[items][columns]) {
    if constexpr (has_gaps) fetch_end();
    constexpr bool may_scale = S::spec().may_scale;
    if (may_scale && arguments_.scales && !accumulates()) {
      FALTUNG_UNROLL
      for (int n = 0; n < items * columns; ++n) {
        Sum& sum = sums[n / columns][n % columns];
        sum = multiply(arguments_.alpha.as<Sum>(), sum);
      }
    }
    if (wide_) {
      if constexpr (can_be_wide) store_items<width>(sums);
    } else {
      store_items<1>(sums);
    }
    first_ += arguments_.output_plane;
  }

 private:
  static constexpr int width = S::spec().store_width();
  static constexpr bool can_be_wide = width > 1;
  static constexpr bool has_gaps = S::spec().has_gaps;
  static constexpr bool unit_stride = S::spec().unit_stride;

  /// What one access stores. A complex number by itself may be less aligned than its Pack.
  template <int count>
  using Stored = Conditional<count == 1, Output, Pack<Output, count>>;

  FALTUNG_DEVICE Index stride() const { return unit_stride ? 1 : arguments_.x.output_stride; }

  FALTUNG_DEVICE bool accumulates() const {
    constexpr bool may = S::spec().may_accumulate;
    return may && arguments_.accumulates;
  }

  /// Each of the first threads looks after one end of a row, if the tile has that end. The lower rows of a very
  /// tall tile go without.
  FALTUNG_DEVICE void find_end(const ThreadBlock& block) {
    const unsigned rows = frame_for<S>(arguments_).outputs_y;
    const auto layer = static_cast<int>(thread_index() / 2 / rows);
    const auto y = static_cast<int>(thread_index() / 2 % rows);
    const bool is_last = thread_index() % 2 == 1;
    if (layer >= block.layers || y >= block.outputs_y || !(is_last ? block.ends_rows : block.starts_rows)) return;
    end_ = static_cast<const Output*>(arguments_.output) +
           (block.output + layer * arguments_.outer[0].output_stride + y * arguments_.output_row +
            (is_last ? block.outputs_x - 1 : 0));
  }

  /// A sector that a row shares with a gap is never written whole. The L2 cache would fetch the rest only when it needs
  /// the room, and stall everything meanwhile.
  FALTUNG_DEVICE void fetch_end() {
    if (end_ == nullptr) return;
    if (reinterpret_cast<UInt64>(end_ + thread_index() % 2) % sector_bytes != 0) prefetch(end_);
    end_ += arguments_.output_plane;
  }

  /// The first of the `count` sums that this thread stores first, counting through one item of every thread.
  FALTUNG_DEVICE static int first_sum(const Frame& frame, int count) {
    const int lane = static_cast<int>(thread_index()) & ((1 << frame.store_lanes_log2) - 1);
    return (static_cast<int>(thread_index()) - lane) * columns + lane * count;
  }

  /// Takes `batch` items from `sums`, and gives back what this thread stores of each, turn by turn.
  template <int count, int batch>
  FALTUNG_DEVICE static void exchange(const Frame& frame, const Sum (*sums)[columns],
                                      Pack<Sum, count> (&packs)[batch][columns / count]) {
    constexpr int turns = columns / count;
    Sum* shared = shared_at<Sum>(frame.sums_at);
    const int item_size = frame.threads * columns;
    if constexpr (turns > 1) {
      sync_warp();
      FALTUNG_UNROLL
      for (int n = 0; n < batch; ++n) store_run(shared + n * item_size + thread_index() * columns, sums[n]);
      sync_warp();
    }
    const Sum* mine = shared + first_sum(frame, count);
    FALTUNG_UNROLL
    for (int n = 0; n < batch * turns; ++n) {
      packs[n / turns][n % turns] =
          turns == 1 ? pack_of<count>(sums[n], 0)
                     : load_pack<count>(mine + n / turns * item_size + (n % turns * count << frame.store_lanes_log2));
    }
  }

  template <int count>
  FALTUNG_DEVICE void store_items(const Sum (&sums)[items][columns]) const {
    constexpr int batch = S::spec().exchanged_items();
    const Frame frame = frame_for<S>(arguments_);
    Output* row = first_;
    FALTUNG_UNROLL
    for (int first = 0; first < items; first += batch) {
      Pack<Sum, count> packs[batch][columns / count];
      exchange(frame, sums + first, packs);
      FALTUNG_UNROLL
      for (int item = first; item < first + batch; ++item, row += frame.item_y * arguments_.output_row) {
        const int limit = item * frame.item_y < room_y_ ? room_x_ : 0;
        FALTUNG_UNROLL
        for (int turn = 0; turn < columns / count; ++turn) {
          const int x = item * frame.item_x + (turn * count << frame.store_lanes_log2);
          put(reinterpret_cast<Stored<count>*>(row + x * stride()), packs[item - first][turn], x, limit);
        }
      }
    }
  }

  template <int count>
  FALTUNG_DEVICE void put(Stored<count>* to, const Pack<Sum, count>& sums, int x, int limit) const {
    Pack<Output, count> outputs;
    if (accumulates()) {
      if (x >= limit) return;
      const Scaling<Sum> scaling{arguments_.alpha.as<Sum>(), arguments_.beta.as<Sum>(), arguments_.scales, true};
      outputs = bit_cast<Pack<Output, count>>(Stored<count>(*to));
      FALTUNG_UNROLL
      for (int c = 0; c < count; ++c) outputs.values[c] = scaling.accumulated(sums.values[c], outputs.values[c]);
    } else {
      FALTUNG_UNROLL
      for (int c = 0; c < count; ++c) outputs.values[c] = convert_fast<Output>(sums.values[c]);
    }
    store_if(to, bit_cast<Stored<count>>(outputs), x, limit);
  }

  const StreamArguments& arguments_;
  bool wide_;
  Output* first_;  ///< this thread's first place in the next plane
  int room_x_;     ///< the block's outputs from there on
  int room_y_;
  const Output* end_ = nullptr;  ///< in the next plane
};

}  // namespace faltung::detail::gpu
