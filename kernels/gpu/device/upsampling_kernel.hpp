// The kernel for all phases of an upsampled filter.
#pragma once

#include "kernels/gpu/device/arguments.hpp"
#include "kernels/model/upsampling.hpp"

#include "primitives.hpp"

namespace faltung::detail::gpu {

/// It has no loop, out of which the compiler would hoist more than the registers hold.
template <class Arithmetic, int... most_taps>
FALTUNG_DEVICE void upsampling_kernel(const Upsampling<Arithmetic, most_taps...>& upsampling) {
  const Index thread = Index{block_index()} * general_threads + thread_index();
  if (thread < upsampling.shape.threads) upsampling(thread);
}

}  // namespace faltung::detail::gpu
