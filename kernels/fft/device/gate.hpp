// How FFT gives way to the direct kernels, where the samples would make it the slower.
//
// A share of the transforms, the *scouts*, are from all over the array. They are *rehearsed*: their samples are looked
// at, and what they would cost is booked, but nothing is transformed or written. If the cost passes a limit, the gate
// opens: the rest of the work ends at once, and the launches that follow, which end at once otherwise, write every
// output. Whether it opens depends on the samples alone.
//
// A call that does not read its old outputs may write some before it gives way, which spares it most of the rehearsal.
// A block then finishes an ordinary scout at once, and around a vendor's transforms the cost is booked as they run.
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
    const unsigned stride = arguments.transform_stride;
    if (stride == 1 || turn >= stride * gate_scouts) return turn;
    if (turn < gate_scouts) return turn * stride;
    return turn - gate_scouts + (turn - gate_scouts) / (stride - 1) + 1;
  }

  /// Whether the rehearsal has finished it.
  FALTUNG_DEVICE bool is_done(unsigned turn) const {
    return turn < gate_scouts && arguments.gate != nullptr && arguments.gate->is_done[turn];
  }

  /// In the units of the Ledger.
  FALTUNG_DEVICE void book(unsigned cost) const {
    if (arguments.gate_limit == 0) return;
    if (gpu::atomic_add(&arguments.gate->cost, cost) + cost > arguments.gate_limit || cost > arguments.scout_limit)
      arguments.gate->is_open = 1;
  }
};

}  // namespace faltung::detail::fft
