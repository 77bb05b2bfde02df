// Sizes the tiles of HostTiles.
#include "core/kokkos/portable/roles.hpp"

namespace faltung::detail::portable {
namespace {

constexpr int widest = 2048;
constexpr int tallest = 64;
constexpr int shortest_row = 16;  // below this, vectors along a batch axis would be mostly empty
constexpr int row_cost = 64;      // what it costs to start a row, in samples

bool fit(TileMap& tiling, const Capacity& capacity, int width, int height) {
  if (!set_tile(tiling.x, width) || !set_tile(tiling.y, height)) return false;
  const bool separable = tiling.form == Form::separable;
  const bool two_passes = separable && tiling.z.filtered;
  const Index term = capacity.term_bytes;
  tiling.pitch = round_up(tiling.x.span, host_row_multiple);
  const Index rows = term * tiling.y.span * (separable ? width : tiling.pitch);
  const Index plane = two_passes ? term * height * width : rows;
  const Index tap = round_up(4 + capacity.weight_bytes, lesser(capacity.weight_bytes, 8));
  if (plane > capacity.scratch_bytes) return false;
  tiling.scratch = lay_out(plane * (tiling.z.reach() + 1), two_passes ? rows : 0, 3 * term * tiling.pitch,
                           tap * tiling.weight_count);
  return tiling.scratch.bytes <= capacity.scratch_bytes;
}

/// Even tiles of at most `most`, so that the last one is no sliver.
int even_tile(int extent, int most, int multiple) {
  return round_up(ceil_div(extent, ceil_div(extent, most)), multiple);
}

void offer_tiles(Cheapest& cheapest, TileMap tiling, const Capacity& capacity) {
  tiling.kernel = Kernel::host_tiles;
  int previous = 0;
  for (int most = widest; most >= host_row_multiple; most /= 2) {
    const int extent = tiling.x.output_extent;
    const int width = even_tile(extent, most, extent <= most ? host_row_multiple : lesser(most, 32));
    if (width == previous) continue;
    previous = width;
    for (int rows = lesser(tallest, tiling.y.output_extent); rows > 0; rows = rows * 3 / 4) {
      if (!fit(tiling, capacity, width, even_tile(tiling.y.output_extent, rows, 1))) continue;
      split_planes(tiling, capacity.concurrency);
      // A narrow tile also cannot use the widest block of sums.
      const double loading = 1.0 * tiling.z.span_of(tiling.z.tile) * tiling.y.span * (tiling.x.span + row_cost);
      const double summing = width < 32 ? 0.25 * tiling.weight_count * tiling.z.tile * tiling.y.tile * width : 0;
      cheapest.offer(tiling, loading + summing);
      if (rows == lesser(tallest, tiling.y.output_extent)) return;  // a narrower tile could be no taller
      break;
    }
  }
}

}  // namespace

TileMap tile_for_host(const Problem& problem, const Capacity& capacity) {
  Cheapest cheapest;
  if (const auto tiling = cast_roles(problem, {.shortest_row = shortest_row})) offer_tiles(cheapest, *tiling, capacity);
  return cheapest.best();
}

}  // namespace faltung::detail::portable
