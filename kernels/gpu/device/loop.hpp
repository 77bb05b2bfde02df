// A loop that a constant decides whether to unroll.
#pragma once

#include <faltung/detail/model/basics.hpp>

#include "primitives.hpp"

namespace faltung::detail::gpu {

/// Calls `body(i)` for each multiple of `step` below `end`. A count in the pragma is no substitute: clang makes that
/// many copies of the body before it knows `end`.
template <bool unrolled, class Body>
FALTUNG_DEVICE void repeat(int end, int step, const Body& body) {
  if constexpr (unrolled) {
    FALTUNG_UNROLL
    for (int i = 0; i < end; i += step) body(i);
  } else {
    FALTUNG_NO_UNROLL
    for (int i = 0; i < end; i += step) body(i);
  }
}

}  // namespace faltung::detail::gpu
