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

}  // namespace faltung::detail::host
