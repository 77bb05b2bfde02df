#include <faltung/kernels/host/tiling.hpp>

#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace faltung::detail::host {
namespace {

/// A task's ring and weights may take this much. Only a filter of that order of size needs it.
constexpr double most_bytes = 32 << 20;

/// Waking a thread costs as much as some ten thousand vector operations.
constexpr double least_work_per_task = 60e3;

/// The length of a tile that is not streamed along a filtered axis.
constexpr Index line_bytes = 16 << 10;

struct Caches {
  double first = 32 << 10;
  double second = 512 << 10;
  double last = 32 << 20;
};

const Caches& caches() {
  static const Caches sizes = [] {
    Caches found;
#ifdef _SC_LEVEL2_CACHE_SIZE
    if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
      found.first = std::clamp(bytes, 1L << 14, 1L << 17);
    if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
      found.second = std::clamp(bytes, 1L << 18, 1L << 21);
    if (const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0) found.last = greater(bytes, 1L << 22);
#endif
    return found;
  }();
  return sizes;
}

/// An input that is broadcast along an axis leaves the order to the output.
Index memory_stride(const Axis& axis) {
  return magnitude(axis.input_stride != 0 ? axis.input_stride : axis.output_stride);
}

bool continues(const Axis& outer, const Axis& inner) {
  return outer.step == 1 && outer.input_stride == inner.input_stride * inner.input_extent &&
         outer.output_stride == inner.output_stride * inner.output_extent;
}

double staged_samples(const SliceAxis& axis) { return 1.0 * axis.phases * (axis.tile + axis.overhang); }

/// An odd number of cache lines spreads rows and slices over all the sets of a cache.
Index in_odd_lines(Index bytes) { return (ceil_div<Index>(bytes, cache_line) | 1) * cache_line; }

}  // namespace

Tiling::Tiling(const Problem& problem, const InstructionSet& set, int threads)
    : problem(problem), set(set), kernels(set.kernels(problem.sum_type)), sum_bytes(size_of(problem.sum_type)) {
  layers = problem.renormalize && problem.form != Form::copy ? 3 : 1;
  assign_axes();
  choose_passes();
  choose_tile();
  const double weight_bytes =
      1.0 * problem.weight_count() * sum_bytes * (lanewise ? lane().tile + channel.output_extent : 2);
  fits = staged_bytes() * static_cast<double>(ring + rows) + weight_bytes <= most_bytes;
  if (!fits) return;
  share_among(threads);
  outgrows_caches = 2.0 * problem.output_count() * sum_bytes >= lesser(caches().last, 1.0 * tasks * (32 << 20));
  lay_out();
  in_place = may_read_in_place();
}

Index Tiling::item_count() const {
  Index count = stream.strands * stream.chunks;
  for (int a = 0; a < rank; ++a) count *= axes[a].tiles;
  return count;
}

void Tiling::assign_axes() {
  int order[max_rank] = {};
  int count = problem.rank;
  const auto at = [&](int n) -> const Axis& { return problem.axes[order[n]]; };
  for (int a = 0; a < count; ++a) {
    order[a] = a;
    for (int n = a; n > 0 && memory_stride(at(n - 1)) < memory_stride(at(n)); --n) std::swap(order[n - 1], order[n]);
  }

  const Index lanes = greater<Index>(set.vector_bytes / sum_bytes, 2);
  int lane_at = greater(count - 1, 0);
  if (count > 1 && !at(lane_at).filtered &&
      at(lane_at).output_extent < (continues(at(lane_at - 1), at(lane_at)) ? 4 * lanes : lanes)) {
    channel = at(lane_at--);
  }
  if (2 * at(lane_at).output_extent * channel.output_extent < lanes + 1) {
    // Most lanes would be idle, so they follow a longer axis, at the price of strided copies.
    int longest = lane_at;
    for (int n = lane_at - 1; n >= 0 && at(longest).output_extent < 4 * lanes; --n) {
      if (at(n).output_extent > 2 * at(longest).output_extent * channel.output_extent) longest = n;
    }
    if (longest != lane_at) channel = {};
    lane_at = longest;
  }
  if (channel.output_extent > 1) {
    --count;
  } else {
    channel = {};
  }

  int outermost = 0;
  while (outermost < problem.rank && !problem.axes[outermost].filtered) ++outermost;
  if (outermost == order[lane_at] && lane_at > 0 && !at(lane_at - 1).filtered && at(lane_at - 1).bank_stride == 0 &&
      at(lane_at).output_extent * channel.output_extent * sum_bytes > line_bytes) {
    outermost = order[lane_at - 1];  // so that the tiles of long lines make their tables once for many lines
  }
  const auto add = [&](int n) {
    static_cast<Axis&>(axes[rank]) = at(n);
    axes[rank++].number = order[n];
  };
  for (int n = 0; n < count; ++n) {
    if (n == lane_at) continue;
    if (order[n] != outermost) {
      add(n);
      continue;
    }
    static_cast<Axis&>(stream) = at(n);
    stream.position = rank;
  }
  add(lane_at);
  lanewise = lane().bank_stride != 0 || channel.bank_stride != 0;

  if (stream.taps == 1) stream.dilation = 1;
  const Index common = std::gcd(stream.step, stream.dilation);
  stream.strands = lesser(stream.dilation / common, stream.output_extent);
  stream.advance = lesser(stream.step / common, stream.taps);
}

