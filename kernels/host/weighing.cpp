#include "kernels/model/weighing.hpp"

#include <array>

#include "kernels/host/sums.hpp"
#include "kernels/host/vectorized.hpp"

namespace faltung::detail::host {
namespace {

constexpr Index least_of_a_task = 1 << 16;

template <class Arithmetic, Weighing step>
void weigh_run(const Problem& problem, const Operands& operands, Index begin, Index end) {
  // Copies, which no store can change.
  const Problem own = problem;
  const Operands arrays = operands;
  const Weigher<Arithmetic> weigher{own, arrays};
  Index alike = 1;  // elements in a row that have one filter
  for (int a = own.rank - 1; a >= 0 && own.axes[a].bank_stride == 0; --a) alike *= own.axes[a].output_extent;
  if (step == Weighing::split) alike = end;
  Index period = 1;  // after which the filters repeat
  for (int a = 0; a < own.rank; ++a) {
    if (period > 1 || own.axes[a].bank_stride != 0) period *= own.axes[a].output_extent;
  }
  constexpr Index most_listed = 512;
  if (alike < 32 && period <= most_listed) {
    std::array<typename Arithmetic::Weight, most_listed> totals;
    const Index count = lesser(most_listed / period * period, end - begin);
    for (Index n = 0; n < count; ++n) totals[n] = n < period ? weigher.total_of(begin + n) : totals[n - period];
    for (; begin < end; begin += count) {
      for (Index n = 0, stop = lesser(count, end - begin); n < stop; ++n)
        weigher.template write<step>(begin + n, weigher.template read<step>(begin + n), totals[n]);
    }
  }
  while (begin < end) {
    const auto total = weigher.total_of(begin);
    for (const Index stop = lesser(end, (begin / alike + 1) * alike); begin < stop; ++begin)
      weigher.template write<step>(begin, weigher.template read<step>(begin), total);
  }
}

}  // namespace

void weigh(const Problem& problem, const Operands& operands, const Threads& threads) {
  const Index count = problem.output_count();
  const bool checks = problem.weighing == Weighing::check;
  if (checks) *static_cast<unsigned*>(operands.output) = 0;
  // Tasks that check would race for the gate.
  const auto tasks = static_cast<int>(checks ? 1 : lesser<Index>(threads.count, count / least_of_a_task + 1));
  with_arithmetic(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    if constexpr (Arithmetic::renormalizes) {
      with_step(problem.weighing, [&]<Weighing step>(Step<step>) {
        threads.for_each(tasks, [&](int task) {
          vectorized([&] {
            weigh_run<Arithmetic, step>(problem, operands, count * task / tasks, count * (task + 1) / tasks);
          });
        });
      });
    }
  });
}

}  // namespace faltung::detail::host
