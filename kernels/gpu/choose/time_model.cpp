#include "kernels/gpu/choose/time_model.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/gpu/choose/tile.hpp"
#include "kernels/gpu/launch/order.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr Terms weights{
#include "kernels/gpu/choose/tables/weights.inc"
};

template <class Group>
double weighted(const Group& terms, const Group& by) {
  using Numbers = std::array<double, sizeof(Group) / sizeof(double)>;
  const auto numbers = bit_cast<Numbers>(terms);
  const auto factors = bit_cast<Numbers>(by);
  return std::inner_product(numbers.begin(), numbers.end(), factors.begin(), 0.0);
}

double outputs_of(const Mapping& mapping) {
  auto outputs = static_cast<double>(mapping.width() * mapping.y.output_extent * mapping.z.output_extent);
  for (const Axis& axis : mapping.outer) outputs *= static_cast<double>(axis.output_extent);
  return outputs;
}

}  // namespace

TimeModel::TimeModel(const Design& design, int multiprocessors, int resident)
    : design_(design),
      frame_(frame_of(design.spec)),
      loads_(rules_of(design.spec.walk).loads(design.spec)),
      multiprocessors_(multiprocessors),
      resident_(resident),
      tiles_(design.blocks_a_chunk()),
      multiply_adds_((design.work() + rules_of(design.spec.walk).repeated_work(design.spec)) * design.cost.operations),
      reads_(rules_of(design.spec.walk).reads_per_output(design)),
      crowds_cache_(design.spec.load_bytes < 16 && !leaves_cache(design.spec)) {}

Terms TimeModel::terms(int chunk) const {
  const Spec& spec = design_.spec;
  const Blocking& blocking = spec.blocking;
  const double all_blocks = tiles_ * static_cast<double>(ceil_div<Index>(planes_of(design_), chunk));
  const double blocks = std::ceil(all_blocks / multiprocessors_);
  const double resident = lesser(resident_, blocks);
  const double warps = resident * frame_.threads / spec.warp;
  const double planes = blocks * (chunk + spec.ages() - 1);
  const double sum_words = spec.sum_bytes / 4.0;
  const double sample_words = spec.staged_bytes / 4.0;

  // Threads beyond the edge of the array work like any others, but move nothing.
  const double threads = planes * frame_.threads;
  const double sums = threads * spec.outputs_a_thread();
  const double multiply_adds = sums * multiply_adds_ * sum_words;
  const double reads = sums * reads_ * sample_words;
  const double copies = planes * loads_.samples / spec.load_width();
  const double stages = blocks * std::ceil(planes / blocks * loads_.stages);
  const bool loops = spec.walk == Walk::dense && blocking.unrolled_y * blocking.unrolled_x < spec.taps_y * spec.taps_x;
  const double lacking = std::ceil(blocks / resident) * resident / blocks - 1;
  const int lanes = lesser(128 / (spec.read_width() * spec.staged_bytes), 32);  // that read in one turn
  const int banks_shared = std::gcd(frame_.pitch * blocking.items * spec.step_y / spec.read_width(), lanes);
  const Work work{
      .multiply_adds = multiply_adds,
      .few_warps = multiply_adds / warps / warps,
      .uneven_warps = multiply_adds * (std::ceil(warps / 4) * 4 / warps - 1),
      .last_wave = multiply_adds * lacking,
      .loops = loops ? threads * design_.work() / (blocking.unrolled_y * blocking.unrolled_x * spec.taps_z) : 0,
      .middle_loops = spec.stacks_middle && !blocking.unrolls_middle ? multiply_adds : 0,
      .weights = spec.weights_in_memory ? threads * multiply_adds_ * sum_words : 0,
      .reads = reads,
      .slow_reads = reads / warps,
      .conflicts = reads * (std::gcd(blocking.columns * spec.step_x / spec.read_width(), lanes) - 1),
      .split_reads = blocking.threads_x % lanes != 0 ? reads : 0,
      .row_conflicts = reads * greater(1.0 * lanes / blocking.threads_x - 1, 0.0) * banks_shared / lanes,
      .x_passes = spec.shares_x_pass ? sums : 0,
      .rows = planes * loads_.rows,
      .copies = copies,
      .starts = blocks / resident,
      .barriers = stages / resident,
      .issued_copies = copies / resident,
      .lone_copies = blocking.stages == 1 ? copies / resident : 0};

  const double outputs = outputs_of(design_.mapping) / all_blocks * blocks;
  const double tile = 1.0 * frame_.outputs_x * frame_.outputs_y * blocking.layers;
  const double inside = outputs / (blocks * chunk * tile);
  const double a_sample = sample_words * spec.step_x * spec.step_y * spec.planes_a_step();
  const double arrays = outputs * (a_sample + spec.output_bytes / 4.0);
  const double halos = greater(planes * inside * loads_.samples * sample_words - outputs * a_sample, 0.0);
  const double life = spec.streams ? planes / blocks * resident * tile * a_sample : 0;
  constexpr double cached = 100'000;  // a multiprocessor's share of the L2 cache
  const Traffic traffic{.arrays = arrays,
                        .last_wave = arrays * lacking,
                        .halo_z = outputs * a_sample * (spec.ages() - 1) / chunk,
                        .drift = halos * life / (life + cached),
                        .row_ends = planes * inside * loads_.rows,
                        .output_ends = spec.store_bytes < 16 ? outputs / frame_.outputs_x : 0,
                        .runs = outputs / (spec.store_width() << frame_.store_lanes_log2),
                        .crowded_cache = crowds_cache_ ? outputs * a_sample : 0};
  return {work, traffic};
}

/// It tries the lengths that cut z into equal chunks.
TimeModel::Chunk TimeModel::best_chunk() const {
  const Index planes = planes_of(design_);
  Chunk best{1, std::numeric_limits<double>::infinity()};
  for (int length = design_.choice.chunk; length >= design_.shortest_chunk; length -= 1 + length / 16) {
    length = static_cast<int>(ceil_div(planes, ceil_div<Index>(planes, length)));
    if (!fits_a_grid(tiles_, planes, length, frame_.threads)) break;
    const auto [work, traffic] = terms(length);
    const double time = std::hypot(weighted(work, weights.work), weighted(traffic, weights.traffic));
    if (time < best.time) best = {length, time};
  }
  return best;
}

}  // namespace faltung::detail::gpu
