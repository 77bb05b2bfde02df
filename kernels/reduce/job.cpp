// The order in which every engine walks an array.
#include <algorithm>
#include <numeric>

#include "kernels/reduce/engine.hpp"

namespace faltung::detail::reduction {

void set_axes(Job& job, std::span<const Index> extents, std::span<const Index> strides) {
  job.rank = 1;
  job.strides[0] = 1;
  job.extents[0] = std::find(extents.begin(), extents.end(), 0) == extents.end() ? 1 : 0;
  if (job.extents[0] == 0) return;

  // An axis that repeats its data goes last, so that the rows are the dense direction.
  const auto slowness = [&](std::size_t a) { return static_cast<UInt64>(magnitude(strides[a])) - 1; };
  std::size_t order[max_rank];
  std::iota(order, order + max_rank, 0);
  std::stable_sort(order, order + extents.size(), [&](auto a, auto b) { return slowness(a) < slowness(b); });

  job.rank = 0;
  for (const std::size_t a : std::span(order, extents.size())) {
    if (extents[a] == 1) continue;
    const Index stride = magnitude(strides[a]);
    if (strides[a] < 0) job.data = static_cast<const char*>(job.data) - (extents[a] - 1) * stride * size_of(job.type);
    if (const int last = job.rank - 1; last >= 0 && stride == job.strides[last] * job.extents[last]) {
      job.extents[last] *= extents[a];
    } else {
      job.extents[job.rank] = extents[a];
      job.strides[job.rank++] = stride;
    }
  }
  job.rank = greater(job.rank, 1);
}

}  // namespace faltung::detail::reduction
