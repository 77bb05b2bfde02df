// Fits a tuned tile to the array and the device at hand.
#include <faltung/kernels/gpu/design.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <faltung/kernels/gpu/device/prebuilt.hpp>

namespace faltung::detail::gpu {
namespace {

constexpr int most_registers = 248;
/// Of a walk that cannot loop over its taps. It bounds the time to compile.
constexpr int most_unrolled = 4096;

double octaves(double a, double b) { return std::abs(std::log2(a / b)); }

/// What one Term costs: its registers, and the instructions for one tap.
struct Cost {
  int words;
  int operations;
};

Cost cost_of(const Problem& problem) {
  const int sum = size_of(problem.sum_type) / 4;
  const int weight = holds_complex(problem.weight_type) ? 2 : 1;
  const int operations = holds_integers(problem.sum_type) ? 4 : weight * (holds_complex(problem.sum_type) ? 2 : 1);
  if (!problem.renormalize) return {sum, operations};
  return {sum + size_of(problem.weight_type) / 4 + 1, operations + weight * weight + 1};
}

/// An estimate: the sums, the samples of a row of taps, and the kernel's own state.
int registers_of(const Spec& spec, Cost cost) {
  const Tiling& tiling = spec.tiling;
  const int outputs = tiling.items * tiling.columns;
  const int window = tiling.columns * spec.step_x + lesser((spec.taps_x - 1) * spec.dilation_x, 8);
  const int separable =
      spec.shares_x_pass ? greater(outputs + tiling.columns, window) : outputs + window + tiling.columns;
  const int samples = spec.walk == Walk::separable ? separable : tiling.items * window;
  return cost.words * (spec.ages() * outputs + samples) + 32;
}

int unrolled_operations(const Design& design, Cost cost) {
  const Spec& spec = design.spec;
  const int outputs = spec.tiling.items * spec.tiling.columns * cost.operations;
  if (spec.walk == Walk::dense) return outputs * spec.taps_z * lesser(spec.taps_x, spec.read_width());
  if (spec.walk == Walk::listed) return 2 * outputs * design.work();  // its reads compile slowly too
  const int rows = spec.shares_x_pass ? 0 : (spec.tiling.items - 1) * spec.step_y + spec.taps_y;
  return (outputs * design.work() + rows * spec.tiling.columns * spec.taps_x * cost.operations) * spec.planes_a_step();
}

/// Gives a thread as much of the chosen work as its registers hold. False if they do not hold even one output.
bool fit_thread(Design& design, const Choice& choice, Cost cost) {
  Spec& spec = design.spec;
  Tiling& tiling = spec.tiling;
  // With a stride, a thread takes whole groups, so that all threads find their samples at the same offsets.
  const int unit = spec.step_x > 1 ? spec.group : 1;
  const bool halves = spec.sum_bytes == 16 || (spec.step_x % 2 == 0 && choice.columns * spec.sum_bytes >= 48);
  tiling.columns = halves ? greater(choice.columns / 2, 1) : choice.columns;  // a thread's samples stay as many
  tiling.columns =
      std::lcm(tiling.columns, unit) <= 16 ? std::lcm(tiling.columns, unit) : round_up(tiling.columns, unit);
  tiling.items = choice.items;
  while (registers_of(spec, cost) > most_registers || unrolled_operations(design, cost) > most_unrolled) {
    if (tiling.items > 1) {
      tiling.items = tiling.items * 2 / 3;
    } else if (tiling.columns > unit) {
      tiling.columns = round_up(tiling.columns / (tiling.columns % 3 == 0 ? 3 : 2), unit);
    } else {
      return false;
    }
  }
  return true;
}

/// The box of taps that the dense walk unrolls. Equal parts leave the smallest rest to be unrolled beside them.
void fit_unrolling(Spec& spec, const Choice& choice, Cost cost) {
  Tiling& tiling = spec.tiling;
  const int a_tap = tiling.items * tiling.columns * spec.taps_z * cost.operations;
  const int taps = greater(choice.unrolled / a_tap, 1);
  const auto equal_part = [](int whole, int most) { return whole / ceil_div(whole, most); };
  tiling.unrolled_y = taps < spec.taps_x ? 1 : equal_part(spec.taps_y, taps / spec.taps_x);
  tiling.unrolled_x = spec.taps_x;
  if (spec.taps_x > 2 * taps) {
    const int width = spec.read_width();
    tiling.unrolled_x = lesser(greater(taps / width, 1) * width, spec.taps_x);
  }
}

/// In a loop, the compiler reads several weights at once only if it can tell that every row of them is aligned.
void pad_weights(Spec& spec) {
  const bool loops = spec.tiling.unrolled_y < spec.taps_y || spec.has_middle;
  if (!loops || spec.taps_x < 3) return;
  const int pitch = round_up(spec.taps_x, greater((spec.weights_in_memory ? 16 : 8) / spec.weight_bytes, 1));
  const int weights = spec.weights + spec.weight_rows() * (pitch - spec.taps_x);
  if (!spec.weights_in_memory && weights * spec.weight_bytes > cached_weight_bytes) return;
  spec.weight_pitch = pitch;
  spec.weights = weights;
}

/// Whether the tile's sizes are small enough for frame_of to work them out in ints.
bool is_countable(const Spec& spec) {
  const Tiling& t = spec.tiling;
  const double pitch = 1.0 * t.threads_x * t.columns * t.items * spec.step_x + 1.0 * spec.taps_x * spec.dilation_x;
  const double rows = 1.0 * t.threads_y * t.items * spec.step_y + spec.taps_y;
  const double masks =
      spec.walk == Walk::masked ? 1.0 * spec.middle_taps * spec.taps_y * spec.taps_x * spec.dilation_x : 0;
  return pitch * rows * spec.planes_a_step() * spec.stacked() * t.steps * t.stages + masks < 1 << 25;
}

/// Shortens the ring until the block fits in `bytes`, if it can.
bool fit_shared_memory(Spec& spec, std::size_t bytes, int fewest_stages) {
  Tiling& tiling = spec.tiling;
  while (!is_countable(spec) || static_cast<std::size_t>(frame_of(spec).bytes) > bytes) {
    if (tiling.steps > 1) {
      tiling.steps /= 2;
    } else if (tiling.stages > fewest_stages) {
      --tiling.stages;
    } else {
      return false;
    }
  }
  return true;
}

/// The samples that a block loads for each that its outputs lie on.
double loads_per_output(const Spec& spec) {
  const Frame frame = frame_of(spec);
  const int sector = 32 / spec.staged_bytes;  // about one is wasted at the ends of a row
  return 1.0 * (frame.columns + sector) * frame.rows / frame.outputs_x / spec.step_x / frame.outputs_y / spec.step_y;
}

/// A guess at the time with this tile, relative to the tuned one on a large array.
double relative_time(const Design& design, const Spec& tuned, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const Tiling& tiling = spec.tiling;
  const Frame frame = frame_of(spec);
  const auto overhang = [](Index extent, Index tile) {
    return static_cast<double>(round_up(extent, tile)) / static_cast<double>(extent);
  };
  const Axis& y = design.mapping.y;
  const double idle = overhang(design.mapping.width(), frame.outputs_x) *
                      overhang(y.output_extent, phases_of(y) * frame.outputs_y) *
                      overhang(Index{tiling.threads_x} * tiling.threads_y, spec.warp);
  const double arithmetic = std::clamp(design.work() / 50.0, 0.4, 1.0);
  const double planes = spec.streams ? static_cast<double>(design.mapping.z.output_extent) / (spec.ages() + 3) : 1;
  const double threads = design.blocks_a_chunk() * greater(planes, 1.0) * frame.threads;
  const double resident = static_cast<double>(device.shared_bytes_per_multiprocessor) / frame.bytes * frame.threads;

  double time = 1 + (idle - 1) * arithmetic + 0.3 * greater(loads_per_output(spec) - loads_per_output(tuned), 0.0);
  time += 0.015 * octaves(frame.outputs_x, frame_of(tuned).outputs_x);
  time += 0.04 * octaves(frame.threads, frame_of(tuned).threads) + 0.07 * octaves(tiling.items, tuned.tiling.items);
  // Short rows that are not aligned share many of their sectors with the next tile.
  const bool aligned = spec.load_bytes == 16 && spec.store_bytes == 16;
  const double row_bytes = (spec.tiling.columns * spec.output_bytes) << frame.store_lanes_log2;
  time += aligned          ? 0.06 * greater(lesser(frame_of(tuned).store_lanes_log2, 4) - frame.store_lanes_log2, 0)
          : arithmetic < 1 ? 40 / row_bytes
                           : 16 / row_bytes;
  time += frame.threads % (4 * spec.warp) != 0 && frame.threads > 2 * spec.warp ? 0.05 : 0;
  time += resident < 256 ? 0.3 * octaves(resident, 256) : 0;
  const double wanted = 256.0 * device.multiprocessors;
  return time + (threads < wanted ? 0.3 * octaves(threads, wanted) : 0);
}

/// Tries the shapes of a block that are near the tuned one, and keeps the best.
bool fit_block(Design& design, const DeviceProperties& device) {
  const Spec tuned = design.spec;
  const bool masked = tuned.walk == Walk::masked;
  const int threads = tuned.tiling.threads_x * tuned.tiling.threads_y;
  const Index rows = ceil_div(design.mapping.y.output_extent, phases_of(design.mapping.y));
  const std::size_t half = device.shared_bytes_per_multiprocessor / 2 - 1024;
  std::optional<Spec> best;
  double best_time = std::numeric_limits<double>::infinity();
  const auto consider = [&](int threads_x, int threads_y, int items, bool along_x) {
    Spec& spec = design.spec = tuned;
    const Index needed = ceil_div<Index>(rows, along_x ? 1 : items);
    spec.tiling.threads_x = threads_x;
    spec.tiling.threads_y = static_cast<int>(ceil_div(needed, ceil_div<Index>(needed, threads_y)));
    spec.tiling.items = items;
    spec.tiling.along_x = along_x;
    if (!fit_shared_memory(spec, lesser(half, device.shared_bytes_per_block), 2) &&
        !fit_shared_memory(spec, device.shared_bytes_per_block, 1)) {
      return;
    }
    const double time = relative_time(design, tuned, device);
    if (time >= best_time) return;
    best_time = time;
    best = spec;
  };
  for (const int threads_x : {512, 256, 192, 128, 96, 64, 48, 40, 32, 24, 20, 16, 12, 8, 7, 6, 5, 4, 3, 2, 1}) {
    if (threads_x > threads || (masked && (threads_x & (threads_x - 1)) != 0)) continue;
    for (int items = tuned.tiling.items; items >= (masked ? tuned.tiling.items : 1); items /= 2) {
      for (int threads_y = threads / threads_x; threads_y > 0 && threads_x * threads_y * 8 >= threads; threads_y /= 2) {
        consider(threads_x, threads_y, items, false);
        if (tuned.taps_y == 1 && items > 1) consider(threads_x, threads_y, items, true);
      }
    }
  }
  design.spec = best.value_or(tuned);
  return best.has_value();
}

/// Every tile must start at the same place in a wide load.
void fit_loads(Spec& spec) {
  if (frame_of(spec).outputs_x * spec.step_x % spec.load_width() != 0) spec.load_bytes = spec.skew = spec.lead = 0;
}

}  // namespace

bool fits_a_grid(const Design& design) {
  const Index planes = ceil_div(design.mapping.z.output_extent, phases_of(design.mapping.z));
  const auto chunks = static_cast<double>(ceil_div<Index>(planes, greater(design.chunk / 2, 1)));
  return design.blocks_a_chunk() * chunks * frame_of(design.spec).threads < 0x1p32;
}

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    const Choice& choice) {
  auto design = outline_design(problem, hints, choice.streams, false);
  const Cost cost = cost_of(problem);
  if (!design) return std::nullopt;
  Spec& spec = design->spec;
  // Otherwise each thread filters all the rows that its outputs need, as its neighbours above and below do too.
  const int repeated = (spec.taps_y - 1) * spec.taps_x / choice.items;
  spec.shares_x_pass = spec.walk == Walk::separable && spec.factor_x >= 0 && repeated >= 16 && !problem.renormalize;
  if (!fit_thread(*design, choice, cost)) return std::nullopt;
  Tiling& tiling = spec.tiling;
  spec.warp = device.warp_width;
  tiling.threads_x = choice.threads_x;
  tiling.threads_y = choice.threads_y;
  tiling.along_x = spec.taps_y == 1 && choice.threads_y == 1;
  spec.stacks_middle = spec.streams && spec.has_middle && spec.middle_taps <= 5;
  tiling.steps = spec.streams && !spec.has_middle ? choice.steps : 1;
  tiling.stages = spec.streams ? choice.stages : spec.middle_taps > 1 ? 2 : 1;
  design->chunk = spec.streams ? greater(choice.chunk, 4 * spec.ages()) : 1;
  if (!is_countable(spec) || !fit_block(*design, device) || !fits_a_grid(*design)) return std::nullopt;
  fit_loads(design->spec);
  if (spec.walk == Walk::dense) {
    fit_unrolling(spec, choice, cost);
    Spec padded = spec;
    pad_weights(padded);
    if (static_cast<std::size_t>(frame_of(padded).bytes) <= device.shared_bytes_per_block) spec = padded;
  }

  const Frame frame = frame_of(spec);
  const int by_registers =
      device.registers_per_multiprocessor / (frame.threads * round_up(registers_of(spec, cost), 8));
  const auto by_memory = static_cast<int>(device.shared_bytes_per_multiprocessor / (frame.bytes + 1024));
  tiling.blocks =
      greater(std::min({by_registers, by_memory, device.max_threads_per_multiprocessor / frame.threads}), 1);
  return design;
}

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  auto outline = outline_design(problem, hints, true, false);
  if (!outline) outline = outline_design(problem, hints, false, false);
  if (!outline) return std::nullopt;
  Kind kind = kind_of(*outline);
  if (cost_of(problem).operations > 2 && kind.walk == Walk::dense) {
    // A tap that takes several instructions is tiled as a larger filter is.
    kind.taps_y += kind.taps_y / 2;
    kind.taps_x += kind.taps_x / 2;
  }
  Choice choice = nearest_choice(tuning_table(device.architecture), kind);
  if (kind.taps_z > 0 && kind.step == 1 && outline->spec.load_bytes < 16 && !outline->spec.has_middle &&
      outline->work() <= 110 && device.warp_width == 32) {
    // Narrow loads cost more than the sums, so a wide tile with more rows a thread, and less halo, is worth its
    // registers.
    choice.threads_x = 32;
    choice.threads_y = 4;
    choice.items *= 2;
    choice.steps = 1;
  }
  if (auto design = design_kernel(problem, hints, device, choice)) return design;

  // Streaming is for filters whose z fits in the registers, and a single tile for those whose y fits in the block.
  const int columns = greater(16 / outline->spec.sum_bytes, 2);
  choice = choice.streams ? Choice{false, 16, 8, columns, 4, 1, 1, 1, 1024}
                          : Choice{true, 32, 4, columns, 1, 1, 2, 256, 1024};
  return design_kernel(problem, hints, device, choice);
}

