#include "kernels/host/engine.hpp"

#include "kernels/host/cycles.hpp"
#include "kernels/host/formula/kernel.hpp"
#include "kernels/host/gather/phases.hpp"
#include "kernels/host/sums.hpp"
#include "kernels/model/gradient.hpp"
#include "kernels/model/value.hpp"

namespace faltung::detail::host {
namespace {

/// For a Problem whose weights are not known. Long integers are likely to fit in 64 bits.
Problem as_expected(Problem problem) {
  if (holds_long_integers(problem.sum_type)) problem.sum_type = problem.weight_type = ElementType::int64;
  return problem;
}

/// Whether a separable filter is better run as a pass for each factor, or a renormalized one as two plain filters.
bool is_better_apart(const Problem& problem, const Tiling& tiling) {
  if (!tiling.fits) return true;
  if (problem.form != Form::separable && !problem.renormalize) return false;
  // The first factor is applied to the halo of all the others, again in each tile.
  double repeats = 1;
  for (int a = 0; a < tiling.rank - 1 && problem.form == Form::separable; ++a) {
    const TileAxis& axis = tiling.axes[a];
    const double staged = 1.0 * axis.tiles * axis.phases * (axis.tile + axis.overhang);
    repeats *= greater(1.0, staged / static_cast<double>(axis.output_extent * axis.step));
  }
  // Apart, the sums may be gathered, and each launch may move its elements one by one.
  const double filters = problem.renormalize ? 2 : 1;
  const double launches = filters * (problem.form == Form::separable ? problem.filtered_rank() : 1) + 4 * (filters - 1);
  const double taps =
      filters * static_cast<double>(problem.weight_count()) * tiling.sum_bytes / tiling.set.vector_bytes;
  const double apart = launches * 5 * cycles::block + static_cast<double>(problem.output_count()) *
                                                          (launches * cycles::element + cycles::gathered_tap * taps);
  return repeats > 2 || cycles_of(tiling, problem.weight_count()) > apart;
}

class HostKernel final : public PreparedKernel {
 public:
  HostKernel(const Problem& problem, const Conditions& conditions)
      : threads_(conditions.site.threads.count),
        needs_weights_(problem.form == Form::sparse && conditions.host_weights == nullptr),
        sums_(as_expected(conditions.host_weights == nullptr
                              ? problem
                              : as_summed(problem, {.weights = conditions.host_weights}, {})),
              problem, conditions.host_weights, instruction_set(), threads_, Kernels::fastest, conditions.compilation) {
  }

  /// It chooses anew only for another number of threads, or once it has seen the weights or the range of integers.
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    const Threads& threads = context.site.threads;
    const auto run_summed = [&](const Problem& summed) {
      if (threads.count == threads_ && summed == sums_.summed() && !needs_weights_)
        return sums_.run(problem, operands, threads);
      Sums(summed, problem, operands.weights, sums_.tiling().set, threads.count,
           problem.border.has_wall() ? Kernels::tiles : Kernels::fastest)
          .run(problem, operands, threads);
    };
    holds_integers(problem.sum_type) ? run_summed(as_summed(problem, operands, threads)) : run_summed(problem);
  }

  bool serves_any_operands() const override { return sums_.summed().form != Form::sparse; }

  const Sums& sums() const { return sums_; }

  std::string name() const override { return sums_.name(); }
  std::string describe() const override { return "kernel: " + name() + "\ntile: " + sums_.describe_tile() + "\n"; }

 private:
  int threads_;
  bool needs_weights_;
  Sums sums_;
};

struct HostWeighing final : WeighingKernel {
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    weigh(problem, operands, context.site.threads);
  }
};

struct HostChore final : ChoreKernel {
  using ChoreKernel::ChoreKernel;
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    (is_gradient(problem.chore) ? sum_gradient : cross_border)(problem, operands, context.site.threads);
  }
};

class HostEngine final : public ComputeEngine {
 public:
  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    if (problem.weighing != Weighing::none) return {std::make_shared<HostWeighing>()};
    if (problem.chore != Chore::none) return {std::make_shared<HostChore>(problem)};
    const auto kernel = std::make_shared<HostKernel>(problem, conditions);
    if (conditions.may_decline && is_better_apart(problem, kernel->sums().tiling()))
      return Offer::declined("a tile would be mostly halo, or too large");
    return {kernel};
  }

  bool fuses(const Problem& problem, bool /*on_host*/) const override {
    const Problem expected = as_expected(problem);
    return !is_better_apart(problem, Tiling(expected, instruction_set(), 1));
  }

  Offer prepare_walled(const Problem& problem, const Conditions& conditions) const override {
    if (holds_integers(problem.sum_type) || problem.renormalize || conditions.host_weights == nullptr) return {};
    const auto kernel = std::make_shared<HostKernel>(problem, conditions);
    const Tiling& tiling = kernel->sums().tiling();
    const bool takes_it =
        kernel->sums().knows_walls() && tiling.lane().number == problem.rank - 1 && !is_better_apart(problem, tiling);
    return {takes_it ? kernel : nullptr};
  }

  Offer join(std::span<const JoinedPhase> phases, const Conditions& conditions) const override {
    return join_phases(phases, conditions);
  }

  formula::Offer fuse(const formula::Formula& formula, const Conditions& /*conditions*/) const override {
    return in_rows(formula);
  }

  double picoseconds(const formula::Formula& formula, const Conditions& conditions) const override {
    return picoseconds_in_rows(formula, conditions.site.threads.count);
  }

  Cost cost(const Problem& problem, Device /*device*/) const override {
    return {cost_of_taps(problem, 11.0 * 64 / instruction_set().vector_bytes)};
  }
};

}  // namespace

const ComputeEngine& engine() {
  static constexpr HostEngine instance;
  return instance;
}

}  // namespace faltung::detail::host
