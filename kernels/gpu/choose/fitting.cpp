#include "kernels/gpu/choose/fitting.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/gpu/choose/walks/walk.hpp"
#include "kernels/gpu/launch/order.hpp"

namespace faltung::detail::gpu {
namespace {

/// It bounds the time to compile.
constexpr int most_unrolled = 4096;

bool fits_a_thread(const Design& design, TapCost cost) {
  return registers_of(design, cost) <= most_registers &&
         rules_of(design.spec.walk).unrolled_operations(design, cost) <= most_unrolled;
}

void set_thread(Design& design, const Choice& choice) {
  Spec& spec = design.spec;
  Blocking& blocking = spec.blocking;
  const int unit = spec.fewest_columns();
  const bool halves = spec.sum_bytes == 16 || (spec.step_x % 2 == 0 && choice.columns * spec.sum_bytes >= 48);
  blocking.columns = halves ? greater(choice.columns / 2, 1) : choice.columns;  // a thread's samples stay as many
  blocking.columns =
      std::lcm(blocking.columns, unit) <= 16 ? std::lcm(blocking.columns, unit) : round_up(blocking.columns, unit);
  blocking.items = choice.items;
}

/// Gives a thread as much of the chosen work as its registers hold. False if they do not hold even one output.
bool fit_thread(Design& design, const Choice& choice, TapCost cost) {
  Blocking& blocking = design.spec.blocking;
  const int unit = design.spec.fewest_columns();
  set_thread(design, choice);
  while (!fits_a_thread(design, cost)) {
    if (blocking.items > 1) {
      blocking.items = blocking.items * 2 / 3;
    } else if (blocking.columns > unit) {
      blocking.columns = round_up(blocking.columns / (blocking.columns % 3 == 0 ? 3 : 2), unit);
    } else {
      return false;
    }
  }
  return true;
}

/// Whether the tile's sizes are small enough for frame_of to work them out in ints.
bool is_countable(const Spec& spec) {
  const Blocking& t = spec.blocking;
  const double pitch = 1.0 * t.threads_x * t.columns * t.items * spec.step_x + 1.0 * spec.taps_x * spec.dilation_x;
  const double rows = 1.0 * t.threads_y * t.items * spec.step_y + spec.taps_y;
  const double masks =
      spec.walk == Walk::masked ? 1.0 * spec.middle_taps * spec.taps_y * spec.taps_x * spec.dilation_x : 0;
  return pitch * rows * spec.planes_a_step() * spec.stacked_tiles() * t.steps * t.stages + masks < 1 << 25;
}

/// Shortens the ring until the block fits in `bytes`, if it can.
bool fit_shared_memory(Spec& spec, std::size_t bytes, int fewest_stages) {
  Blocking& blocking = spec.blocking;
  while (!is_countable(spec) || static_cast<std::size_t>(frame_of(spec).bytes) > bytes) {
    if (blocking.steps > 1) {
      blocking.steps /= 2;
    } else if (blocking.stages > fewest_stages) {
      --blocking.stages;
    } else {
      return false;
    }
  }
  return true;
}

void consider_short_rows(Design& design, double time, TapCost cost, const DeviceProperties& device) {
  constexpr double handicap = 0.06;
  const auto blocking = rules_of(design.spec.walk).on_short_rows(design.spec, cost);
  if (!blocking) return;
  Design other = design;
  other.spec.blocking = *blocking;
  const auto other_time = fits_a_thread(other, cost) ? fit_block(other, cost, device) : std::nullopt;
  if (other_time && *other_time + handicap < time) design = std::move(other);
}

std::optional<Design> with_tile(Design design, const Choice& choice, TapCost cost, const DeviceProperties& device) {
  if (!fit_thread(design, choice, cost)) return std::nullopt;
  const Spec& spec = design.spec;
  Blocking& blocking = design.spec.blocking;
  blocking.threads_x = choice.threads_x;
  blocking.threads_y = choice.threads_y;
  blocking.along_x = spec.taps_y == 1 && choice.threads_y == 1;
  blocking.steps = spec.streams && !spec.has_middle ? choice.steps : 1;
  blocking.stages = spec.streams ? choice.stages : spec.middle_taps > 1 ? 2 : 1;
  design.chunk = spec.streams ? choice.chunk : 1;
  const auto time = fit_block(design, cost, device);
  if (!time) return std::nullopt;
  consider_short_rows(design, *time, cost, device);
  return fits_a_grid(design) ? std::optional(std::move(design)) : std::nullopt;
}

/// Narrow copies pass through the L1 cache. So should wide ones of rows that start in the middle of a sector, or they
/// fetch each sector twice. Where memory is the bound, room in that cache is worth a resident block or two. That was
/// measured on Hopper, so GPUs with less shared memory are left as they are.
void fit_cache(Design& design, const DeviceProperties& device) {
  constexpr int most_blocks = 6;  // with more, no size of a block keeps one out and leaves the room too
  Spec& spec = design.spec;
  const bool splits_sectors = spec.streams && design.mapping.input_alignment(spec.staged_bytes) == 16;
  const auto whole = static_cast<int>(device.shared_bytes_per_multiprocessor);
  if ((spec.load_bytes == 16 && !splits_sectors) || whole <= shared_bytes_beside_cache) return;
  const int blocks = shared_bytes_beside_cache / (frame_of(spec).bytes + reserved_shared_bytes);
  if (design.intensity < 0.8 && blocks >= 2 && blocks <= most_blocks + 2) {
    design.least_shared_bytes = whole / (lesser(blocks, most_blocks) + 1) + 1 - reserved_shared_bytes;
    spec.blocking.blocks = std::min({spec.blocking.blocks, blocks, most_blocks});
  }
  spec.caches_loads = spec.load_bytes == 16 && leaves_cache(spec);
}

}  // namespace

bool fits_a_thread(Design design, const Choice& choice, TapCost cost) {
  set_thread(design, choice);
  return fits_a_thread(design, cost);
}

std::optional<double> fit_block(Design& design, TapCost cost, const DeviceProperties& device) {
  if (!is_countable(design.spec)) return std::nullopt;
  const Spec tuned = design.spec;
  const bool is_fixed = rules_of(tuned.walk).tiles == TileSource::fixed;
  const int threads = tuned.blocking.threads_x * tuned.blocking.threads_y;
  const std::size_t whole = device.shared_bytes_per_block;
  const std::size_t half = lesser(device.shared_bytes_per_multiprocessor / 2 - reserved_shared_bytes, whole);
  Spec best = tuned;
  std::optional<double> best_time;
  const auto consider = [&](int threads_x, int threads_y, int items, bool along_x) {
    Spec& spec = design.spec = tuned;
    spec.blocking.threads_x = threads_x;
    spec.blocking.items = items;
    spec.blocking.along_x = along_x;
    spec.blocking.threads_y = even_threads_y(design, threads_y);
    // Shared memory leaves room for a second block if the registers do.
    const int blocks = is_fixed ? 2 : blocks_by_registers(design, cost, device);
    if (blocks == 0) return;
    if (!fit_shared_memory(spec, blocks == 1 ? whole : half, 2) && !fit_shared_memory(spec, whole, 1)) return;
    const double time = relative_time(design, tuned, device);
    if (best_time && time >= *best_time) return;
    best_time = time;
    best = spec;
  };
  for (const int threads_x : {512, 256, 192, 128, 96, 64, 48, 40, 32, 24, 20, 16, 12, 8, 7, 6, 5, 4, 3, 2, 1}) {
    if (threads_x > threads || (is_fixed && (threads_x & (threads_x - 1)) != 0)) continue;
    for (int items = tuned.blocking.items; items >= (is_fixed ? tuned.blocking.items : 1); items /= 2) {
      for (int threads_y = threads / threads_x; threads_y > 0 && threads_x * threads_y * 8 >= threads; threads_y /= 2) {
        consider(threads_x, threads_y, items, false);
        if (tuned.taps_y == 1 && items > 1) consider(threads_x, threads_y, items, true);
      }
    }
  }
  design.spec = best;
  return best_time;
}

void fit_loads(Spec& spec) {
  if (frame_of(spec).outputs_x * spec.step_x % spec.load_width() != 0) spec.load_bytes = spec.skew = spec.lead = 0;
}

bool fits_device(const Design& design, TapCost cost, const DeviceProperties& device) {
  if (!fits_a_thread(design, cost) || !is_countable(design.spec)) return false;
  return blocks_by_registers(design, cost, device) > 0 &&
         static_cast<std::size_t>(frame_of(design.spec).bytes) <= device.shared_bytes_per_block && fits_a_grid(design);
}

int even_threads_y(const Design& design, int most) {
  const Blocking& blocking = design.spec.blocking;
  const Index rows = ceil_div(design.mapping.y.output_extent, phases_of(design.mapping.y));
  const Index needed = ceil_div<Index>(rows, blocking.along_x ? 1 : blocking.items);
  return static_cast<int>(ceil_div(needed, ceil_div<Index>(needed, most)));
}

std::optional<Design> fit_tile(const Problem& problem, const Hints& hints, TapCost cost, const DeviceProperties& device,
                               const Choice& choice) {
  auto outline = outline_design(problem, hints, choice.streams);
  if (!outline) return std::nullopt;
  Spec& spec = outline->spec;
  spec.warp = device.warp_width;
  spec.stacks_middle = spec.streams && spec.has_middle && spec.middle_taps <= most_stacked_taps;
  const Choice adapted = rules_of(spec.walk).adapt(*outline, choice, cost);
  auto design = with_tile(*outline, adapted, cost, device);
  if (design || !spec.stacks_middle) return design;
  spec.stacks_middle = false;
  return with_tile(*outline, choice, cost, device);
}

Design finished(Design design, int unrolled, TapCost cost, const DeviceProperties& device) {
  Spec& spec = design.spec;
  fit_loads(spec);
  rules_of(spec.walk).unroll(design, unrolled, cost, device);

  const Frame frame = frame_of(spec);
  const int by_registers = blocks_by_registers(design, cost, device);
  const auto by_memory =
      static_cast<int>(device.shared_bytes_per_multiprocessor / (frame.bytes + reserved_shared_bytes));
  spec.blocking.blocks =
      greater(std::min({by_registers, by_memory, device.max_threads_per_multiprocessor / frame.threads}), 1);
  fit_cache(design, device);
  return design;
}

}  // namespace faltung::detail::gpu
