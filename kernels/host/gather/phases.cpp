#include "kernels/host/gather/phases.hpp"

#include <algorithm>

#include <faltung/detail/model/chains.hpp>

#include "kernels/host/gather/gathering.hpp"

namespace faltung::detail::host {
namespace {

/// With more taps, a phase's own tiles gain more than its strided stores cost.
constexpr Index most_taps = 200;

bool can_be_joined(const Problem& problem) {
  return problem.form != Form::separable && problem.form != Form::sparse && !problem.is_bank() &&
         !holds_long_integers(problem.sum_type) && problem.weight_count() <= most_taps;
}

/// A sparse filter whose box has the taps of all phases, and which has the outputs of any. It has no rank if the box
/// would be too large to count.
Problem hull_of(std::span<const JoinedPhase> phases) {
  Problem hull = phases.front().problem;
  hull.form = Form::sparse;
  double size = 1;
  for (int a = 0; a < hull.rank; ++a) {
    Axis& axis = hull.axes[a];
    Index last = axis.origin;
    for (const JoinedPhase& phase : phases) {
      const Axis& own = phase.problem.axes[a];
      axis.origin = lesser(axis.origin, own.origin);
      last = greater(last, own.origin + own.reach());
      if (own.output_extent <= axis.output_extent) continue;
      axis.output_extent = own.output_extent;
      axis.output_stride = own.output_stride;
      axis.step = own.step;
    }
    axis.taps = last - axis.origin + 1;
    axis.dilation = 1;
    axis.centre = axis.first_weight = 0;
    size *= static_cast<double>(axis.taps);
  }
  if (size > 0x1p60) hull.rank = 0;
  return hull;
}

/// More would take the sums of a block out of the cache.
constexpr Index most_neighbours = 16;

void find_neighbours(std::vector<GatheredPhase>& phases) {
  std::ranges::sort(phases, {}, &GatheredPhase::output);
  GatheredPhase* first = phases.data();
  for (GatheredPhase& phase : phases) {
    const bool joins = phase.output == first->output + first->neighbours && first->neighbours < most_neighbours &&
                       std::ranges::equal(phase.extents, first->extents);
    if (joins) {
      ++first->neighbours;
    } else {
      first = &phase;
    }
  }
}

class PhasesKernel final : public PreparedKernel {
 public:
  PhasesKernel(std::span<const JoinedPhase> phases, int threads) : hull_(hull_of(phases)) {
    if (hull_.rank == 0) return;
    std::vector<Index> places;
    std::vector<Index> weights;
    std::vector<GatheredPhase> gathered;
    for (const JoinedPhase& phase : phases) {
      const Problem& problem = phase.problem;
      GatheredPhase& own = gathered.emplace_back(GatheredPhase{std::ssize(places), 0, phase.output});
      for (int a = 0; a < problem.rank; ++a) own.extents[a] = problem.axes[a].output_extent;
      for_each_tap(problem, filtered_axes(problem), [&](const TapIndices& tap, Index weight) {
        Index& place = places.emplace_back();
        for (int a = 0; a < problem.rank; ++a)
          place = place * hull_.axes[a].taps + problem.axes[a].origin - hull_.axes[a].origin +
                  tap.at(a) * problem.axes[a].dilation;
        weights.push_back(phase.weights + weight);
        ++own.taps;
      });
    }
    const auto shape = best_block(hull_, places, instruction_set(), threads, std::ssize(phases));
    if (!shape) return;
    gathering_.emplace(hull_, places, *shape, instruction_set(), threads);
    gathering_->taps.weights = std::move(weights);
    find_neighbours(gathered);
    gathering_->phases = std::move(gathered);
    gathering_->bytes = scratch_bytes_of(*gathering_);
  }

  bool fits() const { return gathering_.has_value(); }

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    gathering_->run(operands, problem.weight_type, context.site.threads);
  }

  std::string name() const override { return std::string(gathering_->set.name) + "_phases"; }

  std::string describe() const override {
    return "kernel: " + name() + "\ntile: " + std::to_string(gathering_->sums) + " outputs of each of " +
           std::to_string(gathering_->phases.size()) + " phases; " + std::to_string(gathering_->bytes / 1024) +
           " KiB a thread\n";
  }

 private:
  Problem hull_;
  std::optional<Gathering> gathering_;
};

}  // namespace

Offer join_phases(std::span<const JoinedPhase> phases, const Conditions& conditions) {
  if (!std::ranges::all_of(phases, can_be_joined, &JoinedPhase::problem)) return {};
  const auto kernel = std::make_shared<PhasesKernel>(phases, conditions.site.threads.count);
  return {kernel->fits() ? kernel : nullptr};
}

}  // namespace faltung::detail::host
