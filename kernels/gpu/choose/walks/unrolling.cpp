#include "kernels/gpu/choose/walks/unrolling.hpp"

#include "kernels/gpu/choose/registers.hpp"

namespace faltung::detail::gpu {
namespace {

/// A loop over the middle taps costs an eighth of the time, which is worth a few misses of the instruction cache.
constexpr int most_with_middle = 1500;

/// The time to compile grows faster than the code. These bounds on what is unrolled keep NVRTC under two seconds.
constexpr int most_words = 1600;        ///< of all samples, also those between dilated taps, which are dropped late
constexpr int most_window_words = 640;  ///< a much longer window stays in local memory
constexpr int most_windows = 200;
constexpr int most_unrolled_weights = 800;
constexpr int most_branches = 320;
constexpr int most_factor_taps = 200;  ///< along x, for all planes of a step

/// Whether the compiler is quick with the reads for `taps` neighbouring taps in each of `rows`.
bool has_few_reads(const Spec& spec, int rows, int taps) {
  const Index words = greater(spec.staged_bytes / 4, 1);
  const Index a_tap = spec.sample_of(spec.tiling.columns - 1) + spec.read_width();
  const Index window = a_tap + (spec.taps_share_samples() ? Index{taps - 1} * spec.dilation_x : 0);
  const Index windows = Index{rows} * (spec.taps_share_samples() ? 1 : taps);
  return windows <= most_windows && window * words <= most_window_words && windows * window * words <= most_words;
}

bool has_quick_box(const Spec& spec) {
  const Tiling& tiling = spec.tiling;
  const int tiles = tiling.unrolls_middle ? spec.middle_taps : 1;
  const int rows = tiling.unrolled_y + (tiling.items - 1) * lesser(spec.step_y, tiling.unrolled_y);  // items share some
  const int taps = tiling.unrolled_x + spec.taps_x % tiling.unrolled_x;  // the rest is unrolled beside the loop
  const int weights = spec.taps_z * tiles * tiling.unrolled_y * taps;
  return weights <= (spec.skips_zeros ? most_branches : most_unrolled_weights) &&
         has_few_reads(spec, spec.planes_a_step() * tiles * rows, taps);
}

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

/// Unrolls the largest box within `unrolled` multiply-adds that compiles quickly, and for which `fits()` holds.
template <class Predicate>
void unroll_largest_box(Spec& spec, int unrolled, Cost cost, const Predicate& fits) {
  const int a_tap = spec.tiling.items * spec.tiling.columns * spec.taps_z * cost.operations;
  for (int taps = greater(unrolled / a_tap, 1); taps > 0; taps /= 2) {  // a smaller box keeps fewer samples
    unroll_box(spec, taps, a_tap);
    if (!has_quick_box(spec)) spec.tiling.unrolls_middle = false;
    if (has_quick_box(spec) && fits()) break;
  }
}

void unroll_dense(Design& design, int unrolled, Cost cost, const DeviceProperties& device) {
  Spec& spec = design.spec;
  unroll_largest_box(spec, unrolled, cost, [&] { return blocks_by_registers(design, cost, device) > 0; });
  Spec padded = spec;
  pad_weights(padded);
  if (static_cast<std::size_t>(frame_of(padded).bytes) <= device.shared_bytes_per_block) spec = padded;
}

/// The rows become a loop first, and then the taps along x, in parts of whole reads.
void unroll_separable(Spec& spec, Cost cost) {
  Tiling& tiling = spec.tiling;
  const int planes = spec.planes_a_step();
  const int rows = spec.rows_a_thread();
  const bool loops = operations_along_x(spec, cost) > most_without_loop || has_many_rows(spec, cost) ||
                     (!spec.shares_x_pass && !has_few_reads(spec, rows * planes, spec.taps_x));
  tiling.unrolled_y = loops ? 1 : rows;

  const Frame frame = frame_of(spec);
  const int copies = spec.shares_x_pass ? ceil_div(frame.lines * frame.threads_x, frame.threads) : planes;
  int& part = tiling.unrolled_x = spec.taps_x;
  const int width = spec.read_width();
  while (part > width && (planes * part > most_factor_taps || !has_few_reads(spec, copies, part))) {
    part = greater(part / 2 / width, 1) * width;
  }
}

/// The row and the longest piece along y are each unrolled as a dense filter of their taps is.
void unroll_pieces(Spec& spec, int unrolled, Cost cost) {
  const auto tiling_for = [&](Piece piece) {
    Spec part = piece_of(spec, piece);
    unroll_largest_box(part, unrolled, cost, [] { return true; });  // the whole tile is known to fit the registers
    return part.tiling;
  };
  const Piece arm = 2 * spec.centre_y >= spec.taps_y ? Piece::above : Piece::below;
  spec.tiling.unrolled_x = tiling_for(Piece::row).unrolled_x;
  spec.tiling.unrolled_y = tiling_for(spec.walk == Walk::cross ? arm : Piece::column).unrolled_y;
}

}  // namespace

void fit_unrolling(Design& design, int unrolled, Cost cost, const DeviceProperties& device) {
  Spec& spec = design.spec;
  if (spec.walk == Walk::dense) {
    unroll_dense(design, unrolled, cost, device);
  } else if (spec.walk == Walk::separable) {
    unroll_separable(spec, cost);
  } else if (spec.in_pieces()) {
    unroll_pieces(spec, unrolled, cost);
  }
}

}  // namespace faltung::detail::gpu