std::optional<Design> design_masked(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  auto design = outline_design(problem, hints, false, true);
  if (!design) return std::nullopt;
  Spec& spec = design->spec;
  spec.tiling = masked_tiling(spec.sum_bytes);
  spec.tiling.stages = spec.middle_taps > 1 ? 2 : 1;
  if (spec.taps_y == 1) {
    spec.tiling.threads_x *= std::exchange(spec.tiling.threads_y, 1);
    spec.tiling.along_x = true;
  }
  if (!is_countable(spec) || !fit_block(*design, device) || !fits_a_grid(*design)) return std::nullopt;
  fit_loads(design->spec);
  return design;
}

Kind kind_of(const Design& design) {
  const Spec& spec = design.spec;
  std::vector<int> taps;  // of the filtered axes besides x, fastest first
  if (design.mapping.y.filtered) taps.push_back(spec.taps_y);
  if (spec.has_middle && !design.mapping.z.filtered) taps.push_back(spec.middle_taps);
  if (design.mapping.z.filtered) taps.push_back(spec.taps_z);
  return {spec.walk,
          spec.staged_bytes,
          spec.sum_bytes,
          taps.size() > 1 ? taps.back() : 0,
          taps.empty() ? 0 : taps.front(),
          spec.taps_x,
          std::max({spec.step_z, spec.step_y, spec.step_x})};
}

int Design::work() const {
  if (spec.walk == Walk::listed) return static_cast<int>(taps.size());
  if (spec.walk == Walk::separable) return spec.taps_z + spec.taps_y + spec.taps_x;
  return spec.taps_z * spec.middle_taps * spec.taps_y * spec.taps_x;
}

double Design::blocks_a_chunk() const {
  const Frame frame = frame_of(spec);
  const Index phases = phases_of(mapping.y);
  double blocks = static_cast<double>(ceil_div<Index>(mapping.width(), frame.outputs_x)) *
                  static_cast<double>(phases * ceil_div(mapping.y.output_extent, phases * frame.outputs_y)) *
                  static_cast<double>(phases_of(mapping.z));
  for (const Axis& axis : mapping.outer) blocks *= static_cast<double>(axis.output_extent);
  return blocks;
}

}  // namespace faltung::detail::gpu
