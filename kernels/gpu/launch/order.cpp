#include "kernels/gpu/launch/order.hpp"

#include <cmath>
#include <limits>

namespace faltung::detail::gpu {
namespace {

/// 2^32, less some room for the blocks that fill up the last tier.
constexpr double most_threads = 4e9;

Index planes_of(const Design& design) { return ceil_div(design.mapping.z.output_extent, phases_of(design.mapping.z)); }

/// How much a block loses, as a factor, since it drifts away from its neighbours and misses their halos in the cache.
/// That grows with the bytes that pass while it lives. The blocks of the first two waves start nearly together, which
/// pays if z has many taps.
double drift_of(const Spec& spec, double bytes, double waves) {
  return waves <= 2 && spec.ages() > 5 && spec.load_bytes == 16 ? 1 : 1 + bytes / (400 << 10);
}

/// Cuts z into the fewest tiers whose pillars make bands of about `wanted`.
Schedule in_bands(Index tiles, Index chunks, double wanted) {
  constexpr double tolerance = 1.15;
  Index length = chunks;
  Index pillars = 0;
  Index band = 0;
  for (Index tiers = lesser(greater<Index>(std::llround(wanted / static_cast<double>(tiles)), 1), chunks);; ++tiers) {
    length = ceil_div(chunks, tiers);
    pillars = tiles * ceil_div(chunks, length);
    band = ceil_div<Index>(pillars, greater(std::llround(static_cast<double>(pillars) / wanted), 1LL));
    const double ratio = static_cast<double>(band) / wanted;
    if (length == 1 || (ratio <= tolerance && ratio * tolerance >= 1)) break;
  }
  const Index last_band = (pillars - 1) / band;
  return {.order = {.chunks = static_cast<int>(length),
                    .band_blocks = Divisor::of(band * length),
                    .pillars = Divisor::of(band),
                    .last_pillars = Divisor::of(pillars - last_band * band),
                    .last_band = static_cast<unsigned>(last_band)},
          .blocks = static_cast<unsigned>(pillars * length)};
}

}  // namespace

/// Each chunk reads `ages - 1` planes that the next reads too, which costs as far as the multiprocessors are busy. The
/// last wave of blocks should be full: a part wave costs between its share and a whole one. The constants are a fit to
/// the times of 2,500 tiles with several lengths each, on an H100 and an H200, where the choice is 2% behind the best.
Chunks best_chunks(const Design& design, int multiprocessors, int resident) {
  const Spec& spec = design.spec;
  const Frame frame = frame_of(spec);
  const Index planes = planes_of(design);
  const double tiles = design.blocks_a_chunk();
  const double busy = lesser(0.13 + 0.8 * design.intensity, 1.0);
  const double plane_bytes = 1.0 * resident * frame.outputs_x * spec.step_x * frame.outputs_y * spec.step_y *
                             spec.blocking.layers * spec.planes_a_step() * spec.staged_bytes;
  Chunks best{1, std::numeric_limits<double>::infinity()};
  for (int length = design.chunk; length >= 1; --length) {
    const Index chunks = ceil_div<Index>(planes, length);
    length = static_cast<int>(ceil_div(planes, chunks));
    const double blocks = tiles * static_cast<double>(chunks);
    if (blocks * frame.threads >= most_threads) break;
    const double each = std::ceil(blocks / multiprocessors);
    const double waves = std::ceil(each / resident);
    const double turns = (length + busy * (spec.ages() - 1) + 0.3) * (0.6 * each + 0.4 * waves * resident);
    const double drift = drift_of(spec, (length + spec.ages() - 1) * plane_bytes, waves);
    const double cost = turns * std::pow(drift, 0.16 * (1 - busy));
    if (cost < best.cost) best = {length, cost};
  }
  return best;
}

bool fits_a_grid(const Design& design) {
  const auto chunks = static_cast<double>(ceil_div<Index>(planes_of(design), design.chunk));
  return design.blocks_a_chunk() * chunks * frame_of(design.spec).threads < most_threads;
}

/// A block starts as another ends, so the device passes through as many blocks as it holds in the life of one. If a
/// band is a little smaller than that, a block starts just as the one before it in its pillar reads the planes that
/// they share, and finds them in the L2 cache. That makes short chunks cheap, and those keep the neighbours along x and
/// y close enough in time to share their halos too.
Schedule schedule_of(const Design& design, int multiprocessors, int resident) {
  const auto tiles = static_cast<Index>(design.blocks_a_chunk());
  if (!design.spec.streams) return {.order = {}, .blocks = static_cast<unsigned>(tiles)};
  const int chunk = best_chunks(design, multiprocessors, resident).length;
  const int life = chunk + design.spec.ages() - 1 + design.spec.blocking.steps / 2;  // in planes
  const double wanted = 1.0 * multiprocessors * resident * chunk / life;
  Schedule schedule = in_bands(tiles, ceil_div<Index>(planes_of(design), chunk), wanted);
  schedule.chunk = chunk;
  return schedule;
}

}  // namespace faltung::detail::gpu
