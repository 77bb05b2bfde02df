#include "kernels/model/upsampling.hpp"

#include <numeric>

#include "kernels/model/taps.hpp"

namespace faltung::detail {
namespace {

constexpr double most = 0x1p31 - 1;

/// A thread sums all factors again for each of its outputs, and their passes would not.
constexpr double most_nested_taps = 27;

/// Beyond so many threads, each takes several runs, which share the work of finding their taps.
constexpr Index enough_threads = 1 << 19;
constexpr Index most_runs = 8;

bool suits(const Problem& problem) {
  double taps = 1;
  for (const Axis& axis : std::span(problem.axes, problem.rank)) {
    const auto upsample = static_cast<double>(axis.upsample);
    if ((axis.upsample > 1 && axis.dilation > 1) || (static_cast<double>(axis.step) + 2) * upsample > most)
      return false;
    taps *= static_cast<double>(ceil_div(axis.taps, axis.upsample));
  }
  const bool nests = problem.form == Form::separable && problem.filtered_rank() > 1;
  return (problem.form == Form::dense || problem.form == Form::separable) && !holds_integers(problem.sum_type) &&
         !problem.is_bank() && problem.fill.is(0) && problem.filtered_rank() <= UpsamplingShape::levels &&
         taps <= (nests ? most_nested_taps : 1024) && problem.weight_count() < 1 << 24;
}

UpsamplingShape::Level level_of(const Problem& problem, int a) {
  const Axis& axis = problem.axes[a];
  const Index common = std::gcd(axis.step, axis.upsample);
  const Index remainder = floor_mod(axis.origin, axis.upsample);
  Index pitch = 1;
  for (int later = a + 1; later < problem.rank && !problem.has_factors(); ++later) pitch *= problem.axes[later].taps;
  return {.advance = axis.step / common,
          .origin_quotient = (axis.origin - remainder) / axis.upsample,
          .sample_step = axis.dilation * axis.input_stride,
          .weight_step = static_cast<int>(axis.taps > axis.upsample ? pitch * axis.upsample : 0),
          .weight_pitch = static_cast<int>(pitch),
          .axis = a,
          .origin_remainder = static_cast<unsigned>(remainder),
          .taps_quotient = static_cast<int>(axis.taps / axis.upsample),
          .taps_remainder = static_cast<unsigned>(axis.taps % axis.upsample),
          .period = Divisor::of(axis.upsample / common),
          .upsample = Divisor::of(axis.upsample)};
}

}  // namespace

/// A run lies along the axis where the fewest outputs hang over the end. That should not be the axis of the lanes, or
/// else its outputs should be far enough apart for whole warps.
UpsamplingShape upsampling_shape(const Problem& problem) {
  UpsamplingShape shape;
  if (!suits(problem)) return shape;
  const Index run = UpsamplingShape::run_for(size_of(problem.sum_type));
  int l = UpsamplingShape::levels - problem.filtered_rank();
  double least = std::numeric_limits<double>::infinity();
  Index along = 0;
  for (const int a : filtered_axes(problem)) {
    const Axis& axis = problem.axes[a];
    const UpsamplingShape::Level& level = shape.level[l++] = level_of(problem, a);
    const Index period = level.period.value;
    const bool has_lanes = a + 1 == problem.rank;
    const Index periods =
        has_lanes ? lesser(ceil_div<Index>(256, period), ceil_div(axis.output_extent, run * period)) : 1;
    const Index threads = ceil_div(axis.output_extent, run * period * periods) * period * periods;
    const double each = static_cast<double>(threads) / static_cast<double>(axis.output_extent) * (has_lanes ? 1.2 : 1);
    const double reach = static_cast<double>(run * periods * level.advance) * (1.0 + magnitude(axis.input_stride));
    if (each > least || reach > most || 1.0 * run * (threads + most_runs * period * periods) > most) continue;
    least = each;
    along = threads;
    shape.run_level = l - 1;
    shape.spacing = Divisor::of(period * periods);
    shape.sample_spacing = static_cast<int>(periods * level.advance);
    shape.sample_pitch = static_cast<int>(shape.sample_spacing * axis.input_stride);
  }
  const int run_axis = shape.level[shape.run_level].axis;
  const Index others = problem.output_count() / problem.axes[run_axis].output_extent;
  if (along == 0) return shape;
  const Index runs = along / shape.spacing.value;
  const Index groups = ceil_div(runs, std::clamp<Index>(along * others / enough_threads, 1, most_runs));
  shape.runs = static_cast<int>(ceil_div(runs, groups));
  along = groups * shape.spacing.value;
  shape.output_pitch = shape.spacing.value * problem.axes[run_axis].output_stride;
  shape.stores_sums = problem.alpha.is(1) && problem.beta.is(0) && problem.output_type == problem.sum_type ? 1 : 0;
  if (1.0 * along * others > most) return shape;
  for (int a = 0; a < problem.rank; ++a)
    shape.threads_along[a] = Divisor::of(a == run_axis ? along : problem.axes[a].output_extent);
  shape.threads = along * others;
  return shape;
}

}  // namespace faltung::detail
