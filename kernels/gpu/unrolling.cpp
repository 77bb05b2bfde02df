#include <faltung/kernels/gpu/unrolling.hpp>

#include <faltung/kernels/gpu/registers.hpp>

namespace faltung::detail::gpu {
namespace {

/// A loop over the middle taps costs an eighth of the time, which is worth a few misses of the instruction cache.
constexpr int most_with_middle = 1500;

/// The box of at most `taps` that the dense walk unrolls. Equal parts leave the smallest rest to be unrolled beside
/// them.
void unroll_box(Spec& spec, int taps, int a_tap) {
  Tiling& tiling = spec.tiling;
  const auto equal_part = [](int whole, int most) { return whole / ceil_div(whole, most); };
  tiling.unrolled_y = taps < spec.taps_x ? 1 : equal_part(spec.taps_y, taps / spec.taps_x);
  tiling.unrolled_x = spec.taps_x;
  const int part = spec.dilation_x > 1 ? ceil_div(taps, 2) : taps;  // dilated taps have more reads to compile
  if (spec.taps_x > 2 * part) {
    const int width = spec.read_width();
    tiling.unrolled_x = lesser(greater(part / width, 1) * width, spec.taps_x);
  }
  const int box = spec.taps_y * spec.taps_x;
  tiling.unrolls_middle = spec.stacks_middle && box <= taps && a_tap * box * spec.middle_taps <= most_with_middle;
}

/// In a loop, the compiler reads several weights at once only if it can tell that every row of them is aligned.
void pad_weights(Spec& spec) {
  const bool loops = spec.tiling.unrolled_y < spec.taps_y || (spec.has_middle && !spec.tiling.unrolls_middle);
  if (!loops || spec.taps_x < 3) return;
  const int pitch = round_up(spec.taps_x, greater((spec.weights_in_memory ? 16 : 8) / spec.weight_bytes, 1));
  const int weights = spec.weights + spec.weight_rows() * (pitch - spec.taps_x);
  if (!spec.weights_in_memory && weights * spec.weight_bytes > cached_weight_bytes(spec)) return;
  spec.weight_pitch = pitch;
  spec.weights = weights;
}

void unroll_dense(Design& design, int unrolled, Cost cost, const DeviceProperties& device) {
  Spec& spec = design.spec;
  const int a_tap = spec.tiling.items * spec.tiling.columns * spec.taps_z * cost.operations;
  for (int taps = greater(unrolled / a_tap, 1); taps > 0; taps /= 2) {  // a smaller box keeps fewer samples
    unroll_box(spec, taps, a_tap);
    if (blocks_by_registers(design, cost, device) > 0) break;
  }
  Spec padded = spec;
  pad_weights(padded);
  if (static_cast<std::size_t>(frame_of(padded).bytes) <= device.shared_bytes_per_block) spec = padded;
}

}  // namespace

void fit_unrolling(Design& design, int unrolled, Cost cost, const DeviceProperties& device) {
  Spec& spec = design.spec;
  if (spec.walk == Walk::dense) {
    unroll_dense(design, unrolled, cost, device);
  } else if (spec.walk == Walk::separable) {
    spec.tiling.unrolled_y = operations_along_x(spec, cost) > most_without_loop ? 1 : spec.rows_a_thread();
  }
}

}  // namespace faltung::detail::gpu
