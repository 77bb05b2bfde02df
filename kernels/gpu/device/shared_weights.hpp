// Brings a block's weights into shared memory.
#pragma once

#include "kernels/gpu/device/block.hpp"

namespace faltung::detail::gpu {

/// The weights that a kernel takes as its second parameter.
template <class S, class Weight = typename S::Arithmetic::Weight>
using WeightsFor = InlineWeights<Weight, S::spec().walk == Walk::masked ? inline_weight_bytes / sizeof(Weight)
                                         : S::spec().weights_in_memory  ? 1
                                                                        : greater(S::spec().weights, 1)>;

/// The index among the packed weights of tap x in the nth row of a filter's box, or -1 if a star has none there.
FALTUNG_DEVICE int packed_index(const StreamArguments& arguments, unsigned row, int x) {
  if (arguments.form != Form::star) return static_cast<int>(row * arguments.x.taps.value) + x;
  int index = arguments.centre_weight;
  int arms = 0;
  const auto visit = [&](const TileAxis& along, int tap) {
    if (tap == along.centre) return;
    index = along.first_weight + tap;
    ++arms;
  };
  visit(arguments.x, x);
  visit(arguments.y, static_cast<int>(arguments.y.taps.take_from(row)));
  FALTUNG_NO_UNROLL
  for (int a = 0; a < arguments.outer_rank; ++a) {
    visit(arguments.outer[a], static_cast<int>(arguments.outer[a].taps.take_from(row)));
  }
  return arms <= 1 ? index : -1;
}

/// Spreads the weights out for the masked walk, and sets the flag of each that counts.
template <class Arithmetic, class Weight>
FALTUNG_DEVICE void spread_weights(const StreamArguments& arguments, const Weight* packed) {
  const Frame& frame = arguments.frame;
  FALTUNG_NO_UNROLL
  for (unsigned n = thread_index(); n < arguments.spread_row.value * frame.middle_taps * frame.taps_y;
       n += frame.threads) {
    unsigned row = n;
    const int column = static_cast<int>(arguments.spread_row.take_from(row)) - frame.skew;
    auto x = static_cast<unsigned>(greater(column, 0));
    const bool is_tap = column >= 0 && column <= frame.reach_x && arguments.x.dilation.take_from(x) == 0;
    const int index = is_tap ? packed_index(arguments, row, static_cast<int>(x)) : -1;
    const Weight weight = index < 0 ? Weight{} : packed[index];
    const bool counts = index >= 0 && !(arguments.form == Form::sparse && Arithmetic::skips(weight));
    shared_at<Weight>(frame.weights_at)[n] = weight;
    shared_at<unsigned char>(frame.masks_at)[n] = counts ? 1 : 0;
  }
}

template <class S>
inline constexpr bool shares_weights = S::spec().walk == Walk::masked || S::spec().weights_in_memory;

/// Copies the weights to shared memory, if the kernel reads them there. They are `given` as a parameter, or else are in
/// memory.
template <class S, class Weight>
FALTUNG_DEVICE void stage_weights(const StreamArguments& arguments, const ThreadBlock& block, const Weight* given) {
  constexpr Spec spec = S::spec();
  const Frame frame = frame_for<S>(arguments);
  const auto* in_memory = static_cast<const Weight*>(arguments.weights);
  if constexpr (spec.walk == Walk::masked) {
    spread_weights<typename S::Arithmetic>(arguments, or_parameter(in_memory, given) + block.weights);
  } else if constexpr (spec.weights_in_memory) {
    for (int n = static_cast<int>(thread_index()); n < spec.weights; n += frame.threads) {
      shared_at<Weight>(frame.weights_at)[n] = in_memory[block.weights + spec.packed_index(n)];
    }
  }
}

}  // namespace faltung::detail::gpu