void Tiling::choose_passes() {
  const Block* const blocks = lanewise ? kernels.lanewise_blocks : kernels.blocks;
  if (problem.form == Form::separable) {
    for (int number = problem.rank - 1; number >= 0; --number) {
      for (int a = 0; a < rank; ++a) {
        if (axes[a].number == number && axes[a].filtered) passes[pass_count++] = {a, blocks, axes[a].taps};
      }
    }
    if (stream.filtered) passes[pass_count++] = {PassShape::stream_only, blocks, stream.taps};
  } else if (problem.filtered_rank() == 1 && lane().filtered && problem.form != Form::sparse) {
    passes[pass_count++] = {rank - 1, blocks, lane().taps};
  } else {
    passes[pass_count++] = {PassShape::all_axes, blocks, problem.weight_count()};
  }

  if (stream.filtered && 2 * stream.output_extent > blocks[1].rows * stream.strands) {
    passes[pass_count - 1].block = &blocks[1];
    rows = blocks[1].rows;
  }
  narrowest = ceil_div<Index>(set.vector_bytes, channel.output_extent * sum_bytes);
  if (!lanewise) {
    for (int p = 0; p < pass_count; ++p) {
      if (passes[p].axis == rank - 1) choose_lane_block(passes[p]);
    }
    roll_passes();
  }
  ring = last_pass().rolls ? rows : (rows - 1) * stream.advance + stream.taps;
}

/// The passes of a separable filter pair up from the first, since that one waits for its loads.
void Tiling::roll_passes() {
  if (layers > 1 || complex_weights() || problem.form == Form::sparse) return;
  if (problem.form == Form::star && problem.filtered_rank() > 1) return;
  for (int p = 0; p < pass_count; ++p) {
    PassShape& pass = passes[p];
    const bool along_stream = p == pass_count - 1;
    const Axis& axis = along_stream ? static_cast<const Axis&>(stream) : axes[pass.axis];
    if (axis.taps > Rolling::deepest || axis.step != 1 || (!along_stream && axis.dilation != 1) ||
        pass.axis == rank - 1)
      continue;
    // Rolling starts with the rows before the first output.
    if (axis.output_extent < 2 * axis.taps * (along_stream ? stream.strands : 1)) continue;
    const bool pairs = p > 0 && !passes[p - 1].rolls && !passes[p - 1].along_lanes;
    const Block& block = kernels.rolling_blocks[axis.taps][pairs ? 1 : 0];
    if (block.sweep == nullptr || (!along_stream && !pairs)) continue;
    // With one tap in each slice, a deep block would spend its time on moving registers.
    if (along_stream && !pairs && pass.taps == axis.taps && axis.taps > 5) continue;
    pass.block = &block;
    pass.rolls = true;
    if (pairs) passes[p - 1].feeds_next = true;
    if (along_stream) rows = problem.filtered_rank() > 2 ? 4 : 8;
  }
}

