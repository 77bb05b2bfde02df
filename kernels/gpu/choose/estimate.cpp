#include "kernels/gpu/choose/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/gpu/choose/walks/walk.hpp"
#include "kernels/gpu/launch/order.hpp"

namespace faltung::detail::gpu {
namespace {

/// The logarithm of a / b, if a is more.
double excess(double a, double b) { return greater(std::log(a / b), 0.0); }

/// The samples that a block loads for each that its outputs lie on.
double loads_per_output(const Spec& spec) {
  const Frame frame = frame_of(spec);
  const int sector = sector_bytes / spec.staged_bytes;  // about one is wasted at the ends of a row
  return 1.0 * (frame.columns + sector) * frame.rows / frame.outputs_x / spec.step_x / frame.outputs_y / spec.step_y *
         spec.stacked_tiles() / spec.blocking.layers;
}

/// The threads that run for each whose outputs are inside the array.
double threads_per_worker(const Design& design) {
  const Blocking& blocking = design.spec.blocking;
  const Frame frame = frame_of(design.spec);
  const auto overhang = [](Index extent, Index tile) {
    return static_cast<double>(round_up(extent, tile)) / static_cast<double>(extent);
  };
  const Axis& y = design.mapping.y;
  return overhang(design.mapping.width(), frame.outputs_x) * overhang(y.output_extent, phases_of(y) * frame.outputs_y) *
         overhang(Index{blocking.threads_x} * blocking.threads_y * blocking.layers, design.spec.warp) *
         (blocking.layers > 1 ? overhang(design.mapping.outer.front().output_extent, blocking.layers) : 1);
}

}  // namespace

TapCost tap_cost_of(const Problem& problem) {
  const int sum = size_of(problem.sum_type) / 4;
  const int weight = holds_complex(problem.weight_type) ? 2 : 1;
  const int operations =
      holds_integers(problem.sum_type) ? 2 * sum : weight * (holds_complex(problem.sum_type) ? 2 : 1);
  const bool converts = problem.input_type != problem.sum_type || problem.output_type != problem.sum_type;
  if (!problem.renormalize) return {sum, operations, converts};
  return {sum + size_of(problem.weight_type) / 4 + 1, operations + weight * weight + 1, converts};
}

/// An H100 does about 11 multiply-adds of floats while it moves a byte.
double intensity_of(const Design& design, TapCost cost) {
  const Spec& spec = design.spec;
  const double floats = 1.0 * design.work() * cost.operations * spec.sum_bytes / 4;
  return floats / 11 / (1.0 * spec.staged_bytes * spec.step_x * spec.step_y * spec.step_z + spec.output_bytes);
}

bool leaves_cache(const Spec& spec) {
  return spec.blocking.blocks * (frame_of(spec).bytes + reserved_shared_bytes) <= shared_bytes_beside_cache;
}

double relative_time(const Design& design, const Spec& tuned, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const Blocking& blocking = spec.blocking;
  const Frame frame = frame_of(spec);
  const double idle = threads_per_worker(design);
  const double arithmetic = std::clamp(design.work() / 50.0, 0.4, 1.0);
  const double planes = spec.streams ? static_cast<double>(design.mapping.z.output_extent) / (spec.ages() + 3) : 1;
  const double threads = design.blocks_a_chunk() * greater(planes, 1.0) * frame.threads;
  const double resident = static_cast<double>(device.shared_bytes_per_multiprocessor) / frame.bytes * frame.threads;

  double time = 1 + (idle - 1) * arithmetic + 0.3 * greater(loads_per_output(spec) - loads_per_output(tuned), 0.0);
  time += 0.015 * octaves(frame.outputs_x, frame_of(tuned).outputs_x);
  // Where memory is the bound, a narrow tile loses more at the ends of its rows than a wide one over the edge.
  const double ends = 25.0 / spec.staged_bytes * (1.0 / frame.outputs_x - 1.0 / frame_of(tuned).outputs_x);
  time += spec.streams ? greater(ends, 0.0) * greater(1 - design.intensity, 0.0) : 0;
  time += 0.04 * octaves(frame.threads, frame_of(tuned).threads) + 0.07 * octaves(blocking.items, tuned.blocking.items);
  // Short rows that are not aligned share many of their sectors with the next tile.
  const bool aligned = spec.load_bytes == 16 && spec.store_bytes == 16;
  const double row_bytes = (spec.blocking.columns * spec.output_bytes) << frame.store_lanes_log2;
  time += aligned          ? 0.06 * greater(lesser(frame_of(tuned).store_lanes_log2, 4) - frame.store_lanes_log2, 0)
          : arithmetic < 1 ? 40 / row_bytes
                           : 16 / row_bytes;
  time += frame.threads % (4 * spec.warp) != 0 && frame.threads > 2 * spec.warp ? 0.05 : 0;
  time += resident < 256 ? 0.3 * octaves(resident, 256) : 0;
  const double wanted = 256.0 * device.multiprocessors;
  return time + (threads < wanted ? 0.3 * octaves(threads, wanted) : 0);
}

/// The weights are a least-squares fit to the times of 2,500 tiles for 170 drawn Problems on an H100 and an H200, and
/// of 1,500 for 220 more on the H100. It leaves an error of 8%. On Problems that it was not fitted to, its choice is 4%
/// behind the best tile that was tried.
double log_streaming_time(const Design& design, TapCost cost, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const Blocking& blocking = spec.blocking;
  const Frame frame = frame_of(spec);
  const Chunks chunks = best_chunks(design, device.multiprocessors, blocking.blocks);
  const double outputs = 1.0 * frame.outputs_x * frame.outputs_y * blocking.layers;

  const double arithmetic = lesser(design.intensity, 1.0);
  const double idle = std::log(threads_per_worker(design));
  const double loads = std::log(loads_per_output(spec));
  const double bytes_in_flight = blocking.blocks * outputs * spec.step_x * spec.step_y * spec.planes_a_step() *
                                 spec.staged_bytes * blocking.steps * greater(blocking.stages - 1, 1);
  const double floats_a_tap = cost.operations * spec.sum_bytes / 4.0;
  const double work = greater(design.work(), 1);
  const double floats = (work + rules_of(spec.walk).repeated_work(spec)) * floats_a_tap;
  const double resident = blocking.blocks * frame.threads;
  const bool is_narrow = spec.load_bytes < 16;
  const bool loops =
      spec.walk == Walk::dense && (blocking.unrolled_y < spec.taps_y || blocking.unrolled_x < spec.taps_x);

  const std::pair<double, double> terms[] = {
      {0.15, idle},
      {0.57, idle * arithmetic},
      {0.29, std::log(chunks.cost * outputs) - idle},
      {0.19, std::log(floats)},
      {0.42, std::log(1 + 1.5 * rules_of(spec.walk).reads_per_output(spec) * spec.staged_bytes / 4 / (floats + 20))},
      {0.32, spec.weights_in_memory ? 1.0 / (blocking.items * blocking.columns) : 0},
      {0.09, loads},
      {0.05, is_narrow ? loads : 0},
      {0.09, 128.0 / (frame.outputs_x * spec.staged_bytes)},         // the cache lines at the ends of a row
      {0.31, 1.0 / (spec.store_width() << frame.store_lanes_log2)},  // and those of a run of stores
      {0.09, excess(24 << 10, bytes_in_flight)},
      {0.05, is_narrow && !leaves_cache(spec)},
      {0.07, excess(512, resident) * arithmetic},
      {0.05, excess(256, resident)},
      {0.01, blocking.blocks == 1},  // no other block works during a barrier
      {0.02, std::log(frame.threads)},
      {0.02, frame.threads % 128 != 0},  // the four schedulers get unequal shares
      {0.01, blocking.stages > 2},
      {0.01, loops},
      {0.10, spec.stacks_middle && !blocking.unrolls_middle},
  };
  double sum = 0;
  for (const auto& [weight, term] : terms) sum += weight * term;
  return sum;
}

}  // namespace faltung::detail::gpu
