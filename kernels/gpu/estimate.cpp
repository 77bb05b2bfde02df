#include <faltung/kernels/gpu/estimate.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <faltung/kernels/gpu/grid.hpp>

namespace faltung::detail::gpu {
namespace {

double octaves(double a, double b) { return std::abs(std::log2(a / b)); }

/// The logarithm of a / b, if a is more.
double excess(double a, double b) { return greater(std::log(a / b), 0.0); }

/// The samples that a block loads for each that its outputs lie on.
double loads_per_output(const Spec& spec) {
  const Frame frame = frame_of(spec);
  const int sector = 32 / spec.staged_bytes;  // about one is wasted at the ends of a row
  return 1.0 * (frame.columns + sector) * frame.rows / frame.outputs_x / spec.step_x / frame.outputs_y / spec.step_y *
         spec.stacked_tiles() / spec.tiling.layers;
}

/// The threads that run for each whose outputs are inside the array.
double threads_per_worker(const Design& design) {
  const Tiling& tiling = design.spec.tiling;
  const Frame frame = frame_of(design.spec);
  const auto overhang = [](Index extent, Index tile) {
    return static_cast<double>(round_up(extent, tile)) / static_cast<double>(extent);
  };
  const Axis& y = design.mapping.y;
  return overhang(design.mapping.width(), frame.outputs_x) * overhang(y.output_extent, phases_of(y) * frame.outputs_y) *
         overhang(Index{tiling.threads_x} * tiling.threads_y * tiling.layers, design.spec.warp) *
         (tiling.layers > 1 ? overhang(design.mapping.outer.front().output_extent, tiling.layers) : 1);
}

}  // namespace

Cost cost_of(const Problem& problem) {
  const int sum = size_of(problem.sum_type) / 4;
  const int weight = holds_complex(problem.weight_type) ? 2 : 1;
  const int operations = holds_integers(problem.sum_type) ? 4 : weight * (holds_complex(problem.sum_type) ? 2 : 1);
  if (!problem.renormalize) return {sum, operations};
  return {sum + size_of(problem.weight_type) / 4 + 1, operations + weight * weight + 1};
}

int registers_of(const Spec& spec, Cost cost) {
  const Tiling& tiling = spec.tiling;
  const int outputs = tiling.items * tiling.columns;
  const int window = tiling.columns * spec.step_x + lesser((spec.taps_x - 1) * spec.dilation_x, 8);
  const int separable =
      spec.shares_x_pass ? greater(outputs + tiling.columns, window) : outputs + window + tiling.columns;
  const int samples = spec.walk == Walk::separable ? separable : tiling.items * window;
  return cost.words * (spec.ages() * outputs + samples) + (spec.stacks_middle ? 48 : 32);
}

int unrolled_operations(const Design& design, Cost cost) {
  const Spec& spec = design.spec;
  const int outputs = spec.tiling.items * spec.tiling.columns * cost.operations;
  if (spec.walk == Walk::dense) return outputs * spec.taps_z * lesser(spec.taps_x, spec.read_width());
  if (spec.walk == Walk::listed) return 2 * outputs * design.work();  // its reads compile slowly too
  const int rows = spec.shares_x_pass ? 0 : (spec.tiling.items - 1) * spec.step_y + spec.taps_y;
  return (outputs * design.work() + rows * spec.tiling.columns * spec.taps_x * cost.operations) * spec.planes_a_step();
}

double relative_time(const Design& design, const Spec& tuned, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const Tiling& tiling = spec.tiling;
  const Frame frame = frame_of(spec);
  const double idle = threads_per_worker(design);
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

/// The weights are a least-squares fit to the times of 3,700 tiles for 200 drawn Problems, on an H100 and an H200. It
/// leaves an error of 9%, and its choice gained 8% over the table's on Problems that it was not fitted to.
double log_streaming_time(const Design& design, Cost cost, const DeviceProperties& device) {
  const Spec& spec = design.spec;
  const Tiling& tiling = spec.tiling;
  const Frame frame = frame_of(spec);
  const Chunks chunks = best_chunks(design, device.multiprocessors, tiling.blocks);
  const double outputs = 1.0 * frame.outputs_x * frame.outputs_y * tiling.layers;

  // How much of the floor is arithmetic: the card does about 11 multiply-adds of floats while it moves a byte.
  const double floats = design.work() * cost.operations * spec.sum_bytes / 4.0;
  const double arithmetic = lesser(floats / 11 / (spec.staged_bytes + spec.output_bytes), 1.0);
  const double idle = std::log(threads_per_worker(design));
  const double loads = std::log(loads_per_output(spec));
  const double bytes_in_flight = tiling.blocks * outputs * spec.step_x * spec.step_y * spec.planes_a_step() *
                                 spec.staged_bytes * tiling.steps * greater(tiling.stages - 1, 1);
  // Narrow copies pass through the L1 cache, which has what shared memory leaves.
  const bool starves_cache = spec.load_bytes < 16 && tiling.blocks * (frame.bytes + 1024) > 196 << 10;
  const bool loops = spec.walk == Walk::dense && (tiling.unrolled_y < spec.taps_y || tiling.unrolled_x < spec.taps_x);
  const bool long_runs = tiling.columns * spec.sum_bytes > 32;

  const std::pair<double, double> terms[] = {
      {0.56, idle},
      {0.42, idle * arithmetic},
      {0.46, std::log(chunks.turns * outputs) - idle},
      {0.05, std::log(chunks.length) * (1 - arithmetic)},  // neighbours drift apart, and miss each other's halos
      {0.25, loads},
      {0.27, spec.shares_x_pass ? loads : 0},
      {0.20, 128.0 / (frame.outputs_x * spec.staged_bytes)},  // the cache lines at the ends of a row
      {0.15, excess(24 << 10, bytes_in_flight)},
      {0.05, starves_cache},
      {0.13, excess(512, tiling.blocks * frame.threads) * arithmetic},
      {0.03, tiling.blocks == 1},  // no other block works during a barrier
      {0.04, std::log(frame.threads)},
      {0.04, frame.threads % 128 != 0},   // the four schedulers get unequal shares
      {0.08, tiling.threads_x % 8 != 0},  // rows meet in the banks
      {0.03, tiling.stages > 2},
      {0.09, 100 / (100.0 + tiling.items * tiling.columns * design.work())},  // the overhead of a plane
      {0.06, arithmetic / tiling.items},
      {0.09, long_runs},
      {-0.12, long_runs ? arithmetic : 0},
      {0.10, loops},
      {0.12, spec.stacks_middle && !tiling.unrolls_middle},
      {0.05, excess(registers_of(spec, cost), 128)},
  };
  double sum = 0;
  for (const auto& [weight, term] : terms) sum += weight * term;
  return sum;
}

}  // namespace faltung::detail::gpu
