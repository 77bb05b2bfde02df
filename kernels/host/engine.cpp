#include <faltung/kernels/host/engine.hpp>

#include <algorithm>

#include <faltung/kernels/common/general.hpp>

namespace faltung::detail::host {
namespace {

struct Job {
  const Problem& problem;
  const Operands& operands;
  int tasks;
};

template <class Arithmetic>
void run_general(const void* data, int task) {
  using Sum = typename Arithmetic::Sum;
  const auto& [problem, operands, tasks] = *static_cast<const Job*>(data);
  const ArrayReader<Sum> reader{operands.input};
  const auto* weights = static_cast<const typename Arithmetic::Weight*>(operands.weights);
  const auto scaling = Scaling<Sum>::of(problem.alpha, problem.beta);
  const Index share = ceil_div<Index>(problem.output_count(), tasks);
  const Index end = std::min(problem.output_count(), share * (task + 1));
  for (Index n = share * task; n < end; ++n) {
    const Position position = output_position(problem, n);
    const Sum sum =
        GeneralSum<Arithmetic, ArrayReader<Sum>>(problem, reader, weights, problem.fill.as<Sum>(), position)();
    scaling.store_as(operands.output, problem.output_type, output_offset(problem, position), sum);
  }
}

}  // namespace

void run(const Problem& problem, const Operands& operands, const Threads& threads) {
  const Job job{problem, operands, problem.output_count() < 4096 ? 1 : threads.count};
  const Task task{with_arithmetic(problem, [](auto tag) { return &run_general<typename decltype(tag)::Type>; }), &job};
  job.tasks == 1 ? task.function(task.data, 0) : threads.run(threads.context, job.tasks, task);
}

std::string kernel_name(const Problem& /*problem*/) { return "general"; }

std::string describe(const Problem& problem) { return "kernel: " + kernel_name(problem) + "\ntile: one output\n"; }

bool prefers_passes(const Problem& problem) { return problem.form == Form::separable && problem.filtered_rank() > 1; }

}  // namespace faltung::detail::host
