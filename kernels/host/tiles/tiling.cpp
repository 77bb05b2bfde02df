// The roles of a Problem's axes, and the kernel of each pass.
#include "kernels/host/tiles/tiling.hpp"

#include <numeric>
#include <utility>

#include <faltung/detail/model/chains.hpp>

namespace faltung::detail::host {
namespace {

/// A task's ring and weights may take this much. Only a filter of that order of size needs it.
constexpr double most_bytes = 32 << 20;

/// A shorter factor along the lanes does better in the registers of the next pass than in a pass of its own.
constexpr Index least_taps_of_a_line = 8;

/// With one tap in each slice, a deeper rolling block would spend its time on moving registers.
constexpr Index deepest_single_tap = 5;

/// Staging costs a few cycles a vector. A filter of more taps does not notice, and gains from the alignment.
constexpr Index most_taps_in_place = 128;

/// A filter that serves fewer outputs is not worth a table of its weights.
constexpr Index least_uses = 8;

/// With fewer, a table with a vector for each weight takes longer to write than it saves.
constexpr Index least_vectors_of_a_filter = 512;

/// An input that is broadcast along an axis leaves the order to the output.
Index memory_stride(const Axis& axis) {
  return magnitude(axis.input_stride != 0 ? axis.input_stride : axis.output_stride);
}

bool continues(const Axis& outer, const Axis& inner) {
  return outer.step == 1 && outer.input_stride == inner.input_stride * inner.input_extent &&
         outer.output_stride == inner.output_stride * inner.output_extent;
}

/// A step or a dilation that has no effect may be of any size.
Axis simplified(Axis axis) {
  if (axis.output_extent == 1) axis.step = 1;
  if (axis.taps == 1) axis.dilation = 1;
  return axis;
}

}  // namespace

Tiling::Tiling(const Problem& problem, const InstructionSet& set, int threads, bool converts_weights)
    : problem(problem), set(set), kernels(set.kernels(problem.sum_type)), sum_bytes(size_of(problem.sum_type)) {
  layers = problem.renormalize && problem.form != Form::copy ? 3 : 1;
  assign_axes();
  place_bank(converts_weights);
  choose_passes();
  choose_tile();
  fits = fits_in_memory();
  if (!fits) return;
  cut_stream_for_bank();
  share_among(threads);
  outgrows_caches = arrays_outgrow_caches();
  lay_out();
  in_place = may_read_in_place();
}

Index Tiling::item_count() const {
  Index count = stream.strands * stream.chunks;
  for (int a = 0; a < rank; ++a) count *= axes[a].tiles;
  return count;
}

/// The channels' weights repeat along a row, so a vector's worth beyond one pixel covers every column.
Index Tiling::weight_lanes() const {
  if (banked_axis >= 0) return axes[banked_axis].tile * set.vector_bytes / sum_bytes;
  return (lane().bank_stride != 0 ? lane().tile : narrowest + 1) * channel.output_extent;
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
      at(lane_at).output_extent * channel.output_extent * sum_bytes > longest_line) {
    outermost = order[lane_at - 1];  // so that the tiles of long lines make their tables once for many lines
  }
  const auto add = [&](int n) {
    static_cast<Axis&>(axes[rank]) = simplified(at(n));
    axes[rank++].number = order[n];
  };
  for (int n = 0; n < count; ++n) {
    if (n == lane_at) continue;
    if (order[n] != outermost) {
      add(n);
      continue;
    }
    static_cast<Axis&>(stream) = simplified(at(n));
    stream.position = rank;
  }
  add(lane_at);

  const Index common = std::gcd(stream.step, stream.dilation);
  stream.strands = lesser(stream.dilation / common, stream.output_extent);
  stream.advance = lesser(stream.step / common, stream.taps);
}

void Tiling::place_bank(bool converts_weights) {
  lanewise = lane().bank_stride != 0 || channel.bank_stride != 0;
  const bool are_lanes = !converts_weights && !holds_integers(problem.sum_type) && !holds_complex(problem.sum_type);
  pointwise = lane().bank_stride != 0 && are_lanes && layers == 1 && channel.output_extent == 1 &&
              (problem.form == Form::dense || problem.form == Form::star) &&
              lane().output_extent * sum_bytes >= set.vector_bytes &&
              (rowwise() || problem.output_count() < least_uses * problem.filter_count());
}

void Tiling::choose_passes() {
  const RegisterBlock* const blocks = pointwise  ? &kernels.pointwise_block
                                      : lanewise ? kernels.lanewise_blocks
                                                 : kernels.blocks;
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

  if (stream.filtered && !pointwise && 2 * stream.output_extent > blocks[1].rows * stream.strands) {
    passes[pass_count - 1].block = &blocks[1];
    rows = blocks[1].rows;
  }
  narrowest = ceil_div<Index>(set.vector_bytes, channel.output_extent * sum_bytes);
  for (int p = 0; p < pass_count && !lanewise; ++p) {
    if (passes[p].axis == rank - 1) choose_lane_block(passes[p]);
  }
  roll_passes();
  roll_across_bank();
  ring = last_pass().rolls ? rows : (rows - 1) * stream.advance + stream.taps;
}

