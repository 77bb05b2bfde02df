// How FFT gives way to the direct kernels, where the samples would make it the slower.
//
// The first transforms of a block kernel, its *scouts*, are from all over the array, and the blocks add up what these
// cost. Around a vendor's transforms, every output that is left to a direct sum is counted. If the cost passes a limit,
// the gate opens: the rest of the work ends at once, and the launches that follow, which end at once otherwise, write
// every output. Whether it opens depends on the samples alone.
#pragma once

#include "kernels/fft/device/arguments.hpp"

#include "primitives.hpp"

namespace faltung::detail::fft {

struct Gate {
  const Arguments& arguments;

  FALTUNG_DEVICE bool is_open() const {
    return arguments.gate != nullptr && *static_cast<const volatile unsigned*>(&arguments.gate->is_open) != 0;
  }

  /// The order of a block kernel's transforms: the scouts, and then the others.
  FALTUNG_DEVICE unsigned transform_at(unsigned turn) const {
    const unsigned stride = arguments.turns / gate_scouts;
    if (arguments.gate == nullptr || turn >= stride * gate_scouts) return turn;
    if (turn < gate_scouts) return turn * stride;
    return turn - gate_scouts + (turn - gate_scouts) / (stride - 1) + 1;
  }

  /// In the units of the Ledger.
  FALTUNG_DEVICE void book(unsigned cost) const {
    if (gpu::atomic_add(&arguments.gate->cost, cost) + cost > arguments.gate_limit) arguments.gate->is_open = 1;
  }
};

}  // namespace faltung::detail::fft
