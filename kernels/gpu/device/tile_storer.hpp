// Writes a block's sums to the output.
#pragma once

#include <faltung/kernels/gpu/device/block.hpp>

namespace faltung::detail::gpu {

/// A thread's item is a run of neighbouring outputs. If that is one aligned access, the thread stores it itself.
/// Otherwise the warp exchanges its sums through shared memory first, so that neighbouring threads store neighbouring
/// addresses: stores that each fill part of a sector would cost several times the traffic.
template <class S>
class TileStorer {
 public:
  using Output = typename S::Output;
  using Sum = typename S::Arithmetic::Sum;
  static constexpr int columns = S::spec().tiling.columns;
  static constexpr int items = S::spec().tiling.items;

  FALTUNG_DEVICE TileStorer(const StreamArguments& arguments, const Block& block)
      : arguments_(arguments), wide_(can_be_wide && arguments.wide_stores && block.outputs_x % width == 0) {
    const Frame frame = frame_for<S>(arguments);
    const Place first = place_of(frame, wide_ ? width : 1, 0);
    room_x_ = block.outputs_x - first.x;
    room_y_ = block.outputs_y - first.y;
    first_ = static_cast<Output*>(arguments.output) + (block.output + offset_of(first));
  }

  /// Stores the next plane. All threads of the block call it.
  FALTUNG_DEVICE void store(Sum (&sums)[items][columns]) {
    if (arguments_.scales && !accumulates()) {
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
  static constexpr int warp = S::spec().warp;
  static constexpr bool can_be_wide = S::spec().wide_stores && width > 1;
  static constexpr bool unit_stride = S::spec().unit_stride;

  struct Place {
    int y;
    int x;
  };

  FALTUNG_DEVICE bool accumulates() const {
    constexpr bool may = S::spec().may_accumulate;
    return may && arguments_.accumulates;
  }

  FALTUNG_DEVICE Index offset_of(Place place) const {
    return place.y * arguments_.output_row + (unit_stride ? place.x : place.x * arguments_.x.output_stride);
  }

  /// The first of the `count` sums that this thread stores in its nth turn, counting through the block's first items.
  FALTUNG_DEVICE static unsigned sum_index(int count, int turn) {
    const unsigned lane = thread_index() % warp;
    return (thread_index() - lane) * columns + (lane + turn * warp) * count;
  }

  FALTUNG_DEVICE static Place place_of(const Frame& frame, int count, int turn) {
    const unsigned index = sum_index(count, turn);
    const int row = thread_row<S>(frame, index / columns);
    return {row * frame.thread_rows, static_cast<int>(index) - row * frame.threads_x * columns};
  }

  /// How far a turn's place is from the first. For the usual shapes of a block that is the same for every thread.
  template <int count>
  FALTUNG_DEVICE static Place distance_of(const Frame& frame, int turn) {
    constexpr Spec spec = S::spec();
    constexpr int threads = spec.walk == Walk::masked ? 0 : spec.tiling.threads_x;
    constexpr int row = threads * columns;
    constexpr int stride = warp * count;
    if constexpr (threads > 0 && threads % warp == 0) {
      return {0, turn * stride};
    } else if constexpr (threads > 0 && warp % threads == 0 && (row % stride == 0 || stride % row == 0)) {
      return {turn * stride / row * frame.thread_rows, turn * stride % row};
    } else {
      const Place first = place_of(frame, count, 0);
      const Place place = place_of(frame, count, turn);
      return {place.y - first.y, place.x - first.x};
    }
  }

  template <int count>
  FALTUNG_DEVICE void store_items(const Sum (&sums)[items][columns]) const {
    const Frame frame = frame_for<S>(arguments_);
    Sum* exchange = shared_at<Sum>(frame.sums_at);
    FALTUNG_UNROLL
    for (int item = 0; item < items; ++item) {
      if constexpr (count < columns) {
        constexpr int at_once = Spec::pack_width(columns, sizeof(Sum));
        sync_warp();
        FALTUNG_UNROLL
        for (int c = 0; c < columns; c += at_once) {
          store_pack(exchange + thread_index() * columns + c, gather<at_once>(sums[item], c));
        }
        sync_warp();
      }
      FALTUNG_UNROLL
      for (int turn = 0; turn < columns / count; ++turn) {
        const Place distance = distance_of<count>(frame, turn);
        const Place place{distance.y + item * frame.item_y, distance.x + item * frame.item_x};
        const auto pack =
            count == columns ? gather<count>(sums[item], 0) : load_pack<count>(exchange + sum_index(count, turn));
        if (place.y < room_y_ && place.x < room_x_) put(first_ + offset_of(place), pack);
      }
    }
  }

  template <int count>
  FALTUNG_DEVICE static Pack<Sum, count> gather(const Sum (&sums)[columns], int first) {
    Pack<Sum, count> pack;
    FALTUNG_UNROLL
    for (int c = 0; c < count; ++c) pack.values[c] = sums[first + c];
    return pack;
  }

  template <int count>
  FALTUNG_DEVICE void put(Output* to, const Pack<Sum, count>& sums) const {
    Pack<Output, count> outputs;
    if (accumulates()) {
      const Scaling<Sum> scaling{arguments_.alpha.as<Sum>(), arguments_.beta.as<Sum>(), true, true};
      if constexpr (count == 1) {
        outputs.values[0] = *to;
      } else {
        outputs = load_pack<count>(to);
      }
      FALTUNG_UNROLL
      for (int c = 0; c < count; ++c) outputs.values[c] = scaling.accumulated(sums.values[c], outputs.values[c]);
    } else {
      FALTUNG_UNROLL
      for (int c = 0; c < count; ++c) outputs.values[c] = convert_fast<Output>(sums.values[c]);
    }
    if constexpr (count == 1) {
      *to = outputs.values[0];  // a complex number may be less aligned than its Pack
    } else {
      store_pack(to, outputs);
    }
  }

  const StreamArguments& arguments_;
  bool wide_;
  Output* first_;  ///< this thread's first place in the next plane
  int room_x_;     ///< the block's outputs from there on
  int room_y_;
};

}  // namespace faltung::detail::gpu
