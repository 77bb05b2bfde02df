#include "kernels/gpu/launch/order.hpp"

#include <cmath>

#include "kernels/gpu/choose/time_model.hpp"

namespace faltung::detail::gpu {
namespace {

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

/// A block starts as another ends, so the device passes through as many blocks as it holds in the life of one. If a
/// band is a little smaller than that, a block starts just as the one before it in its pillar reads the planes that
/// they share, and finds them in the L2 cache. That makes short chunks cheap, and those keep the neighbours along x and
/// y close enough in time to share their halos too.
Schedule schedule_of(const Design& design, int multiprocessors, int resident) {
  const auto tiles = static_cast<Index>(design.blocks_a_chunk());
  if (!design.spec.streams) return {.order = {}, .blocks = static_cast<unsigned>(tiles)};
  const int chunk = TimeModel(design, multiprocessors, resident).best_chunk().length;
  const int life = chunk + design.spec.ages() - 1 + design.spec.blocking.steps / 2;  // in planes
  const double wanted = 1.0 * multiprocessors * resident * chunk / life;
  Schedule schedule = in_bands(tiles, ceil_div<Index>(planes_of(design), chunk), wanted);
  schedule.chunk = chunk;
  return schedule;
}

}  // namespace faltung::detail::gpu
