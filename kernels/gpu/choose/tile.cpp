#include "kernels/gpu/choose/tile.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/gpu/choose/registers.hpp"
#include "kernels/gpu/choose/walks/walk.hpp"
#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/launch/order.hpp"

namespace faltung::detail::gpu {
namespace {

/// It bounds the time to compile.
constexpr int most_unrolled = 4096;

/// What the system takes of shared memory for each block.
constexpr int reserved_shared_bytes = 1024;

/// On Hopper, the most shared memory on a multiprocessor that leaves its L1 cache room for narrow copies in flight.
constexpr int shared_bytes_beside_cache = 196 << 10;

bool is_fixed(const Design& design) { return rules_of(design.spec.walk).tiles == TileSource::fixed; }

/// Neighbouring outputs along a middle axis share their tiles, if it is the only one, the fastest of the outer axes,
/// and has a stride and a dilation of 1.
int most_layers(const Design& design) {
  const Axis& axis = design.mapping.outer.front();
  const bool shares = axis.taps == design.spec.middle_taps && axis.taps > 1 && axis.step == 1 && axis.dilation == 1;
  return shares ? static_cast<int>(lesser<Index>(axis.output_extent, 8)) : 1;
}

void take(Design& design, const Choice& wanted) {
  Spec& spec = design.spec;
  Choice& choice = design.choice = rules_of(spec.walk).suited(spec, wanted);
  const int unit = spec.fewest_columns();
  choice.columns =
      std::lcm(choice.columns, unit) <= 16 ? std::lcm(choice.columns, unit) : round_up(choice.columns, unit);
  choice.along_x &= spec.taps_y == 1 && choice.items > 1;
  spec.shares_x_pass = choice.shares_x_pass &= design.may_share_x_pass;
  spec.stacks_middle = choice.stacks_middle &= spec.streams && spec.has_middle && spec.middle_taps <= most_stacked_taps;
  choice.layers = spec.stacks_middle ? lesser(choice.layers, most_layers(design)) : 1;

  // The rows of threads cut y into tiles of nearly equal height.
  const Index rows = ceil_div(design.mapping.y.output_extent, phases_of(design.mapping.y));
  const Index needed = ceil_div<Index>(rows, choice.along_x ? 1 : choice.items);
  spec.blocking = {.threads_x = choice.threads_x,
                   .threads_y = static_cast<int>(ceil_div(needed, ceil_div<Index>(needed, choice.threads_y))),
                   .columns = choice.columns,
                   .items = choice.items,
                   .along_x = choice.along_x,
                   .steps = choice.steps,
                   .stages = choice.stages,
                   .layers = choice.layers};
}

bool thread_fits(const Design& design) {
  return is_fixed(design) || (registers_of(design) <= most_registers &&
                              rules_of(design.spec.walk).unrolled_operations(design) <= most_unrolled);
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
  // An H100 does about 11 multiply-adds of floats while it moves a byte.
  const double moved = 1.0 * spec.staged_bytes * spec.step_x * spec.step_y * spec.step_z + spec.output_bytes;
  const bool waits_for_memory = design.work() * design.cost.operations * spec.sum_bytes / 4.0 < 0.8 * 11 * moved;
  if (waits_for_memory && blocks >= 2 && blocks <= most_blocks + 2) {
    design.least_shared_bytes = whole / (lesser(blocks, most_blocks) + 1) + 1 - reserved_shared_bytes;
    spec.blocking.blocks = std::min({spec.blocking.blocks, blocks, most_blocks});
  }
  spec.caches_loads = spec.load_bytes == 16 && leaves_cache(spec);
}

}  // namespace

bool fits_a_thread(Design design, const Choice& choice) {
  take(design, choice);
  return thread_fits(design);
}

bool leaves_cache(const Spec& spec) {
  return spec.blocking.blocks * (frame_of(spec).bytes + reserved_shared_bytes) <= shared_bytes_beside_cache;
}

std::optional<Design> with_tile(Design design, const Choice& choice, const DeviceProperties& device) {
  Spec& spec = design.spec;
  spec.warp = device.warp_width;
  take(design, choice);
  const auto by_registers = [&] {
    return is_fixed(design) ? masked_blocking(spec.sum_bytes).blocks : blocks_by_registers(design, device);
  };
  if (!thread_fits(design) || !is_countable(spec) || by_registers() == 0 ||
      static_cast<std::size_t>(frame_of(spec).bytes) > device.shared_bytes_per_block || !fits_a_grid(design)) {
    return std::nullopt;
  }
  // Every tile starts at the same place in a wide load, or else there are none.
  if (frame_of(spec).outputs_x * spec.step_x % spec.load_width() != 0) spec.load_bytes = spec.skew = spec.lead = 0;
  rules_of(spec.walk).unroll(design, device);

  const Frame frame = frame_of(spec);
  const auto by_memory =
      static_cast<int>(device.shared_bytes_per_multiprocessor / (frame.bytes + reserved_shared_bytes));
  spec.blocking.blocks =
      greater(std::min({by_registers(), by_memory, device.max_threads_per_multiprocessor / frame.threads}), 1);
  if (!is_fixed(design)) fit_cache(design, device);
  return design;
}

}  // namespace faltung::detail::gpu
