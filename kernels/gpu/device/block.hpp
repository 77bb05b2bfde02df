// The part of a Problem that one block of a streaming kernel does.
#pragma once

#include "kernels/gpu/device/arguments.hpp"
#include "kernels/gpu/device/pack.hpp"

namespace faltung::detail::gpu {

/// A kernel is described by a type S with `Input`, `Staged` (the samples in shared memory), `Output`, `Arithmetic`,
/// `Taps` (a TapList) and a constexpr `spec()`.
template <class S>
FALTUNG_DEVICE Frame frame_for(const StreamArguments& arguments) {
  if constexpr (S::spec().walk == Walk::masked) {
    return arguments.frame;
  } else {
    constexpr Frame frame = frame_of(S::spec());
    return frame;
  }
}

/// The row of threads that `thread` is in.
template <class S>
FALTUNG_DEVICE int thread_row(const Frame& frame, unsigned thread) {
  constexpr Spec spec = S::spec();
  if constexpr (spec.walk == Walk::masked) {
    return static_cast<int>(thread >> frame.threads_x_log2);
  } else {
    return spec.blocking.threads_y * spec.blocking.layers == 1 && spec.blocking.threads_x % spec.warp == 0
               ? 0
               : static_cast<int>(thread / spec.blocking.threads_x);
  }
}

/// The layer that a row of threads is in. It is past the last for those that fill up a warp.
template <class S>
FALTUNG_DEVICE int layer_of(int row) {
  constexpr Blocking blocking = S::spec().blocking;
  return blocking.layers == 1 ? 0 : static_cast<int>(static_cast<unsigned>(row) / blocking.threads_y);
}

/// Whether the kernel has a path that copies the bodies of the rows in packs wider than their alignment demands.
template <class S>
inline constexpr bool can_load_wide = is_same<typename S::Input, typename S::Staged> &&
                                      (S::spec().load_bytes > static_cast<int>(alignof(typename S::Input)));

/// A block's outputs along y or z.
struct Stretch {
  Index input;   ///< the index of their first sample
  Index output;  ///< the offset of the first
  int outputs;
};

/// Takes the phase and the tile from the low digits of a pillar's index. The block has the nth of the tile's `parts`.
FALTUNG_DEVICE Stretch take_stretch(const TileAxis& along, int part, unsigned& digits, int parts = 1,
                                    unsigned nth = 0) {
  const unsigned phase = along.phases.take_from(digits);
  const unsigned length = part * along.phases.value;
  const Index first = phase + Index{along.tiles.take_from(digits) * parts + nth} * length;
  const Index left = greater<Index>(along.output_extent - first, 0);
  auto outputs = static_cast<unsigned>(lesser<Index>(left, length)) + along.phases.value - 1;
  along.phases.take_from(outputs);
  return {along.origin + first * along.step, first * along.output_stride, static_cast<int>(outputs)};
}

/// Splits the columns that the block needs into the body and the rim.
template <class S>
FALTUNG_DEVICE void split_columns(const StreamArguments& arguments, const Frame& frame, ThreadBlock& block) {
  constexpr Spec spec = S::spec();
  constexpr unsigned width = spec.load_width();
  block.end = frame.skew + spec.sample_of(block.outputs_x - 1) + frame.reach_x + 1;
  const auto clamped = [&](Index column) {
    return static_cast<unsigned>(greater<Index>(lesser<Index>(column, frame.columns), 0));
  };
  const unsigned first = clamped(-block.input_x);
  const unsigned last = clamped(arguments.x.input_extent * frame.group - block.input_x);
  const bool wide = can_load_wide<S> && arguments.wide_loads;
  block.body_begin = static_cast<int>(wide ? round_up(first, width) : greater<unsigned>(first, frame.skew));
  const unsigned end =
      wide ? lesser(last / width * width, round_up<unsigned>(block.end, width)) : lesser<unsigned>(last, block.end);
  const int body_end = greater(static_cast<int>(end), block.body_begin);
  block.body_length = body_end - block.body_begin;
  block.left_rim = greater(lesser(block.body_begin, block.end) - frame.skew, 0);
  block.rim = block.left_rim + greater(block.end - greater(body_end, frame.skew), 0);
  block.rim_lanes_log2 = ceil_log2(lesser(block.rim, frame.threads & -frame.threads));
}

/// Turns a block's index into that of its pillar, and returns its chunk.
FALTUNG_DEVICE unsigned take_chunk(const Order& order, unsigned& digits) {
  unsigned chunk = order.band_blocks.take_from(digits);
  const Divisor pillars = digits == order.last_band ? order.last_pillars : order.pillars;
  digits = digits * order.pillars.value + pillars.take_from(chunk);
  return chunk;
}

/// Pillars count through x, y, the tiers and the outer axes in that order, so that those which share a halo run
/// together.
template <class S>
FALTUNG_DEVICE ThreadBlock locate_block(const StreamArguments& arguments, unsigned digits) {
  constexpr Spec spec = S::spec();
  const Frame frame = frame_for<S>(arguments);
  const unsigned chunk = spec.streams ? take_chunk(arguments.order, digits) : 0;
  const Index first = Index{arguments.x.tiles.take_from(digits)} * frame.outputs_x;
  const Stretch y = take_stretch(arguments.y, frame.outputs_y, digits);
  const Stretch z = spec.streams ? take_stretch(arguments.z, arguments.chunk, digits, arguments.order.chunks, chunk)
                                 : Stretch{0, 0, 1};

  ThreadBlock block{};
  block.outputs_x = static_cast<int>(lesser<Index>(arguments.x.output_extent - first, frame.outputs_x));
  block.starts_rows = first == 0;
  block.ends_rows = first + block.outputs_x == arguments.x.output_extent;
  block.outputs_y = y.outputs;
  block.outputs_z = z.outputs;
  block.layers = 1;
  block.outer = digits;
  block.input_x = arguments.x.origin + first * spec.step_x - frame.skew;
  block.input_y = y.input;
  block.input_z = z.input;
  block.output = first * arguments.x.output_stride + y.output + z.output;
  constexpr bool may_alter = spec.may_fill || spec.may_negate;
  const Index last_row =
      y.input + Index{(y.outputs - 1) * frame.step_y + frame.taps_y - 1} * arguments.y.dilation.value;
  block.alters_rows = may_alter && arguments.y.alters<spec.folds_again>(y.input, last_row);
  FALTUNG_NO_UNROLL
  for (int a = 0; a < arguments.outer_rank; ++a) {
    const TileAxis& along = arguments.outer[a];
    const int layers = a == 0 ? spec.blocking.layers : 1;
    const Index index = Index{along.tiles.take_from(digits)} * layers;
    if (layers > 1) block.layers = static_cast<int>(lesser<Index>(along.output_extent - index, layers));
    block.input += index * along.input_stride;
    block.output += index * along.output_stride;
    block.weights += index * along.bank_stride;
    if (may_alter && frame.has_middle) {
      const Index low = along.origin + index * along.step;
      block.alters_rows |=
          along.alters<spec.folds_again>(low, low + layers - 1 + Index{along.taps.value - 1} * along.dilation.value);
    }
  }
  split_columns<S>(arguments, frame, block);
  if constexpr (spec.streams) {
    const int planes = (z.outputs - 1) * spec.step_z + spec.taps_z;
    const auto planes_before = [&](Index index) {
      const Index distance = lesser(greater<Index>(index - z.input, 0), Index{planes} * arguments.z.dilation.value);
      auto count = static_cast<unsigned>(distance) + arguments.z.dilation.value - 1;
      arguments.z.dilation.take_from(count);
      return static_cast<int>(count);
    };
    block.plain_begin = planes_before(0);
    block.plain_end = planes_before(arguments.z.input_extent);
  }
  return block;
}

}  // namespace faltung::detail::gpu
