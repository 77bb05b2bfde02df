#include <algorithm>
#include <numeric>

#include "kernels/reduce/engine.hpp"
#include "kernels/reduce/runs.hpp"

namespace faltung::detail::reduction {
namespace {

/// The elements are cut into parts by their number alone; the threads share the parts out.
constexpr Index max_parts = 256;
constexpr Index least_part_size = 1 << 15;

/// The elements numbered [begin, end), row after row.
template <class F, class T>
typename F::Value fold_part(const Job& job, Index begin, Index end) {
  typename F::Value value = F::identity();
  if (begin == end) return value;
  const Index width = job.extents[0], stride = job.strides[0];
  for (Index row = begin / width, column = begin % width; begin < end; ++row, column = 0) {
    const T* const data = static_cast<const T*>(job.data) + job.row_offset(row) + column * stride;
    const Index count = lesser(width - column, end - begin);
    value = stride == 1 ? fold_run<F>(data, count, std::integral_constant<Index, 1>{}, value)
                        : fold_run<F>(data, count, stride, value);
    begin += count;
  }
  return value;
}

template <class F, class T>
void fold_all(const Job& job, const host::Threads& threads) {
  const Index size = job.size();
  const Index part_size = greater(size / max_parts + 1, least_part_size);
  const int parts = static_cast<int>(greater<Index>(ceil_div(size, part_size), 1));
  typename F::Value partials[max_parts];
  threads.for_each(
      parts, [&](int n) { partials[n] = fold_part<F, T>(job, n * part_size, lesser((n + 1) * part_size, size)); });
  const auto merge = [](const auto& a, const auto& b) { return F::merge(a, b); };
  F::finish(job, std::accumulate(partials, partials + parts, F::identity(), merge));
}

}  // namespace

void run_on_host(const Job& job, const host::Threads& threads) {
  with_type(job.type, [&]<class T>(Tag<T>) {
    with_fold<Wide<T>>(job.operation, [&]<class F>(F) { fold_all<F, T>(job, threads); });
  });
}

}  // namespace faltung::detail::reduction
