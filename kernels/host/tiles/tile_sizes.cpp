// The sizes of a Tiling: what fits the caches, what each thread gets, and how a slice lies in memory.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/host/cycles.hpp"
#include "kernels/host/tiles/tiling.hpp"

namespace faltung::detail::host {
namespace {

/// Memory is fastest in long runs, so a row may take this much even though its ring then leaves the first cache.
constexpr double longest_row = 9 << 10;

/// Slices smaller than this are joined, and rolling rows take batches of about the second size.
constexpr double least_slice = 2 << 10;
constexpr double batch_bytes = 16 << 10;

/// In operations on vectors. Waking a thread costs a good part of that.
constexpr double least_work_per_task = 60e3;

/// The part of a core's own cache that a tile and its lookahead may take.
double tile_cache() { return 0.6 * core_cache(); }

double staged_samples(const TileAxis& axis) { return 1.0 * axis.phases * (axis.tile + axis.overhang); }

}  // namespace

/// Gives the axis tiles of about equal size, none much larger than `outputs`.
void Tiling::set_tile(TileAxis& axis, Index outputs) {
  axis.tiles = ceil_div(axis.output_extent, greater<Index>(outputs, 1));
  axis.tile = ceil_div(axis.output_extent, axis.tiles);
  if (&axis == &lane()) {
    const Index block_pixels = narrowest * last_pass().block->columns;
    axis.tile = greater(lesser(round_up(axis.tile, block_pixels), axis.output_extent), narrowest);
    // The lanes beyond a narrower tile would have no filters to read.
    while (pointwise && (axis.output_extent - 1) % axis.tile + 1 < narrowest) ++axis.tile;
    axis.tiles = ceil_div(axis.output_extent, axis.tile);
  }
  const Index common = std::gcd(axis.step, axis.dilation);
  const Index remainders = axis.step / common;
  const Index overhang = axis.reach() / axis.step;
  axis.phase_per_tap = 1.0 * axis.taps * axis.tile < 1.0 * remainders * (1.0 * axis.tile + overhang);
  axis.phases = axis.phase_per_tap ? axis.taps : remainders;
  axis.phase_step = axis.phase_per_tap ? axis.dilation : common;
  axis.overhang = axis.phase_per_tap ? 0 : overhang;
}

double Tiling::pixel_bytes() const {
  return 1.0 * sum_bytes * channel.output_extent * layers * (complex_weights() ? 2 : 1);
}

double Tiling::staged_bytes() const {
  double bytes = pixel_bytes();
  for (int a = 0; a < rank; ++a) bytes *= staged_samples(axes[a]);
  return bytes;
}

void Tiling::choose_tile() {
  double least_rows = 1;  // of a slice whose halo is bearable
  for (int a = 0; a < rank; ++a) {
    set_tile(axes[a], 1);
    if (a == rank - 1 || axes[a].taps == 1) continue;
    least_rows *=
        lesser<double>(axes[a].span(axes[a].output_extent), 2 * lesser(axes[a].reach(), 4 * axes[a].taps) + 4);
  }
  const Index slices = ring + (last_pass().rolls ? stream.taps - 1 : 0) + lesser(passes_before_ring(), 2) + batch();
  const Index passing = pointwise ? lesser<Index>(problem.weight_count(), 16) : 0;  // the weights of a slice
  double budget = tile_cache() / static_cast<double>(slices + passing);
  if (least_rows == 1) budget = lesser<double>(budget, stream.filtered ? longest_row : longest_line);

  TileAxis& row = axes[rank - 1];
  double pixels = budget / least_rows / pixel_bytes() / static_cast<double>(lesser(row.step, row.taps));
  pixels = greater(pixels, 2.0 * lesser(row.reach() / row.step, 4 * row.taps));
  if (row.bank_stride != 0 && !pointwise)
    pixels = lesser(pixels, tile_cache() / 2 / pixel_bytes() / problem.weight_count());
  set_tile(row, static_cast<Index>(pixels));
  grow_across_halos(budget);
  enlarge_small_slices(budget);
}

/// The axis whose halo weighs most grows next. A tile that is thinner than its halo may pass the budget.
void Tiling::grow_across_halos(double budget) {
  bool full[max_rank] = {};
  for (;;) {
    int worst = -1;
    const auto overhead = [&](int a) { return staged_samples(axes[a]) / static_cast<double>(axes[a].tile); };
    for (int a = 0; a < rank - 1; ++a) {
      if (axes[a].taps > 1 && axes[a].tiles > 1 && !full[a] && may_grow(a) &&
          (worst < 0 || overhead(a) > overhead(worst)))
        worst = a;
    }
    if (worst < 0) break;
    const TileAxis before = axes[worst];
    set_tile(axes[worst], greater(ceil_div(before.output_extent, before.tiles - 1), before.tile + before.tile / 4 + 1));
    const bool thin = staged_samples(before) > 2.0 * before.tile * before.step;
    if (staged_bytes() <= (thin ? 4 : 1) * budget) continue;
    axes[worst] = before;
    full[worst] = true;
  }
}

/// Gives each sweep enough to do. Rolling rows take more slices at a time, which keeps the reads consecutive; otherwise
/// short rows are joined by those of the batch axes.
void Tiling::enlarge_small_slices(double budget) {
  double enough = stream.filtered ? lesser(budget, least_slice * (rowwise() ? 4 : 1)) : budget;
  if (last_pass().rolls && passes_before_ring() == 0) {
    const double slice = greater(staged_bytes(), rowwise() ? enough : 0);
    const auto most = static_cast<Index>(std::clamp<double>(batch_bytes / slice, rows, 64));
    const Index slices = ceil_div(stream.output_extent, stream.strands) + stream.taps - 1;
    ring = rows = static_cast<int>(ceil_div(slices, ceil_div(slices, most)));

    // Joined rows are slower to fetch, but they fill the columns of a block, which matters more to a large filter.
    const Index columns = last_pass().block->columns;
    const Index vectors = ceil_div(lane().tile, narrowest);
    const bool idle = 8 * round_up(vectors, columns) > 9 * vectors && last_pass().taps > 24;
    const Index joined = columns / std::gcd(vectors, columns);
    if (!rowwise()) enough = idle ? lesser(enough, staged_bytes() * static_cast<double>(joined)) : 0;
  }
  for (int a = rank - 2; a >= 0; --a) {
    if (axes[a].taps == 1 && may_grow(a)) set_tile(axes[a], std::lround(enough / staged_bytes()));
  }
}

bool Tiling::may_grow(int axis) const { return axes[axis].bank_stride == 0 || pointwise || axis == banked_axis; }

/// If a bank leaves a tile one output of a filtered axis, its neighbours find its samples in the cache if it is short.
void Tiling::cut_stream_for_bank() {
  bool is_thin = false;
  for (int a = 0; a < rank - 1; ++a) is_thin |= axes[a].taps > 1 && !may_grow(a);
  if (!is_thin) return;
  const Index outputs = greater<Index>(static_cast<Index>(tile_cache() / 4 / staged_bytes()), 4 * stream.taps);
  stream.chunks = ceil_div(stream.output_extent / stream.strands, round_up<Index>(outputs, rows));
}

/// A task takes consecutive items, and these go in the order of memory, which is how first touch places pages.
void Tiling::share_among(int threads) {
  double taps = 8;  // what moving a sample is worth
  for (int p = 0; p < pass_count; ++p) taps += static_cast<double>(passes[p].taps);
  const double work = taps * layers * static_cast<double>(problem.output_count()) * sum_bytes / set.vector_bytes;
  tasks = static_cast<int>(std::clamp<double>(work / least_work_per_task, 1, threads));
  if (tasks == 1) return;

  const auto balanced = [&](Index items) { return items % tasks == 0 || items >= 8 * Index{tasks}; };
  Index outer = 1;
  for (int a = 0; a < stream.position; ++a) outer *= axes[a].tiles;
  if (!balanced(outer * stream.chunks)) {
    const Index shortest = greater<Index>(12, stream.taps / stream.advance);
    stream.chunks = greater(stream.chunks, std::clamp<Index>(stream.output_extent / stream.strands / shortest, 1,
                                                             tasks / std::gcd(outer, tasks)));
  }
  for (int a = 0; a < rank; ++a) {
    for (Index before = 0; !balanced(item_count()) && axes[a].tiles != before;) {
      before = axes[a].tiles;
      set_tile(axes[a], axes[a].tile / 2);
    }
  }
  tasks = static_cast<int>(lesser<Index>(tasks, item_count()));
}

/// They never have the whole last cache to themselves.
bool Tiling::arrays_outgrow_caches() const { return 2.0 * problem.output_count() * sum_bytes >= last_cache(tasks) / 2; }

void Tiling::lay_out() {
  TileAxis& row = axes[rank - 1];
  row.pitch = channel.output_extent * sum_bytes;
  if (!row.phase_per_tap && (pass_count == 1 || passes[0].axis == rank - 1)) {
    const Index first =
        problem.form == Form::star ? -(row.centre * row.dilation / row.step) : -(-row.origin / row.step);
    row.first_offset = (first % set.vector_bytes + set.vector_bytes) * row.pitch % set.vector_bytes;
  }
  row.phase_pitch = round_up<Index>(row.first_offset + (row.tile + row.overhang) * row.pitch, set.vector_bytes);
  row_bytes = row.phases * row.phase_pitch;
  image_bytes = row_bytes % (8 * cache_line) == 0 ? in_odd_lines(row_bytes) : row_bytes;
  for (int a = rank - 2; a >= 0; --a) {
    axes[a].pitch = image_bytes;
    axes[a].weight_pitch = pointwise ? axes[a].bank_stride * sum_bytes : a == banked_axis ? set.vector_bytes : 0;
    axes[a].phase_pitch = (axes[a].tile + axes[a].overhang) * image_bytes;
    image_bytes = axes[a].phases * axes[a].phase_pitch;
    row_count *= axes[a].phases * (axes[a].tile + axes[a].overhang);
  }
  layer_bytes = image_bytes * (complex_weights() ? 2 : 1);
  slice_bytes = in_odd_lines(layer_bytes * layers);
}

}  // namespace faltung::detail::host
