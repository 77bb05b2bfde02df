#include "mpi/plans.hpp"

#include <faltung/mpi.hpp>

#include "mpi/blocks.hpp"
#include "support/with_filter.hpp"

namespace faltung::test {
namespace {

using Line = Kokkos::View<double*, Kokkos::HostSpace>;

struct AddWithIndex {
  Line result;
  KOKKOS_FUNCTION void operator()(Index i, double sum) const { result(i) += 1000 * static_cast<double>(i) + sum; }
};

}  // namespace

DistributedPlan plan_on(MPI_Comm grid, StreamRef stream, const Staged& staged, const View& output,
                        mpi::Transport transport) {
  const Case& c = staged.c;
  const View input = staged.input.view();
  const auto plan = std::make_shared<mpi::Plan<>>(with_filter(staged.filter, [&](const auto& filter) -> mpi::Plan<> {
    if (c.op == Op::correlate) return mpi::plan_correlate(stream, grid, input, filter, output, c.options, transport);
    return mpi::plan_convolve(stream, grid, input, filter, output, c.options, transport);
  }));
  return {[plan](StreamRef on, const View& from, const View& to) { (*plan)(on, from, to); }, plan->describe(),
          plan->halo()};
}

Indices block_extents(MPI_Comm grid, const Staged& staged) {
  return with_filter(staged.filter, [&](const auto& weights) {
    return staged.c.op == Op::correlate ? mpi::output_extents(grid, staged.input.view(), weights, staged.c.options)
                                        : mpi::convolve_extents(grid, staged.input.view(), weights, staged.c.options);
  });
}

DistributedStep step_on(MPI_Comm grid, StreamRef stream, const Target::Step& function, const Arguments& inputs,
                        const Arguments& outputs, const Options& options) {
  const auto plan =
      std::make_shared<mpi::StepPlan>(mpi::plan_evaluate(stream, grid, function, inputs, outputs, options));
  return {[plan](StreamRef on, const Arguments& from, const Arguments& to) { (*plan)(on, from, to); }, plan->describe(),
          plan->halo()};
}

DistributedLoop loop_on(MPI_Comm grid, StreamRef stream, const Target::Step& function, const Arguments& inputs,
                        std::optional<Index> steps, const Options& options) {
  const auto plan =
      std::make_shared<mpi::LoopPlan>(steps ? mpi::plan_iterate(stream, grid, function, inputs, *steps, options)
                                            : mpi::plan_iterate(stream, grid, function, inputs, options));
  return {[plan](StreamRef on, const Arguments& state, std::optional<Index> count) { (*plan)(on, state, count); },
          plan->describe(), plan->depth()};
}

Halo halo_of(const Staged& staged) {
  const View input = staged.input.view();
  const View output = staged.output.view();
  return with_filter(staged.filter, [&](const auto& filter) {
    if (staged.c.op == Op::convolve) {
      return plan_convolve(calling_thread(), input, filter, output, staged.c.options).halo();
    }
    return plan_correlate(calling_thread(), input, filter, output, staged.c.options).halo();
  });
}

void run_empty_plan() { mpi::Plan<>()(calling_thread(), View(), View()); }

std::vector<double> through_sink(MPI_Comm grid, const std::vector<double>& values) {
  start_kokkos();
  const Kokkos::DefaultHostExecutionSpace exec;
  const Line block("block", values.size());
  const Line result("result", values.size());
  const Kokkos::View<double[3], Kokkos::HostSpace> taps("taps");
  std::copy(values.begin(), values.end(), block.data());
  for (int k = 0; k < 3; ++k) taps(k) = 1 << k;
  const auto output = sink(result, AddWithIndex{result});
  mpi::plan_correlate(exec, grid, block, taps, output, {.boundary = Boundary::wrap})(exec, block, output);
  exec.fence();
  return {result.data(), result.data() + result.size()};
}

std::pair<std::string, double> with_a_late_failure(MPI_Comm grid, bool fails) {
  start_kokkos();
  const Kokkos::DefaultHostExecutionSpace exec;
  const Line block("block", 8);
  const Line result("result", 8);
  const Kokkos::View<double[3], Kokkos::HostSpace> taps("taps");
  Kokkos::deep_copy(block, 1);
  Kokkos::deep_copy(taps, 1);
  const auto plan = mpi::plan_correlate(exec, grid, block, taps, result, {.boundary = wall(Boundary::constant, 1)});
  const std::string error =
      message_of([&] { fails ? plan(exec, block, sink(result, AddWithIndex{result})) : plan(exec, block, result); });
  plan(exec, block, result);
  return {error, result(7)};
}

}  // namespace faltung::test
