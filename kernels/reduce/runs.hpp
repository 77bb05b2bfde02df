// The host's loop over one run of a reduction.
#pragma once

#include <algorithm>
#include <numeric>

#include <faltung/detail/model/reduction.hpp>

namespace faltung::detail::reduction {

/// Independent chains, which fill the vector registers and hide the latency of an addition.
inline constexpr int lanes = 16;

template <class F, class T, class Stride>
typename F::Value fold_run(const T* data, Index count, Stride stride, typename F::Value value) {
  Index i = 0;
  if (count >= 2 * lanes) {
    typename F::Value chains[lanes];
    std::fill_n(chains, lanes, F::identity());
    for (; i + lanes <= count; i += lanes)
      for (int lane = 0; lane < lanes; ++lane) chains[lane] = F::add(chains[lane], data[(i + lane) * stride]);
    value = std::accumulate(chains, chains + lanes, value, [](const auto& a, const auto& b) { return F::merge(a, b); });
  }
  for (; i < count; ++i) value = F::add(value, data[i * stride]);
  return value;
}

}  // namespace faltung::detail::reduction
