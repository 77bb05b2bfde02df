#include <algorithm>
#include <numeric>

#include <faltung/kernels/reduce/engine.hpp>

namespace faltung::detail::reduction {
namespace {

/// The elements are cut into parts by their number alone; the threads share the parts out.
constexpr Index max_parts = 256;
constexpr Index least_part_size = 1 << 15;

/// Independent chains, which fill the vector registers and hide the latency of an addition.
constexpr int lanes = 16;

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
  const auto work = [&](int n) {
    partials[n] = fold_part<F, T>(job, n * part_size, lesser((n + 1) * part_size, size));
  };
  if (threads.count > 1 && parts > 1) {
    threads.run(threads.context, parts, {[](const void* f, int n) { (*static_cast<decltype(work)*>(f))(n); }, &work});
  } else {
    for (int n = 0; n < parts; ++n) work(n);
  }
  const auto merge = [](const auto& a, const auto& b) { return F::merge(a, b); };
  F::finish(job, std::accumulate(partials, partials + parts, F::identity(), merge));
}

}  // namespace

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

void run_on_host(const Job& job, const host::Threads& threads) {
  with_type(job.type, [&]<class T>(Tag<T>) {
    with_fold<Wide<T>>(job.operation, [&]<class F>(F) { fold_all<F, T>(job, threads); });
  });
}

}  // namespace faltung::detail::reduction
