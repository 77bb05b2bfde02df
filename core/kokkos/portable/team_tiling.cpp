// Sizes the tiles of TeamTiles and TeamStream. Costs are rough counts of a GPU's instructions.
#include "core/kokkos/portable/roles.hpp"

namespace faltung::detail::portable {
namespace {

constexpr int warp = 32;         // teams are a multiple of this
constexpr int shortest_row = 5;  // of a batch axis; fewer channels each get their own tiles
constexpr double load_cost = 12;
constexpr int row_waste = 12;               // samples' worth of the cache sectors at the two ends of a row
constexpr double scratch_per_thread = 400;  // with more bytes than this, too few threads fit on a multiprocessor
constexpr int resident_fraction = 3;        // of a space's concurrency, about one thread in three runs at once

int quads(int count) { return round_up(count, 4); }

bool has_unit_steps(const TileAxis& role) { return role.step == 1 && role.dilation == 1; }

/// Arranges at most `threads` threads, at most `across` of them along x, each with tile_slots quads of outputs.
bool arrange(TileMap& tiling, int threads, int across) {
  const int width = tiling.single_row ? 4 * tile_slots : 4;
  const int height = tiling.single_row ? 1 : tile_slots;
  tiling.threads_x = lesser(across, ceil_div(tiling.x.output_extent, width));
  tiling.threads_y = lesser(threads / tiling.threads_x, ceil_div(tiling.y.output_extent, height));
  tiling.team_size = lesser(round_up(tiling.threads_x * tiling.threads_y, warp), threads);
  if (!set_tile(tiling.x, tiling.threads_x * width) || !set_tile(tiling.y, tiling.threads_y * height)) return false;
  tiling.pitch = quads(tiling.x.span);
  tiling.pitch_inverse = ~0U / tiling.pitch + 1;
  return true;
}

Index row_bytes(const TileMap& tiling, const Capacity& capacity) {
  const bool passes_along_x = tiling.form == Form::separable && tiling.x.filtered;
  return passes_along_x ? Index{capacity.term_bytes} * round_up(tiling.y.span, 2) * tiling.x.tile : 0;
}

/// The cost of one plane of a tile, for `taps` multiply-adds for each of a thread's `outputs`.
double plane_cost(const TileMap& tiling, int outputs, double taps) {
  const double crowding = greater(tiling.scratch.bytes / (scratch_per_thread * tiling.team_size), 1.0);
  const double loading = load_cost * tiling.y.span * (tiling.pitch + row_waste);
  return crowding * (loading + tiling.team_size * (100 + outputs * taps));
}

/// Calls `offer(threads, across)` for the shapes of team that are worth a look, the largest teams first. Smaller teams
/// are for tiles that would not fit otherwise.
template <class Offer>
void for_each_team(const TileMap& tiling, int largest, const Offer& offer) {
  bool fits = false;
  for (int threads = largest; threads >= lesser(largest, warp) && !fits; threads /= 2) {
    for (int across = tiling.single_row ? threads : lesser(8, threads); across <= threads; across *= 2) {
      fits = offer(threads, across) || fits;
      if (4 * across >= tiling.x.output_extent) break;
    }
  }
}

void offer_tiles(Cheapest& cheapest, TileMap tiling, const Capacity& capacity) {
  const TileAxis &x = tiling.x, &y = tiling.y;
  const bool separable = tiling.form == Form::separable;
  tiling.kernel = Kernel::team_tiles;
  tiling.spaced = !capacity.has_quads || !has_unit_steps(x) || !has_unit_steps(y) || tiling.form == Form::sparse ||
                  tiling.form == Form::star;
  tiling.single_row = !y.filtered && y.output_extent == 1;
  tiling.z.tile = 1;
  tiling.z.tiles = tiling.z.output_extent;

  const Index weights = tiling.spaced ? 0
                        : separable   ? Index{quads(y.taps)} + quads(x.taps)
                        : x.taps == 1 ? quads(y.taps)
                                      : Index{y.taps} * quads(x.taps);
  const bool factors = separable || tiling.form == Form::star;
  const double taps = factors ? x.taps + y.taps : 1.0 * x.taps * y.taps;
  const double cost_of_tap = tiling.spaced ? 3 : y.taps == 1 ? 1.6 : 1.3;
  for_each_team(tiling, capacity.team_size, [&](int threads, int across) {
    if (!arrange(tiling, threads, across)) return false;
    const Index term = capacity.term_bytes;
    const Index sums = separable && tiling.z.filtered ? term * x.tile * y.tile : 0;
    tiling.scratch = lay_out(term * (separable ? round_up(y.span, 2) : y.span) * tiling.pitch,
                             row_bytes(tiling, capacity), sums, weights * capacity.weight_bytes);
    if (tiling.scratch.bytes > capacity.scratch_bytes) return false;
    cheapest.offer(tiling, tiling.z.taps * plane_cost(tiling, 4 * tile_slots, cost_of_tap * taps));
    return true;
  });
}

bool has_small_planes(const TileMap& tiling, Index element_bytes) {
  const TileAxis &x = tiling.x, &y = tiling.y;
  const Index last = Index{x.input_stride} * (x.input_extent - 1) + Index{y.input_stride} * (y.input_extent - 1);
  return x.input_stride >= 0 && y.input_stride >= 0 && last < (Index{1} << 32) / element_bytes;
}

std::optional<TileMap> cast_for_teams(const Problem& problem, bool rows_as_planes) {
  auto tiling = cast_roles(problem, {.shortest_row = shortest_row, .rows_as_planes = rows_as_planes});
  if (!tiling || !tiling->x.folds_once || !tiling->y.folds_once || !tiling->z.folds_once) return std::nullopt;
  tiling->small_planes = has_small_planes(*tiling, size_of(problem.input_type));
  return tiling;
}

/// Puts the taps of `role` among the `most` of a stream, and returns whether they fit.
bool place_taps(TileAxis& role, Form form, int most) {
  role.lead = form == Form::star ? most / 2 - role.centre : 0;
  return has_unit_steps(role) && role.lead >= 0 && role.lead + role.taps <= most;
}

}  // namespace

TileMap tile_for_teams(const Problem& problem, const Capacity& capacity) {
  Cheapest cheapest;
  if (const auto tiling = cast_for_teams(problem, false)) offer_tiles(cheapest, *tiling, capacity);
  const TileAxis& y = cheapest.best().y;
  if (cheapest.empty() || y.span > 2 * y.tile) {
    if (const auto by_rows = cast_for_teams(problem, true)) offer_tiles(cheapest, *by_rows, capacity);
  }
  return cheapest.best();
}

TileMap tile_for_stream(const Problem& problem, const Capacity& capacity, const StreamShape& shape) {
  if (problem.form != shape.form || problem.filtered_rank() < 2) return {};
  auto tiling = cast_for_teams(problem, false);
  if (!tiling || !tiling->z.filtered || !tiling->small_planes) return {};
  TileAxis &x = tiling->x, &y = tiling->y, &z = tiling->z;
  if (!place_taps(x, shape.form, shape.x) || !place_taps(y, shape.form, shape.y) || !place_taps(z, shape.form, shape.z))
    return {};
  tiling->scratch = shape.scratch(capacity.term_bytes);
  if (tiling->scratch.bytes > capacity.scratch_bytes || shape.team_size > capacity.team_size) return {};
  // A plane that fills under an eighth of the tile is better off with the small teams of team_tiles.
  const int outputs = lesser(x.output_extent, shape.width()) * lesser(y.output_extent, shape.height);
  if (8 * outputs < shape.width() * shape.height) return {};

  tiling->kernel = Kernel::team_stream;
  tiling->team_size = shape.team_size;
  tiling->pitch = shape.pitch();
  set_tile(x, shape.width());
  set_tile(y, shape.height);
  x.lead += shape.skip();
  split_planes(*tiling, greater(capacity.concurrency / resident_fraction / shape.team_size, 1));
  Cheapest only;
  only.offer(*tiling, 1);
  return only.best();
}

}  // namespace faltung::detail::portable
