// The Stencil of each pass of Strips.
#include <algorithm>
#include <tuple>

#include "kernels/host/strips/strips.hpp"

namespace faltung::detail::host {
namespace {

/// The lines at the ends of a realigned row go through the caches all the same.
constexpr Index least_realigned_vectors = 4;

/// The first and last plane of a box feed one row of a tall block. With more taps, those few chains stall.
constexpr Index most_taps_of_a_plane = 16;

/// The vectors of a block that has a single row, and the fewest whose chains hide each other's latency.
constexpr int line_columns = 12;
constexpr int least_line_columns = 8;

/// The rows of a block, and the vectors in each.
struct BlockShape {
  int rows;
  int columns;
};

/// The sums of each leave at least four registers to the weights and the samples.
struct BlockShapes {
  /// More rows share more of their samples, but are more runs of memory, which a light filter notices.
  BlockShape tall;
  BlockShape light;

  // Of a separable filter.
  int first_line;
  BlockShape light_last;
};

const BlockShapes& shapes_for(const RowShape& row) {
  static constexpr BlockShapes avx512{
      .tall = {Stencil::most_targets, 3}, .light = {4, 3}, .first_line = 6, .light_last = {4, 3}};
  static constexpr BlockShapes avx2{.tall = {3, 4}, .light = {2, 6}, .first_line = line_columns, .light_last = {3, 4}};
  return row.has_avx512() ? avx512 : avx2;
}

bool is_light(const Axis& stream, Index taps) { return taps <= 64 && stream.taps <= 9; }

/// The stream axis, the cross axis and that of the rows; and for each weight that counts, its taps along those.
using Axes = std::array<const Axis*, 3>;
using Weights = std::vector<std::pair<std::array<Index, 3>, Index>>;

Weights weights_of_box(const Axes& axes, std::span<const Index> nonzero) {
  const Index row = axes[2]->taps;
  const Index plane = axes[1]->taps * row;
  Weights weights;
  for (Index n = 0; n < (nonzero.empty() ? axes[0]->taps * plane : std::ssize(nonzero)); ++n) {
    const Index weight = nonzero.empty() ? n : nonzero[n];
    weights.push_back({{weight / plane, weight % plane / row, weight % row}, weight});
  }
  return weights;
}

/// The centre belongs to the last factor.
Weights weights_of_star(const Axes& axes) {
  const std::array centre = {axes[0]->centre, axes[1]->centre, axes[2]->centre};
  Weights weights;
  for (int a = 2; a >= 0; --a) {
    const bool is_last = weights.empty();
    auto tap = centre;
    for (Index& k = tap.at(a) = 0; axes.at(a)->filtered && k < axes.at(a)->taps; ++k) {
      if (is_last || tap != centre) weights.emplace_back(tap, axes.at(a)->first_weight + k);
    }
  }
  return weights;
}

int position_of_tap(const RowShape& row, Index tap) {
  return static_cast<int>((row.axis.origin + tap * row.axis.dilation) * row.channels);
}

int place_of_weight(const RowShape& row, const Axis& factor, Index tap) {
  return static_cast<int>((factor.first_weight + tap) * row.element_bytes());
}

Stencil factor_along_rows(const RowShape& row) {
  Stencil stencil{.taps = {}, .columns = shapes_for(row).first_line, .writes_output = false};
  for (Index k = 0; k < row.axis.taps; ++k)
    stencil.taps.push_back({0, position_of_tap(row, k), 0, place_of_weight(row, row.axis, k)});
  return stencil;
}

Stencil factor_across_rows(const RowShape& row, const Axis& axis, BlockShape shape, bool is_last) {
  const auto rows = static_cast<int>(lesser<Index>(shape.rows, axis.output_extent));
  const auto taps = static_cast<int>(axis.taps);
  Stencil stencil{
      .taps = {}, .targets = rows, .columns = shape.columns, .reads_input = false, .writes_output = is_last};
  for (int source = 0; source < rows + taps - 1; ++source) {
    for (int r = greater(source - taps + 1, 0); r <= lesser(source, rows - 1); ++r)
      stencil.taps.push_back({source, 0, r, place_of_weight(row, axis, source - r)});
  }
  return stencil;
}

}  // namespace

bool Strips::add_single_pass(std::span<const Index> nonzero) {
  const Axes axes = {&stream_, &cross_, &row_.axis};
  const Weights weights = problem_.has_factors() ? weights_of_star(axes) : weights_of_box(axes, nonzero);
  const BlockShapes& shapes = shapes_for(row_);
  const bool is_tall = !is_light(stream_, std::ssize(weights));
  const bool is_box = problem_.form == Form::dense && cross_.taps > 1;
  if (is_tall && is_box && cross_.taps * row_.axis.taps > most_taps_of_a_plane) return false;
  // Rows that share no samples gain nothing from each other, unless they are too short for a block.
  const bool is_line = !stream_.filtered && row_.vectors() >= least_line_columns;
  const BlockShape shape = is_tall ? shapes.tall : shapes.light;
  const int rows = is_line ? 1 : static_cast<int>(lesser<Index>(shape.rows, stream_.output_extent));
  const Index weight_pitch = row_.is_lanewise() ? row_.weight_row_bytes() : row_.element_bytes();
  std::vector<std::tuple<Source, Index, int, Index>> taps;
  for (int r = 0; r < rows; ++r) {
    for (const auto& [tap, weight] : weights) {
      taps.emplace_back(Source{r * stream_.step + tap[0] * stream_.dilation, tap[1] * cross_.dilation},
                        position_of_tap(row_, tap[2]), r, (weight + r * stream_.bank_stride) * weight_pitch);
    }
  }
  std::ranges::sort(taps);
  Stencil stencil{.taps = {}, .targets = rows, .columns = rows == 1 ? line_columns : shape.columns};
  for (const auto& [source, position, target, weight] : taps) {
    if (sources_.empty() || sources_.back() != source) sources_.push_back(source);
    stencil.taps.push_back(
        {static_cast<int>(sources_.size()) - 1, static_cast<int>(position), target, static_cast<int>(weight)});
  }
  return add_pass(std::move(stencil));
}

bool Strips::add_separate_passes() {
  const auto is_plain = [](const Axis& axis) { return axis.step == 1 && axis.dilation == 1; };
  if (!row_.axis.filtered || !is_plain(stream_) || !is_plain(cross_) || problem_.is_bank()) return false;
  const BlockShapes& shapes = shapes_for(row_);
  const BlockShape last = is_light(stream_, stream_.taps) ? shapes.light_last : shapes.tall;
  return add_pass(factor_along_rows(row_)) &&
         (!cross_.filtered || add_pass(factor_across_rows(row_, cross_, shapes.tall, false))) &&
         add_pass(factor_across_rows(row_, stream_, last, true));
}

bool Strips::add_pass(Stencil stencil) {
  stencil.fetches = fetches_;
  // On Zen 3, a load waits for a streamed store that lies a multiple of 4 KiB away. With several rows of such a pitch,
  // that takes five times as long.
  const bool may_stream = row_.has_avx512() || stencil.targets == 1;
  stencil.streams = may_stream && stencil.writes_output && outgrows_caches_ && problem_.beta.is(0);
  // Realigning takes the register of the weights, which for lanewise ones moves along the row.
  stencil.realigns =
      stencil.streams && row_.has_avx512() && !row_.is_lanewise() && row_.vectors() >= least_realigned_vectors;
  std::optional<StripKernel> kernel = StripKernel::of(stencil, row_);
  if (kernel) passes_.push_back({std::move(*kernel), stencil.targets, stencil.columns, stencil.streams});
  return kernel.has_value();
}

}  // namespace faltung::detail::host
