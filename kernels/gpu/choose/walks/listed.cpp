// The walk over a list of taps: those of a star, or of a sparse filter whose weights the host has.
#include <algorithm>
#include <array>

#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {
namespace {

class ListedWalk final : public WalkRules {
 public:
  constexpr ListedWalk() : WalkRules(Walk::listed, "listed", TileSource::from_table) {}

  /// As parameters, only the weights of the listed taps are passed.
  bool accept(Design& design, const Problem& problem, const Hints& hints) const override {
    Spec& spec = design.spec;
    if ((problem.form != Form::star && problem.form != Form::sparse) || (spec.has_middle && !can_stack_middle(spec)))
      return false;
    auto list = list_taps(problem, hints, design.mapping);
    if (!list) return false;
    design.list = std::move(*list);
    spec.weights_in_memory =
        !hints.knows_weights || problem.is_bank() || work(design) * spec.weight_bytes > cached_weight_bytes(spec);
    if (!spec.weights_in_memory) spec.weights = work(design);
    return true;
  }

  int work(const Design& design) const override { return static_cast<int>(design.list.taps.size()); }

  /// The compiler reads each pack once, whichever of a thread's items and runs need it.
  double reads_per_output(const Design& design) const override {
    const Spec& spec = design.spec;
    const int width = spec.read_width();
    std::vector<std::array<int, 3>> packs;
    for (const ListedRun& run : design.list.runs) {
      const ListedTap& tap = design.list.taps[run.end - 1];
      const int first = spec.skew + run.first * spec.dilation_x;
      const int last = first + (run.length - 1) * spec.dilation_x + spec.sample_of(spec.blocking.columns - 1);
      for (int item = 0; item < spec.blocking.items; ++item) {
        for (int pack = first / width; pack <= last / width; ++pack)
          packs.push_back({tap.middle, tap.y + item * spec.step_y, pack});
      }
    }
    std::sort(packs.begin(), packs.end());
    const auto distinct = static_cast<double>(std::unique(packs.begin(), packs.end()) - packs.begin());
    return distinct * width * spec.planes_a_step() / spec.outputs_a_thread();
  }

  int samples(const Design& design) const override {
    return samples_with_shared_rows(design.spec, design.spec.taps_y, design.list.mean_reach);
  }

  /// A long sparse list on many planes does.
  bool needs_slack(const Design& design) const override {
    const Spec& spec = design.spec;
    const int of_a_star = spec.taps_z + spec.middle_taps - 1 + spec.taps_y + spec.taps_x;
    return spec.streams && work(design) > greater(of_a_star, 50);
  }

  /// A list has no loop to be unrolled late, so it counts double, and more where a tap has a conversion or a read of
  /// its own. With a single short item, only the bounds of `list_taps` apply.
  int unrolled_operations(const Design& design) const override {
    const Spec& spec = design.spec;
    const int outputs = spec.outputs_a_thread() * design.cost.operations;
    const int spread = spec.dilation_x * spec.step_x;
    const int short_item = (spread <= 4 ? 3 : 1) * spec.sums_a_pack();  // a longer one is kept if it shares samples
    const bool is_short =
        spec.blocking.items == 1 && (spec.blocking.columns <= spec.fewest_columns() || outputs <= short_item);
    return outputs * design.work() * (is_short ? 1 : design.cost.converts || spread > 1 ? 4 : 2);
  }
};

}  // namespace

const WalkRules& listed_walk() {
  static constexpr ListedWalk rules;
  return rules;
}

}  // namespace faltung::detail::gpu
