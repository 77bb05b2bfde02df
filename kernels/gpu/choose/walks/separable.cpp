// The walk over the factors of a separable filter: x and y in registers, again for each tap of one short middle axis,
// and z as the planes stream by.
#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr int most_factor_taps = 200;  ///< that are unrolled along x, for all planes of a step

/// A separable filter repeats its passes along x and y for each tap of a middle axis. If that is more than about 80
/// multiply-adds, passes through memory are faster. A small filter stays in one kernel even so, to spare their
/// workspace.
bool takes_middle(const Spec& spec) {
  const bool is_cheap = spec.middle_taps * (spec.taps_y + spec.taps_x) <= 80;
  const bool is_small = spec.weight_rows() * spec.taps_x <= 350;
  return can_stack_middle(spec) && (is_cheap || is_small);
}

/// Those of a step's pass along x, where each thread makes that for its own rows.
int operations_along_x(const Spec& spec, TapCost cost) {
  if (spec.shares_x_pass) return 0;
  return spec.rows_a_thread() * spec.blocking.columns * spec.taps_x * cost.operations * spec.planes_a_step();
}

/// Too many to unroll.
bool has_many_rows(const Spec& spec, TapCost cost) {
  return spec.rows_a_thread() * spec.planes_a_step() * cost.words > 160;
}

/// The rows that are filtered along x for each row of outputs.
double rows_per_output(const Spec& spec) {
  const Frame frame = frame_of(spec);
  return spec.shares_x_pass ? 1.0 * frame.rows / frame.outputs_y : 1.0 * spec.rows_a_thread() / spec.blocking.items;
}

class SeparableWalk final : public WalkRules {
 public:
  constexpr SeparableWalk() : WalkRules(Walk::separable, "separable", TileSource::from_table) {}

  bool accept(Design& design, const Problem& problem, const Hints& /*hints*/) const override {
    if (problem.form != Form::separable) return false;
    Spec& spec = design.spec;
    const auto factor = [](const Axis& axis) { return axis.filtered ? static_cast<int>(axis.first_weight) : -1; };
    for (const Axis& axis : design.mapping.outer) {
      if (!axis.filtered) continue;
      if (spec.factor_middle >= 0 || !takes_middle(spec)) return false;
      spec.factor_middle = factor(axis);
    }
    spec.factor_z = factor(design.mapping.z);
    spec.factor_y = factor(design.mapping.y);
    spec.factor_x = factor(design.mapping.x);
    design.may_share_x_pass = spec.factor_x >= 0 && spec.taps_y > 1 && !problem.renormalize;
    return true;
  }

  int work(const Design& design) const override {
    const Spec& spec = design.spec;
    return spec.taps_z + spec.middle_taps * (spec.taps_y + spec.taps_x + (spec.has_middle ? 1 : 0));
  }

  double repeated_work(const Spec& spec) const override {
    return spec.factor_x < 0 ? 0 : spec.taps_x * spec.middle_taps * (rows_per_output(spec) - 1);
  }

  double reads_per_output(const Design& design) const override {
    const Spec& spec = design.spec;
    const double of_filtered_rows = spec.shares_x_pass ? 1.0 * spec.rows_a_thread() / spec.blocking.items : 0;
    return (reads_of_a_row(spec) * rows_per_output(spec) + of_filtered_rows) * spec.middle_taps * spec.planes_a_step();
  }

  int samples(const Design& design) const override {
    const Spec& spec = design.spec;
    const int sums = spec.outputs_a_thread() + spec.blocking.columns;
    return (spec.has_middle ? spec.outputs_a_thread() : 0) +
           (spec.shares_x_pass ? greater(sums, window_of(spec)) : sums + window_of(spec));
  }

  /// With many long rows.
  bool needs_slack(const Design& design) const override {
    return design.spec.blocking.items > 1 && operations_along_x(design.spec, design.cost) > 600;
  }

  /// It counts all its taps along x, so that only the longest factors need loops.
  int unrolled_operations(const Design& design) const override {
    const Spec& spec = design.spec;
    const TapCost cost = design.cost;
    const int rows = has_many_rows(spec, cost) ? 3 : spec.taps_y;  // a loop tests the row and looks its weight up
    return spec.outputs_a_thread() * cost.operations * (spec.taps_z + rows + spec.taps_x) * spec.planes_a_step() +
           operations_along_x(spec, cost);
  }

  /// The rows become a loop first, and then the taps along x, in parts of whole reads.
  void unroll(Design& design, const DeviceProperties& /*device*/) const override {
    Spec& spec = design.spec;
    Blocking& blocking = spec.blocking;
    const TapCost cost = design.cost;
    const int planes = spec.planes_a_step();
    const int rows = spec.rows_a_thread();
    const bool loops = operations_along_x(spec, cost) > most_without_loop || has_many_rows(spec, cost) ||
                       (!spec.shares_x_pass && !has_few_reads(spec, rows * planes, spec.taps_x));
    blocking.unrolled_y = loops ? 1 : rows;

    const Frame frame = frame_of(spec);
    const int copies = spec.shares_x_pass ? ceil_div(frame.lines * frame.threads_x, frame.threads) : planes;
    int& part = blocking.unrolled_x = spec.taps_x;
    const int width = spec.read_width();
    while (part > width && (planes * part > most_factor_taps || !has_few_reads(spec, copies, part))) {
      part = greater(part / 2 / width, 1) * width;
    }
  }
};

}  // namespace

const WalkRules& separable_walk() {
  static constexpr SeparableWalk rules;
  return rules;
}

}  // namespace faltung::detail::gpu
