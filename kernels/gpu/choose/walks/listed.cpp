// The walk over a list of taps: those of a star, or of a sparse filter whose weights the host has.
#include "kernels/gpu/choose/fitting.hpp"
#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {
namespace {

/// The reads from shared memory of one item of a list.
int listed_reads(const Design& design) {
  const Spec& spec = design.spec;
  const int width = spec.read_width();
  int reads = 0;
  for (const ListedRun& run : design.list.runs) {
    const int first = (spec.skew + run.first * spec.dilation_x) % width;
    reads += (first + (run.length - 1) * spec.dilation_x + spec.sample_of(spec.blocking.columns - 1)) / width + 1;
  }
  return reads;
}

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
    spec.weights_in_memory = !hints.knows_weights || work(design) * spec.weight_bytes > cached_weight_bytes(spec);
    if (!spec.weights_in_memory) spec.weights = work(design);
    return true;
  }

  int work(const Design& design) const override { return static_cast<int>(design.list.taps.size()); }

  /// As for a star.
  double reads_per_output(const Spec& spec) const override {
    return (reads_of_a_row(spec) + 1.0 * spec.rows_a_thread() / spec.blocking.items + (spec.middle_taps - 1)) *
           spec.planes_a_step();
  }

  int samples(const Design& design) const override {
    return samples_with_shared_rows(design.spec, design.spec.taps_y, design.list.mean_reach);
  }

  /// A long sparse list on many planes does.
  bool needs_slack(const Design& design, TapCost /*cost*/) const override {
    const Spec& spec = design.spec;
    const int of_a_star = spec.taps_z + spec.middle_taps - 1 + spec.taps_y + spec.taps_x;
    return spec.streams && work(design) > greater(of_a_star, 50);
  }

  /// A list has no loop to be unrolled late, so its taps and its reads compile slowly. The weights are a fit to the
  /// times of 150 lists with NVRTC. Those that convert, or whose samples lie apart, take half as long again. With a
  /// single short item, only the bounds of `list_taps` apply.
  int unrolled_operations(const Design& design, TapCost cost) const override {
    const Spec& spec = design.spec;
    const int outputs = spec.outputs_a_thread() * cost.operations;
    const int operations = outputs * design.work();
    const Index spread = Index{spec.dilation_x} * spec.step_x;
    const int short_item = (spread <= 4 ? 3 : 1) * spec.sums_a_pack();  // a longer one is kept if it shares samples
    if (spec.blocking.items == 1 && (spec.blocking.columns <= spec.fewest_columns() || outputs <= short_item)) {
      return operations;
    }
    const int listing = (10 * design.work() + 8 * static_cast<int>(design.list.runs.size())) * spec.planes_a_step();
    const int reads = spec.blocking.items * listed_reads(design) * (spec.staged_bytes == spec.sum_bytes ? 3 : 5);
    const int weights = spec.weights_in_memory ? spec.blocking.items * design.work() : 0;
    const int stores = cost.converts ? 20 * spec.outputs_a_thread() : 0;
    const int all = listing + operations / 2 + reads + weights + stores;
    return greater(2 * operations, cost.converts || spread > 1 ? all * 3 / 2 : all);
  }

  /// The table's tiles for lists are from stars, whose items share the rows of an arm. Where a sparse filter has long
  /// rows of taps, long runs of outputs share as many samples with far less code.
  Choice adapt(Design& design, const Choice& choice, TapCost cost) const override {
    const Spec& spec = design.spec;
    if (spec.streams || design.list.mean_reach < 8 || (spec.taps_x - 1) * spec.dilation_x < 16) return choice;
    const bool is_line = spec.taps_y == 1;
    for (const auto& [runs, items] : {std::pair{5, 2}, {3, 2}, {5, 1}, {3, 1}}) {
      const Choice other{.threads_x = is_line ? 128 : 8,
                         .threads_y = is_line ? 1 : 16,
                         .columns = runs * spec.shortest_run(),
                         .items = is_line ? 1 : items};
      if (fits_a_thread(design, other, cost)) return other;
    }
    return choice;
  }
};

}  // namespace

const WalkRules& listed_walk() {
  static constexpr ListedWalk rules;
  return rules;
}

}  // namespace faltung::detail::gpu
