// The type in which the host sums integers.
#include <atomic>
#include <cstddef>
#include <cstring>

#include "kernels/host/sums.hpp"
#include "kernels/model/ranges.hpp"

namespace faltung::detail::host {
namespace {

/// The bits that are set in the magnitude of any sample of a run, where a negative one counts as its complement.
template <class T>
UInt64 bits_of_run(const std::byte* first, Index count, Index stride) {
  UInt64 bits = 0;
  for (Index n = 0; n < count; ++n) {
    T sample;
    std::memcpy(&sample, first + n * stride * Index{sizeof(T)}, sizeof(T));
    if constexpr (is_same<T, UInt64>) {
      bits |= sample;
    } else {
      const auto value = convert<Int64>(sample);
      bits |= static_cast<UInt64>(value ^ value >> 63);
    }
  }
  return bits;
}

/// At least the largest magnitude of the samples that the outputs read, if that is below 2^63.
double largest_sample(const Problem& problem, const void* input, const Threads& threads) {
  Stretch read[max_rank];
  Index count = 1;
  for (int a = 0; a < problem.rank; ++a) {
    read[a] = problem.axes[a].samples_read();
    count *= read[a].end - read[a].begin;
  }
  const int last = problem.rank - 1;
  const auto scan = with_stored_type(problem.input_type, [](auto tag) {
    using T = typename decltype(tag)::Type;
    return bits_of_run<Conditional<is_exact<T>, T, Int64>>;
  });
  const auto tasks = static_cast<int>(lesser<Index>(threads.count, count / 32768 + 1));
  const Index share = ceil_div<Index>(count, tasks);
  std::atomic<UInt64> all = 0;
  threads.for_each(tasks, [&](int task) {
    UInt64 bits = 0;
    for (Index n = task * share, end = lesser(n + share, count); n < end;) {
      Index offset = 0;
      for (Index a = last, rest = n; a >= 0; rest /= read[a].end - read[a].begin, --a) {
        offset += (read[a].begin + rest % (read[a].end - read[a].begin)) * problem.axes[a].input_stride;
      }
      const Index width = read[last].end - read[last].begin;
      const Index run = lesser(width - n % width, end - n);
      bits |= scan(static_cast<const std::byte*>(input) + offset * size_of(problem.input_type), run,
                   problem.axes[last].input_stride);
      n += run;
    }
    all |= bits;
  });
  return static_cast<double>(all) + 1;
}

}  // namespace

Problem as_summed(const Problem& problem, const Operands& operands, const Threads& threads) {
  if (!holds_integers(problem.sum_type)) return problem;
  if (problem.input_type == ElementType::int1024 || problem.output_type == ElementType::int1024) return problem;
  const double gain = problem.form == Form::copy ? 1 : gain_of(problem, operands.weights);
  double bound = bound_of(problem, gain, largest_of(problem.input_type));
  if (bound >= 0x1p63 && holds_long_integers(problem.sum_type)) {
    bound =
        operands.input == nullptr ? 0x1p62 : bound_of(problem, gain, largest_sample(problem, operands.input, threads));
    if (bound >= 0x1p63) return problem;
  }
  Problem narrow = problem;
  narrow.weight_type = narrow.sum_type =
      problem.form == Form::copy || bound >= 0x1p52 ? ElementType::int64 : exact_sums_for(problem, bound);
  narrow.is_uncut = true;
  return narrow;
}

}  // namespace faltung::detail::host
