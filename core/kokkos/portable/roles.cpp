#include "core/kokkos/portable/roles.hpp"

#include <limits>

#include <faltung/detail/model/chains.hpp>

#include "core/call/messages.hpp"

namespace faltung::detail::portable {
namespace {

constexpr int longest_span = 1 << 15;
constexpr Index largest_index = std::numeric_limits<int>::max() - 2 * longest_span;  // leaves room for overhang
constexpr Index long_row = 2048;  // gains nothing from sharing a tile with other rows
constexpr Index full_row = 16;    // fills whole cache lines

bool set_role(TileAxis& role, const Axis& axis) {
  const Index last = axis.positions().end - 1;
  for (const Index value : {axis.input_extent, axis.input_stride, axis.output_extent, axis.output_stride, axis.origin,
                            last, last - axis.origin}) {
    if (magnitude(value) > largest_index) return false;
  }
  // With long steps, most samples of a tile would be loaded for nothing.
  const Index step = axis.output_extent == 1 ? 1 : axis.step;
  if (step > 4 * axis.taps) return false;

  const auto narrow = [](Index value) { return static_cast<int>(value); };
  role = {.input_extent = narrow(axis.input_extent),
          .input_stride = narrow(axis.input_stride),
          .output_extent = narrow(axis.output_extent),
          .output_stride = narrow(axis.output_stride),
          .origin = narrow(axis.origin),
          .last = narrow(last),
          .taps = narrow(axis.taps),
          .step = narrow(step),
          .dilation = axis.taps == 1 ? 1 : narrow(axis.dilation),
          .centre = narrow(axis.centre),
          .first_weight = narrow(axis.first_weight),
          .user_axis = axis.user_axis,
          .low = axis.low,
          .high = axis.high,
          .filtered = axis.filtered,
          .folds_once = axis.folds_once(),
          .below = Edge<unsigned>::of(axis.low, false, axis.input_extent),
          .above = Edge<unsigned>::of(axis.high, true, axis.input_extent)};
  return true;
}

/// Whether an axis is a batch that can take a role: a tile has one filter, so the axis of a bank cannot.
bool is_free(const Axis& axis) { return !axis.filtered && axis.bank_stride == 0 && axis.output_extent > 1; }

/// The batch axis after `fastest_filtered` that makes the best rows, or -1.
int batch_for_rows(const Problem& problem, int fastest_filtered, Index shortest) {
  for (const Index wanted : {greater(shortest, full_row), shortest}) {
    for (int a = problem.rank - 1; a > fastest_filtered; --a) {
      if (is_free(problem.axes[a]) && problem.axes[a].output_extent >= wanted) return a;
    }
  }
  return -1;
}

const char* name_of(Kernel kernel) {
  return kernel == Kernel::host_tiles ? "host_tiles" : kernel == Kernel::team_tiles ? "team_tiles" : "team_stream";
}

}  // namespace

std::optional<TileMap> cast_roles(const Problem& problem, const Casting& casting) {
  int filtered[max_rank];
  int count = 0;
  for (int a = 0; a < problem.rank; ++a) {
    if (problem.axes[a].filtered) filtered[count++] = a;
  }
  if (problem.form == Form::copy || count > 3 || problem.weight_count() > largest_index) return std::nullopt;
  if (defies_tiles(problem) || problem.has_varying_weights()) return std::nullopt;
  const bool factors = problem.has_factors() && count > 1;

  int x = count < 3 ? batch_for_rows(problem, filtered[count - 1], casting.shortest_row) : -1;
  if (x < 0) x = filtered[--count];
  if (casting.rows_as_planes && (count != 1 || factors)) return std::nullopt;
  int y = count > 0 && !casting.rows_as_planes ? filtered[--count] : -1;
  const int z = count > 0 ? filtered[--count] : -1;
  for (int a = x - 1; a >= 0 && y < 0 && problem.axes[x].output_extent < long_row; --a) {
    if (is_free(problem.axes[a])) y = a;
  }

  TileMap tiling;
  tiling.form = problem.has_factors() && !factors ? Form::dense : problem.form;
  tiling.weight_count = static_cast<int>(problem.weight_count());
  for (int a = problem.rank - 1; a >= 0; --a) {
    const Axis& axis = problem.axes[a];
    if (axis.first_index + axis.output_extent > largest_index) return std::nullopt;
    if (a == x || a == y || a == z) {
      if (!set_role(a == x ? tiling.x : a == y ? tiling.y : tiling.z, axis)) return std::nullopt;
    } else if (axis.output_extent > 1) {
      tiling.batches[tiling.batch_count++] = {axis.input_stride, axis.output_stride, axis.bank_stride,
                                              static_cast<unsigned>(axis.output_extent), axis.user_axis};
      if (a > x) tiling.inner_batches = tiling.batch_count;
    }
  }
  return tiling;
}

bool set_tile(TileAxis& role, int outputs) {
  if (Index{outputs - 1} * role.step + role.reach() >= longest_span) return false;
  role.tile = outputs;
  role.span = role.span_of(outputs);
  role.tiles = ceil_div(role.output_extent, outputs);
  return true;
}

void split_planes(TileMap& tiling, Index workers) {
  TileAxis& z = tiling.z;
  z.tiles = 1;
  const double columns = count_tiles(tiling);
  double least = std::numeric_limits<double>::infinity();
  for (int planes = z.output_extent;; planes = ceil_div(planes, 2)) {
    // The last tiles leave workers idle for about half a tile's time.
    const int chunks = ceil_div(z.output_extent, planes);
    const double rounds = workers == 1 ? chunks : greater(columns * chunks / static_cast<double>(workers) + 0.5, 1.0);
    const double time = rounds * (z.span_of(planes) + 1.0);
    if (time >= least) return;
    least = time;
    z.tile = planes;
    z.tiles = chunks;
    if (planes == 1) return;
  }
}

double count_tiles(const TileMap& tiling) {
  double count = static_cast<double>(tiling.x.tiles) * tiling.y.tiles * tiling.z.tiles;
  for (int b = 0; b < tiling.batch_count; ++b) count *= tiling.batches[b].extent;
  return count;
}

void Cheapest::offer(const TileMap& tiling, double cost_of_tile) {
  const double tiles = count_tiles(tiling);
  if (tiles > static_cast<double>(largest_index) || (!empty() && tiles * cost_of_tile >= cost_)) return;
  best_ = tiling;
  best_.tile_count = static_cast<Index>(tiles);
  cost_ = tiles * cost_of_tile;
}

ScratchLayout lay_out(Index sample_bytes, Index row_bytes, Index sum_bytes, Index weight_bytes) {
  Index end = 0;
  const auto after = [&](Index bytes) {
    end = lesser(end + round_up<Index>(bytes, 16), largest_index);
    return static_cast<int>(end);
  };
  return {after(sample_bytes), after(row_bytes), after(sum_bytes), after(weight_bytes)};
}

std::string describe(const TileMap& tiling, bool static_taps) {
  if (tiling.kernel == Kernel::general) return "kernel: portable::general\ntile: none\n";
  return join({"kernel: portable::", name_of(tiling.kernel), static_taps ? ", with static taps" : "",  //
               "\ntile: ", tiling.z.tile, " x ", tiling.y.tile, " x ", tiling.x.tile, " outputs, ",    //
               tiling.team_size, tiling.team_size == 1 ? " thread, " : " threads, ",                   //
               tiling.scratch.bytes, " bytes of scratch\n"});
}

}  // namespace faltung::detail::portable