/// The passes of a separable filter pair up from the first, since that one waits for its loads.
void Tiling::roll_passes() {
  if (layers > 1 || complex_weights() || problem.form == Form::sparse || pointwise) return;
  if ((rowwise() || lanewise) && pass_count > 1) return;
  if (problem.form == Form::star && problem.filtered_rank() > 1) return;
  for (int p = 0; p < pass_count; ++p) {
    PassShape& pass = passes[p];
    const bool along_stream = p == pass_count - 1;
    const Axis& axis = along_stream ? static_cast<const Axis&>(stream) : axes[pass.axis];
    if (pass.axis == rank - 1 || axis.taps > Rolling::deepest) continue;
    if (axis.step != 1 || (!along_stream && axis.dilation != 1)) continue;
    // Rolling starts with the rows before the first output.
    if (axis.output_extent < 2 * axis.taps * (along_stream ? stream.strands : 1)) continue;
    const bool pairs = p > 0 && !passes[p - 1].rolls && !passes[p - 1].along_lanes;
    const RegisterBlock& block =
        lanewise ? kernels.lanewise_rolling_blocks[axis.taps] : kernels.rolling_blocks[axis.taps][pairs ? 1 : 0];
    if (block.sweep == nullptr || (!along_stream && !pairs)) continue;
    if (!pairs && pass.taps == axis.taps && (lanewise || axis.taps > deepest_single_tap)) continue;
    pass.block = &block;
    pass.rolls = true;
    if (pairs) passes[p - 1].feeds_next = true;
    // A batch of slices with several rows each has to stay in the first cache while their taps pass.
    if (along_stream) rows = problem.filtered_rank() > 2 ? 4 : 8;
  }
}

/// Rows with different filters share their halos if they are in one tile, whose columns then have their own weights.
void Tiling::roll_across_bank() {
  if (lanewise || rowwise() || pass_count > 1 || !passes[0].rolls) return;
  const RegisterBlock& block = kernels.lanewise_rolling_blocks[stream.taps];
  const Index vectors = stream.output_extent / stream.strands * (lane().output_extent / narrowest);
  for (int a = 0; a < rank - 1 && block.sweep != nullptr && vectors >= least_vectors_of_a_filter; ++a) {
    if (axes[a].taps == 1 || axes[a].bank_stride == 0) continue;
    banked_axis = a;
    lanewise = true;
    passes[0].block = &block;
  }
}

/// A long factor along the lanes is a 2-D filter whose rows are a vector apart, and shares its loads like one.
void Tiling::choose_lane_block(PassShape& pass) {
  if (kernels.line_block.sweep == nullptr || (pass_count > 1 && pass.taps < least_taps_of_a_line)) return;
  const Index pitch = channel.output_extent * sum_bytes;
  const Index vectors = lane().output_extent * pitch / set.vector_bytes;
  const Index tap_bytes = lesser<Index>(lane().dilation, 2 * set.vector_bytes) * pitch;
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
  narrowest = ceil_div(Index{pass.block->rows} * set.vector_bytes, pitch);
}

bool Tiling::fits_in_memory() const {
  if (cuts_chains(problem) || holds_long_integers(problem.sum_type)) return false;
  if (rowwise() && (lanewise || layers > 1)) return false;
  // The lookahead computes offsets before they are folded.
  for (int a = 0; a < problem.rank; ++a) {
    const Axis axis = simplified(problem.axes[a]);
    if ((1.0 * axis.reach() + axis.step) * (magnitude(axis.input_stride) + 1) > 0x1p48) return false;
  }
  double filters = 0;  // the span of a slice's, which Column::weight must hold
  for (int a = 0; a < rank && pointwise; ++a) filters += 1.0 * axes[a].tile * magnitude(axes[a].bank_stride);
  if (filters * sum_bytes > 0x1p30) return false;
  const Index copies = lanewise && !pointwise ? weight_lanes() : rowwise() ? greater(rows, 2) : 2;
  const double weight_bytes = 1.0 * problem.weight_count() * sum_bytes * copies;
  return staged_bytes() * static_cast<double>(ring + rows) + weight_bytes <= most_bytes;
}

bool Tiling::may_read_in_place() const {
  const bool dense =
      lane().input_stride == channel.input_extent && (channel.input_extent == 1 || channel.input_stride == 1);
  if (!dense || lane().step != 1 || lane().phase_per_tap || problem.input_type != problem.sum_type || layers > 1 ||
      complex_weights() || problem.form == Form::copy || pointwise ||
      (problem.form != Form::sparse && passes[0].taps > most_taps_in_place)) {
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

}  // namespace faltung::detail::host
