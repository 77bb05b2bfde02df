#include "mpi/plans.hpp"

#include <faltung/mpi.hpp>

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

Indices block_extents(MPI_Comm grid, const View& input, const Filter& filter, const Options& options) {
  return with_filter(filter, [&](const auto& weights) { return mpi::output_extents(grid, input, weights, options); });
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

}  // namespace faltung::test
