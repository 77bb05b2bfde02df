#include "kernels/host/engine.hpp"

#include "kernels/host/formula/kernel.hpp"
#include "kernels/host/sums.hpp"
#include "kernels/model/value.hpp"

namespace faltung::detail::host {
namespace {

/// For a Problem whose weights are not known. Long integers are likely to fit in 64 bits.
Problem as_expected(Problem problem) {
  if (holds_long_integers(problem.sum_type)) problem.sum_type = problem.weight_type = ElementType::int64;
  return problem;
}

/// Whether a separable Problem is better run as one pass for each factor.
bool prefers_passes(const Problem& problem) {
  if (problem.form != Form::separable || problem.filtered_rank() < 2) return false;
  const Problem expected = as_expected(problem);
  const Tiling tiling(expected, instruction_set(), 1);
  if (!tiling.fits) return true;
  // The first factor is applied to the halo of all the others, again in each tile.
  double repeats = 1;
  for (int a = 0; a < tiling.rank - 1; ++a) {
    const TileAxis& axis = tiling.axes[a];
    const double staged = 1.0 * axis.tiles * axis.phases * (axis.tile + axis.overhang);
    repeats *= greater(1.0, staged / static_cast<double>(axis.output_extent * axis.step));
  }
  return repeats > 2;
}

class HostKernel final : public PreparedKernel {
 public:
  HostKernel(const Problem& problem, const Conditions& conditions)
      : tiled_(as_expected(conditions.host_weights == nullptr
                               ? problem
                               : as_summed(problem, {.weights = conditions.host_weights}, {}))),
        threads_(conditions.site.threads.count),
        tiling_(tiled_, instruction_set(), threads_),
        bytes_(tiling_.fits ? bytes_per_task(tiling_) : 0) {}

  /// It tiles anew only for another number of threads, or for integers that turn out to need other sums.
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    const Threads& threads = context.site.threads;
    const auto run_summed = [&](const Problem& summed) {
      if (threads.count != threads_ || summed != tiled_) return run_as(summed, problem, operands, threads, tiling_.set);
      if (!tiling_.fits) return run_general(problem, operands, threads);
      run_tiles(tiling_, bytes_, operands, problem.weight_type, threads);
    };
    holds_integers(problem.sum_type) ? run_summed(as_summed(problem, operands, threads)) : run_summed(problem);
  }

  bool is_tiled() const { return tiling_.fits; }

  std::string name() const override {
    if (!tiling_.fits) return "general";
    const char* const forms[] = {"dense", "sparse", "separable", "star", "copy"};
    return std::string(tiling_.set.name) + "_" + forms[static_cast<int>(tiled_.form)] +
           (tiling_.lanewise ? "_lanewise" : "");
  }

  std::string describe() const override {
    using std::to_string;
    std::string text = "kernel: " + name() + "\ntile: ";
    if (!tiling_.fits) return text + "one output, since the filter is too large for a tile\n";
    for (int a = 0; a < tiling_.rank; ++a) text += (a == 0 ? "" : " x ") + to_string(tiling_.axes[a].tile);
    if (tiling_.channel.output_extent > 1) text += " x " + to_string(tiling_.channel.output_extent);
    text += " outputs";
    if (tiling_.stream.filtered) text += ", streamed through a ring of " + to_string(tiling_.ring) + " slices";
    const RegisterBlock& block = *tiling_.last_pass().block;
    return text + "; " + to_string(block.rows) + " x " + to_string(block.columns) + " vectors in registers; " +
           to_string(bytes_ / 1024) + " KiB a thread\n";
  }

 private:
  Problem tiled_;
  int threads_;
  Tiling tiling_;
  Index bytes_;
};

class HostEngine final : public ComputeEngine {
 public:
  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    if (conditions.may_decline && prefers_passes(problem))
      return Offer::declined("a tile would be mostly halo, or too large");
    const auto kernel = std::make_shared<HostKernel>(problem, conditions);
    return conditions.may_decline && !kernel->is_tiled() ? Offer::declined("no tile takes the filter") : Offer{kernel};
  }

  formula::Offer fuse(const formula::Formula& formula, const Conditions& /*conditions*/) const override {
    return in_rows(formula);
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
