#include "kernels/host/formula/kernel.hpp"

#include "kernels/host/formula/worker.hpp"
#include "kernels/host/scratch.hpp"

namespace faltung::detail::host {
namespace {

/// Fewer are done sooner than another thread wakes.
constexpr Index least_terms_a_task = 1 << 16;

struct RowKernel final : formula::Kernel {
  explicit RowKernel(const formula::Formula& formula) : routines(formula) {}

  void run(const formula::Values& values, const Site& site) const override {
    const formula::Formula& formula = routines.formula;
    const Index useful =
        formula.size() / ceil_div(least_terms_a_task, std::ssize(formula.terms) + std::ssize(formula.taps)) + 1;
    const Index tasks = lesser(lesser<Index>(site.threads.count, useful), parts());
    const Scratch scratch(tasks * routines.bytes);
    site.threads.for_each(static_cast<int>(tasks), [&](int n) {
      do_parts(routines, values, scratch.data() + n * routines.bytes, parts() * n / tasks, parts() * (n + 1) / tasks);
    });
  }

  std::string describe() const override {
    using std::to_string;
    std::size_t loops = routines.main.lines.size();
    for (const Cache& cache : routines.caches) loops += cache.routine.lines.size();
    return std::string(instruction_set().name) + "_rows, " + to_string(loops) + " loops over " +
           to_string(routines.tile) + " rows of " + to_string(routines.segment) + "; " +
           to_string(routines.bytes / 1024) + " KiB a thread";
  }

  Index parts() const override { return parts_of(routines); }

  Routines routines;
};

}  // namespace

formula::Offer in_rows(const formula::Formula& formula) {
  auto kernel = std::make_shared<RowKernel>(formula);
  if (!kernel->routines.obstacle.empty()) return {nullptr, kernel->routines.obstacle};
  return {std::move(kernel)};
}

/// A core's time for its loops and for its share of the traffic, of which only a part hides behind the other.
double picoseconds_in_rows(const formula::Formula& formula, int threads) {
  constexpr double a_vector = 450;
  constexpr double a_row = 15e3;
  constexpr double a_moved_byte = 90;
  constexpr double own_cache = 1 << 20;
  const Routines routines(formula);
  if (!routines.obstacle.empty()) return unbounded_cost;
  const auto of_a_row = [&](const Routine& routine, Index length) {
    double bytes = 0;
    for (const Line& line : routine.lines)
      bytes += 1.0 * line.bytes * (line.machine != nullptr ? static_cast<double>(line.instructions.size()) : 4);
    return a_row + bytes * static_cast<double>(length) / instruction_set().vector_bytes * a_vector;
  };
  double loops = of_a_row(routines.main, routines.segment);
  for (const Cache& cache : routines.caches)
    loops += cache.repeats * of_a_row(cache.routine, lesser(routines.segment + 2 * cache.halo, routines.longest_row));
  loops *= greater(static_cast<double>(routines.bytes) / own_cache, 1.0) / static_cast<double>(routines.segment);
  double bytes = 0;
  for (const formula::Layout& layout : formula.layouts)
    bytes += layout.strides[formula.rank - 1] != 0 ? size_of(layout.type) : 0;
  const double elements = static_cast<double>(formula.size()) / threads;
  const double traffic = bytes * elements > 2 * own_cache ? bytes * a_moved_byte : 0;
  return elements * (greater(loops, traffic) + 0.5 * lesser(loops, traffic));
}

}  // namespace faltung::detail::host
