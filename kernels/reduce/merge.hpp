// How the threads of a block join their parts of a reduction.
#pragma once

#include <faltung/detail/model/reduction.hpp>

#include "primitives.hpp"

namespace faltung::detail::reduction {

/// Merges the values of the first `count` threads, eight at a time, and gives thread 0 the result. It goes through
/// shared memory and not through warps, whose width differs between vendors.
template <class F>
FALTUNG_DEVICE typename F::Value merge_block(typename F::Value value, int count, AnyValue* shared) {
  auto* const values = reinterpret_cast<typename F::Value*>(shared);
  const auto thread = static_cast<int>(gpu::thread_index());
  while (count > 1) {
    const int left = ceil_div(count, 8);
    if (thread >= left && thread < count) values[thread] = value;
    gpu::sync_block();
    if (thread < left)
      for (int i = thread + left; i < count; i += left) value = F::merge(value, values[i]);
    count = left;
  }
  return value;
}

}  // namespace faltung::detail::reduction
