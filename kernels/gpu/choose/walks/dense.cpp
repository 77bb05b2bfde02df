#include "kernels/gpu/choose/walks/dense.hpp"

#include "kernels/gpu/choose/registers.hpp"

namespace faltung::detail::gpu {
namespace {

/// A loop over the middle taps costs an eighth of the time, which is worth a few misses of the instruction cache.
constexpr int most_with_middle = 1500;

/// Bounds on the time to compile.
constexpr int most_unrolled_weights = 800;
constexpr int most_branches = 320;

bool has_quick_box(const Spec& spec) {
  const Blocking& blocking = spec.blocking;
  const int tiles = blocking.unrolls_middle ? spec.middle_taps : 1;
  const int rows =
      blocking.unrolled_y + (blocking.items - 1) * lesser(spec.step_y, blocking.unrolled_y);  // items share some
  const int taps = blocking.unrolled_x + spec.taps_x % blocking.unrolled_x;  // the rest is unrolled beside the loop
  const int weights = spec.taps_z * tiles * blocking.unrolled_y * taps;
  return weights <= (spec.skips_zeros ? most_branches : most_unrolled_weights) &&
         has_few_reads(spec, spec.planes_a_step() * tiles * rows, taps);
}

/// The box of at most `taps` that the dense walk unrolls. Equal parts leave the smallest rest to be unrolled beside
/// them.
void unroll_box(Spec& spec, int taps, int a_tap) {
  Blocking& blocking = spec.blocking;
  const auto equal_part = [](int whole, int most) { return whole / ceil_div(whole, most); };
  blocking.unrolled_y = taps < spec.taps_x ? 1 : equal_part(spec.taps_y, taps / spec.taps_x);
  blocking.unrolled_x = spec.taps_x;
  const int part = spec.dilation_x > 1 ? ceil_div(taps, 2) : taps;  // dilated taps have more reads to compile
  if (spec.taps_x > 2 * part) {
    const int width = spec.read_width();
    blocking.unrolled_x = lesser(greater(part / width, 1) * width, spec.taps_x);
  }
  const int box = spec.taps_y * spec.taps_x;
  blocking.unrolls_middle = spec.stacks_middle && box <= taps && a_tap * box * spec.middle_taps <= most_with_middle;
}

/// In a loop, the compiler reads several weights at once only if it can tell that every row of them is aligned.
void pad_weights(Spec& spec) {
  const bool loops = spec.blocking.unrolled_y < spec.taps_y || (spec.has_middle && !spec.blocking.unrolls_middle);
  if (!loops || spec.taps_x < 3) return;
  const int pitch = round_up(spec.taps_x, greater((spec.weights_in_memory ? 16 : 8) / spec.weight_bytes, 1));
  const int weights = spec.weights + spec.weight_rows() * (pitch - spec.taps_x);
  if (!spec.weights_in_memory && weights * spec.weight_bytes > cached_weight_bytes(spec)) return;
  spec.weight_pitch = pitch;
  spec.weights = weights;
}

}  // namespace

const WalkRules& dense_walk() {
  static constexpr DenseWalk rules(Walk::dense, "dense", TileSource::from_table);
  return rules;
}

bool DenseWalk::accept(Design& design, const Problem& problem, const Hints& /*hints*/) const {
  Spec& spec = design.spec;
  spec.skips_zeros = problem.form == Form::sparse;
  return !problem.has_factors() && (!spec.has_middle || spec.planes_a_step() == 1);
}

int DenseWalk::work(const Design& design) const { return design.spec.weight_rows() * design.spec.taps_x; }

/// Each unrolled box of taps reads its rows anew.
double dense_reads(const Spec& spec) {
  const Blocking& blocking = spec.blocking;
  return reads_of_a_row(spec) * spec.taps_y / blocking.unrolled_y *
         (spec.rows_a_thread() - spec.taps_y + blocking.unrolled_y) / blocking.items * spec.middle_taps *
         spec.planes_a_step();
}

double DenseWalk::reads_per_output(const Design& design) const { return dense_reads(design.spec); }

/// A walk that skips reads all of its rows before the branches.
int DenseWalk::samples(const Design& design) const {
  const Spec& spec = design.spec;
  const Blocking& blocking = spec.blocking;
  const int reach = (blocking.unrolled_x - 1) * lesser(spec.dilation_x, blocking.columns);
  if (!spec.skips_zeros || !spec.taps_share_samples())
    return samples_with_shared_rows(spec, blocking.unrolled_y, reach);
  return blocking.items * greater(window_of(spec), lesser(blocking.columns * spec.step_x + reach, most_registers));
}

/// With many branches, or many weights from shared memory.
bool DenseWalk::needs_slack(const Design& design) const {
  const Spec& spec = design.spec;
  const Blocking& blocking = spec.blocking;
  const int weights =
      spec.taps_z * blocking.unrolled_y * blocking.unrolled_x * (blocking.unrolls_middle ? spec.middle_taps : 1);
  return spec.skips_zeros || (spec.streams && spec.weights_in_memory && weights > 200);
}

int DenseWalk::unrolled_operations(const Design& design) const {
  const Spec& spec = design.spec;
  return spec.outputs_a_thread() * design.cost.operations * spec.taps_z * lesser(spec.taps_x, spec.read_width());
}

void DenseWalk::unroll(Design& design, const DeviceProperties& device) const {
  Spec& spec = design.spec;
  const bool needs_no_loop =
      1.0 * spec.outputs_a_thread() * design.cost.operations * spec.taps_z * spec.taps_y * spec.taps_x <=
      most_without_loop;
  unroll_largest_box(spec, needs_no_loop ? most_without_loop : design.choice.unrolled, design.cost.operations,
                     [&] { return blocks_by_registers(design, device) > 0; });
  Spec padded = spec;
  pad_weights(padded);
  if (static_cast<std::size_t>(frame_of(padded).bytes) <= device.shared_bytes_per_block) spec = padded;
}

void unroll_largest_box(Spec& spec, int unrolled, int operations, const std::function<bool()>& fits) {
  const int a_tap = spec.blocking.items * spec.blocking.columns * spec.taps_z * operations;
  for (int taps = greater(unrolled / a_tap, 1); taps > 0; taps /= 2) {  // a smaller box keeps fewer samples
    unroll_box(spec, taps, a_tap);
    if (!has_quick_box(spec)) spec.blocking.unrolls_middle = false;
    if (has_quick_box(spec) && fits()) break;
  }
}

}  // namespace faltung::detail::gpu
