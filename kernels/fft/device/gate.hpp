// How FFT gives way to the direct kernels, where the samples would make it the slower.
//
// The first blocks of a block kernel, its *scouts*, take tiles from all over the array, and add up what these cost
// them. Around a vendor's transforms, every output that is left to a direct sum is counted. If the cost passes a limit,
// the gate opens: the rest of the work ends at once, and the launches that follow, which end at once otherwise, write
// every output. Whether it opens depends on the samples alone.
#pragma once

#include <faltung/kernels/fft/device/arguments.hpp>

#include "primitives.hpp"

namespace faltung::detail::fft {

struct Gate {
  const Arguments& arguments;

  FALTUNG_DEVICE bool is_open() const {
    return arguments.gate != nullptr && *static_cast<const volatile unsigned*>(&arguments.gate->is_open) != 0;
  }

  /// The transform of this block.
  FALTUNG_DEVICE unsigned transform() const {
    const unsigned block = gpu::block_index();
    const unsigned stride = gpu::block_count() / gate_scouts;
    if (arguments.gate == nullptr || block >= stride * gate_scouts) return block;
    if (block < gate_scouts) return block * stride;
    return block - gate_scouts + (block - gate_scouts) / (stride - 1) + 1;
  }

  FALTUNG_DEVICE bool is_scout() const { return arguments.gate != nullptr && gpu::block_index() < gate_scouts; }

  /// In the units of the Ledger.
  FALTUNG_DEVICE void book(unsigned cost) const {
    if (gpu::atomic_add(&arguments.gate->cost, cost) + cost > arguments.gate_limit) arguments.gate->is_open = 1;
  }
};

}  // namespace faltung::detail::fft
