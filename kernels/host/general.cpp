// The host's scalar code, for what the tiled kernels leave.
#include "kernels/host/sums.hpp"

#include <faltung/detail/model/general.hpp>

namespace faltung::detail::host {
namespace {

template <class Sum, bool with_fma>
void store_sum(const Problem& problem, void* output, Index offset, const Sum& sum) {
  Scaling<Sum, with_fma>::of(problem.alpha, problem.beta).store_as(output, problem.output_type, offset, sum);
}

template <class Arithmetic>
void sum_outputs(const Problem& problem, const Operands& operands, int task, int tasks) {
  using Sum = typename Arithmetic::Sum;
  const ArrayReader<Sum> reader{operands.input};
  const auto* weights = static_cast<const typename Arithmetic::Weight*>(operands.weights);
  const Sum fill = problem.fill.as<Sum>();
  const Index share = ceil_div<Index>(problem.output_count(), tasks);
  const Index end = lesser(problem.output_count(), share * (task + 1));
  for (Index n = share * task; n < end; ++n) {
    const Position position = output_position(problem, n);
    const Sum sum = GeneralSum<Arithmetic, ArrayReader<Sum>>(problem, reader, weights, fill, position)();
    store_sum<Sum, true>(problem, operands.output, output_offset(problem, position), sum);
  }
}

template <class Sum, bool with_fma>
void accumulate_row(const Storing& storing, Byte* output, const Byte* row) {
  const RowFormat& format = storing.format;
  const auto* sums = reinterpret_cast<const Sum*>(row);
  for (Index p = 0; p < storing.pixels; ++p) {
    for (Index c = 0; c < format.channels; ++c) {
      store_sum<Sum, with_fma>(*storing.problem, output + p * format.pixel_stride + c * format.channel_stride, 0,
                               *sums++);
    }
  }
}

}  // namespace

void run_general(const Problem& problem, const Operands& operands, const Threads& threads) {
  const auto tasks = static_cast<int>(lesser<Index>(threads.count, problem.output_count()));
  const auto sum = with_arithmetic(problem, [](auto tag) { return sum_outputs<typename decltype(tag)::Type>; });
  threads.for_each(tasks, [&](int task) { sum(problem, operands, task, tasks); });
}

auto wide_accumulator(const Problem& problem, bool with_fma) -> decltype(Storing::accumulate_wide) {
  // The type in which Scaling::accumulated computes.
  const ElementType output = problem.output_type;
  const bool mixed = holds_integers(output) != holds_integers(problem.sum_type);
  const bool in_double = mixed && size_of(output) >= 4 && !holds_complex(output);
  const ElementType wide = common_type(problem.sum_type, in_double ? ElementType::float64 : output);
  if (problem.beta.is(0) || (wide == problem.sum_type && output != ElementType::uint64)) return nullptr;
  return with_arithmetic(problem, [&](auto tag) {
    using Sum = typename decltype(tag)::Type::Sum;
    return with_fma ? accumulate_row<Sum, true> : accumulate_row<Sum, false>;
  });
}

}  // namespace faltung::detail::host
