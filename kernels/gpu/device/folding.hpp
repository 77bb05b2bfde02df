// Finds the samples of a tile's rows and columns in the input.
#pragma once

#include "kernels/gpu/device/block.hpp"

namespace faltung::detail::gpu {

/// The offset along the outer axes, with the filtered ones among them at their nth combination of taps. With layers, n
/// counts the tiles along the first of them, from the first tap of layer 0.
template <int layers, bool again>
FALTUNG_DEVICE Folded<Index> fold_middle(const StreamArguments& arguments, const ThreadBlock& block, unsigned n) {
  Folded<Index> sum{0, 1};
  unsigned digits = block.outer;
  FALTUNG_NO_UNROLL
  for (int a = 0; a < arguments.outer_rank; ++a) {
    const TileAxis& along = arguments.outer[a];
    const bool layered = layers > 1 && a == 0;
    const Index first = along.origin + Index{along.tiles.take_from(digits)} * (layered ? layers : along.step);
    const Folded<Index> at =
        along.fold<again>(first + Index{layered ? n : along.taps.take_from(n)} * along.dilation.value);
    sum = {sum.index + at.index * along.input_stride, sum.sign * at.sign};
  }
  return sum;
}

/// One row of a stage, folded along every axis but x.
template <class S>
FALTUNG_DEVICE Line fold_line(const StreamArguments& arguments, const ThreadBlock& block, int stage, int line) {
  constexpr Spec spec = S::spec();
  const Frame frame = frame_for<S>(arguments);
  const int tile = spec.streams ? line / frame.rows : 0;
  const int row = line - tile * frame.rows;
  const int slot = tile / spec.stacked_tiles();
  const int round = spec.streams ? stage / frame.middle_taps : 0;
  const int middle = stage - round * frame.middle_taps + tile % spec.stacked_tiles();
  const int step = round * spec.blocking.steps + slot / spec.planes_a_step();
  const int plane = step * spec.step_z + slot % spec.planes_a_step();
  if (row >= (block.outputs_y - 1) * frame.step_y + frame.taps_y ||
      plane >= (block.outputs_z - 1) * spec.step_z + spec.taps_z ||
      (spec.blocking.layers > 1 && middle >= block.layers - 1 + spec.middle_taps)) {
    return {arguments.input, Line::unused, 0};
  }
  const Folded<Index> y =
      arguments.y.fold<S::spec().folds_again>(block.input_y + Index{row} * arguments.y.dilation.value);
  const Folded<Index> z =
      spec.streams ? arguments.z.fold<S::spec().folds_again>(block.input_z + Index{plane} * arguments.z.dilation.value)
                   : Folded<Index>{0, 1};
  const Folded<Index> outer = frame.has_middle
                                  ? fold_middle<spec.blocking.layers, spec.folds_again>(arguments, block, middle)
                                  : Folded<Index>{block.input, 1};
  const Index offset = outer.index + z.index * arguments.z.input_stride + y.index * arguments.y.input_stride +
                       (block.input_x + block.body_begin) * (spec.unit_stride ? 1 : arguments.x.input_stride);
  const int sign = outer.sign * z.sign * y.sign;
  return {static_cast<const typename S::Input*>(arguments.input) + offset, sign, sign == 0 ? 0 : block.body_length};
}

/// The nth column of the rim, folded along x.
template <class S>
FALTUNG_DEVICE RimColumn fold_column(const StreamArguments& arguments, const ThreadBlock& block, int nth) {
  const Frame frame = frame_for<S>(arguments);
  const Index length = arguments.x.input_extent * frame.group;
  const int column = nth < block.left_rim ? frame.skew + nth : block.end - block.rim + nth;
  const Index index = block.input_x + column;
  if (index >= 0 && index < length) return {column - block.body_begin, column, 1};

  // Whole groups are folded. The distance from the side is small, so it is divided in 32 bits.
  const auto beyond = static_cast<int>(index < 0 ? index : index - length);
  const int groups = (beyond < 0 ? beyond - frame.group + 1 : beyond) / frame.group;
  const Folded<Index> at =
      arguments.x.fold<S::spec().folds_again>(beyond < 0 ? groups : arguments.x.input_extent + groups);
  return {at.index * frame.group + (beyond - groups * frame.group) - block.input_x - block.body_begin, column, at.sign};
}

}  // namespace faltung::detail::gpu