/// A long factor along the lanes is a 2-D filter whose rows are a vector apart, and shares its loads like one.
void Tiling::choose_lane_block(PassShape& pass) {
  if (kernels.line_block.sweep == nullptr || (pass_count > 1 && pass.taps < 4)) return;
  const Index pixel_bytes = channel.output_extent * sum_bytes;
  const Index vectors = lane().output_extent * pixel_bytes / set.vector_bytes;
  const Index tap_bytes = lesser<Index>(lane().dilation, 2 * set.vector_bytes) * pixel_bytes;
  if (lane().step == 1 && set.vector_bytes % tap_bytes == 0 && pass.taps * tap_bytes >= 3 * set.vector_bytes &&
      vectors >= 4 * kernels.blocks[1].rows) {
    pass.block = &kernels.blocks[1];
    pass.taps_per_vector = set.vector_bytes / tap_bytes;
  } else if (vectors >= 3) {
    pass.block = &kernels.line_block;
  } else {
    return;
  }
  pass.along_lanes = true;
  narrowest = ceil_div(Index{pass.block->rows} * set.vector_bytes, pixel_bytes);
}

/// Gives the axis tiles of about equal size, none much larger than `outputs`.
void Tiling::set_tile(SliceAxis& axis, Index outputs) {
  axis.tiles = ceil_div(axis.output_extent, greater<Index>(outputs, 1));
  axis.tile = ceil_div(axis.output_extent, axis.tiles);
  if (&axis == &lane()) {
    const Index block_pixels = narrowest * last_pass().block->columns;
    axis.tile = greater(lesser(round_up(axis.tile, block_pixels), axis.output_extent), narrowest);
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

double Tiling::staged_bytes() const {
  double bytes = 1.0 * sum_bytes * channel.output_extent * layers * (complex_weights() ? 2 : 1);
  for (int a = 0; a < rank; ++a) bytes *= staged_samples(axes[a]);
  return bytes;
}

void Tiling::choose_tile() {
  SliceAxis& row = axes[rank - 1];
  double halo_rows = 1;
  for (int a = 0; a < rank; ++a) {
    set_tile(axes[a], 1);
    if (a < rank - 1 && axes[a].taps > 1) {
      halo_rows *=
          lesser(1.0 * axes[a].span(axes[a].output_extent), 1 * lesser(axes[a].reach(), 4 * axes[a].taps) + 4.0);
    }
  }

  // Slices without a halo across their rows cost nothing extra when they are small, so their ring aims at the first
  // cache. The others share the second with the input that is on its way.
  const double slices =
      static_cast<double>(ring + (last_pass().rolls ? stream.taps - 1 : 0) + lesser(passes_before_ring(), 2));
  const double in_second = 0.7 * caches().second / (slices + static_cast<double>(batch()));
  const double in_first = stream.filtered ? 9000.0 : 16384.0;
  const double budget = halo_rows > 1 ? in_second : lesser(in_first, in_second);

  const double pixel_bytes = 1.0 * sum_bytes * channel.output_extent * layers * (complex_weights() ? 2 : 1);
  double pixels = budget / halo_rows / pixel_bytes / static_cast<double>(lesser(row.step, row.taps));
  pixels = greater(pixels, 2.0 * lesser(row.reach() / row.step, 4 * row.taps));
  if (row.bank_stride != 0) pixels = lesser(pixels, caches().second / 4 / pixel_bytes / problem.weight_count());
  set_tile(row, static_cast<Index>(pixels));

  // The axis whose halo weighs most grows next. A tile that is thinner than its halo may pass the budget.
  bool full[max_rank] = {};
  for (;;) {
    int worst = -1;
    const auto overhead = [&](int a) { return staged_samples(axes[a]) / static_cast<double>(axes[a].tile); };
    for (int a = 0; a < rank - 1; ++a) {
      if (axes[a].taps > 1 && axes[a].tiles > 1 && !full[a] && (worst < 0 || overhead(a) > overhead(worst))) worst = a;
    }
    if (worst < 0) break;
    const SliceAxis before = axes[worst];
    set_tile(axes[worst], greater(ceil_div(before.output_extent, before.tiles - 1), before.tile + before.tile / 4 + 1));
    const bool thin = staged_samples(before) > 2.0 * before.tile * before.step;
    if (staged_bytes() <= (thin ? 4 : 1) * budget) continue;
    axes[worst] = before;
    full[worst] = true;
  }

  // A call should have enough to do: rolling rows take more slices, and short rows are joined by those of batch axes.
  const bool deepens = last_pass().rolls && passes_before_ring() == 0;
  if (deepens) ring = rows = static_cast<int>(std::clamp<double>(16384.0 / staged_bytes(), rows, 64));
  if (deepens) {
    const Index slices = ceil_div(stream.output_extent, stream.strands) + stream.taps - 1;
    ring = rows = static_cast<int>(ceil_div(slices, ceil_div(slices, ring)));
  }
  const double enough = deepens ? 0.0 : lesser(budget, stream.filtered ? 2048.0 : in_first);
  for (int a = rank - 2; a >= 0; --a) {
    if (axes[a].taps > 1 || axes[a].bank_stride != 0) continue;
    set_tile(axes[a], static_cast<Index>(enough / staged_bytes() + 0.5));
  }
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
  if (!balanced(outer)) {
    const Index shortest = greater<Index>(12, stream.taps / stream.advance);
    stream.chunks =
        std::clamp<Index>(stream.output_extent / stream.strands / shortest, 1, tasks / std::gcd(outer, tasks));
  }
  for (int a = 0; a < rank; ++a) {
    for (Index before = 0; !balanced(item_count()) && axes[a].tiles != before;) {
      before = axes[a].tiles;
      set_tile(axes[a], axes[a].tile / 2);
    }
  }
  tasks = static_cast<int>(lesser<Index>(tasks, item_count()));
}

/// Staging costs a few cycles a vector. A filter of many taps does not notice, and gains from the alignment.
bool Tiling::may_read_in_place() const {
  const bool dense =
      lane().input_stride == channel.input_extent && (channel.input_extent == 1 || channel.input_stride == 1);
  if (!dense || lane().step != 1 || lane().phase_per_tap || problem.input_type != problem.sum_type || layers > 1 ||
      complex_weights() || problem.form == Form::copy || (problem.form != Form::sparse && passes[0].taps > 130)) {
    return false;
  }
  double reach = 1.0 * stream.distance(ring) * magnitude(stream.input_stride);
  for (int a = 0; a < rank; ++a) {
    const bool in_later_pass = problem.form == Form::separable && axes[a].filtered && a != passes[0].axis;
    if (in_later_pass && (a == rank - 1 || axes[a].step != 1 || axes[a].phase_per_tap)) return false;
    reach += 1.0 * axes[a].span(axes[a].tile) * magnitude(axes[a].input_stride);
  }
  return reach * sum_bytes < 0x1p30;  // the tables hold 32-bit offsets
}

void Tiling::lay_out() {
  SliceAxis& row = axes[rank - 1];
  row.pitch = channel.output_extent * sum_bytes;
  if (row.phases == 1 && (pass_count == 1 || passes[0].axis == rank - 1)) {
    const Index first = problem.form == Form::star ? -row.centre * row.dilation : row.origin;
    row.first_offset = (first % set.vector_bytes + set.vector_bytes) * row.pitch % set.vector_bytes;
  }
  row.phase_pitch = round_up<Index>(row.first_offset + (row.tile + row.overhang) * row.pitch, set.vector_bytes);
  row_bytes = row.phases * row.phase_pitch;
  image_bytes = row_bytes % (8 * cache_line) == 0 ? in_odd_lines(row_bytes) : row_bytes;
  for (int a = rank - 2; a >= 0; --a) {
    axes[a].pitch = image_bytes;
    axes[a].phase_pitch = (axes[a].tile + axes[a].overhang) * image_bytes;
    image_bytes = axes[a].phases * axes[a].phase_pitch;
    row_count *= axes[a].phases * (axes[a].tile + axes[a].overhang);
  }
  layer_bytes = image_bytes * (complex_weights() ? 2 : 1);
  slice_bytes = in_odd_lines(layer_bytes * layers);
}

}  // namespace faltung::detail::host
