#include "kernels/fft/tiles/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include <faltung/runtime/error.hpp>

#include "backends/host/fork.hpp"
#include "kernels/fft/device/arguments.hpp"

namespace faltung::detail::fft {
namespace {

Index outputs_of(const Axis& axis, Index extent) { return (extent - axis.reach() - 1) / axis.step + 1; }
Index tiles_along(const Axis& axis, Index extent) { return ceil_div(axis.output_extent, outputs_of(axis, extent)); }

/// In ascending order.
const std::vector<Index>& smooth_sizes() {
  return first_result([] {
    std::vector<Index> sizes;
    for (const Index odd : {1, 3, 5, 7, 9, 25}) {
      for (Index size = odd; size < Index{1} << 62; size *= 2) sizes.push_back(size);
    }
    std::sort(sizes.begin(), sizes.end());
    return sizes;
  });
}

/// The axis whose doubling saves the most tiles. Ties go to the later axis, and to a filtered one.
int axis_to_double(const Problem& problem, const Shape& shape) {
  int best = 0;
  double most = 0;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    if (axis.bank_stride != 0) continue;
    const double saving = static_cast<double>(tiles_along(axis, shape.extents[a])) /
                          static_cast<double>(tiles_along(axis, 2 * shape.extents[a])) * (axis.filtered ? 1.03 : 1);
    if (saving >= most) {
      most = saving;
      best = a;
    }
  }
  return best;
}

}  // namespace

double Shape::points() const {
  double product = 1;
  for (const Index extent : extents) product *= static_cast<double>(extent);
  return product;
}

Index filter_planes(const Problem& problem, const Shape& shape) {
  return round_up<Index>(problem.axes[shape.lead].reach() + 1, plain_points);
}

double transform_count(const Problem& problem, const Shape& shape) {
  double tiles = 1;
  for (int a = 0; a < problem.rank; ++a) {
    if (problem.axes[a].bank_stride == 0) tiles *= static_cast<double>(tiles_along(problem.axes[a], shape.extents[a]));
  }
  return static_cast<double>(problem.filter_count()) * (holds_complex(problem.sum_type) ? tiles : std::ceil(tiles / 2));
}

Tiles cut(const Problem& problem, const Shape& shape) {
  if (shape.points() > most_points || transform_count(problem, shape) >= most_points) {
    throw Error(ErrorCode::unsupported, "method: fft takes at most 2^30 transforms, of at most 2^30 points each");
  }
  Tiles tiles;
  tiles.lead = shape.lead;
  tiles.points = tiles.line = tiles.spectrum = static_cast<unsigned>(shape.points());
  if (shape.planar) {
    tiles.line /= static_cast<unsigned>(shape.extents[shape.lead]);
    tiles.spectrum = tiles.line * static_cast<unsigned>(filter_planes(problem, shape));
  }
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    tiles.extents[a] = Divisor::of(shape.extents[a]);
    tiles.outputs[a] = static_cast<int>(outputs_of(axis, shape.extents[a]));
    if (axis.bank_stride != 0) {
      tiles.bank_axis = a;
      tiles.filters = static_cast<unsigned>(axis.output_extent);
    } else {
      tiles.counts[a] = Divisor::of(tiles_along(axis, shape.extents[a]));
      tiles.per_filter *= tiles.counts[a].value;
    }
  }
  tiles.transforms = Divisor::of(ceil_div<Index>(tiles.per_filter, holds_complex(problem.sum_type) ? 1 : 2));
  return tiles;
}

std::optional<Shape> shape_of_size(const Problem& problem, Index points, Index lead_extent) {
  const auto has_room = [&](const Shape& shape) { return shape.points() < static_cast<double>(points); };
  Shape shape;
  for (int a = 0; a < problem.rank; ++a) {
    if (problem.axes[a].reach() >= points) return std::nullopt;
    shape.extents[a] = static_cast<Index>(std::bit_ceil(static_cast<UInt64>(problem.axes[a].reach()) + 1));
  }
  if (shape.points() > static_cast<double>(points)) return std::nullopt;

  // Neighbouring threads should find neighbouring samples, even if the last axis is a batch.
  const Axis& last = problem.axes[problem.rank - 1];
  Index& width = shape.extents[problem.rank - 1];
  const auto is_roomy = [&] { return 4 * shape.points() <= static_cast<double>(points); };
  while (!last.filtered && last.bank_stride == 0 && width < 8 && 2 * width <= last.output_extent && is_roomy()) {
    width *= 2;
  }
  while (has_room(shape)) shape.extents[axis_to_double(problem, shape)] *= 2;
  while (shape.lead < problem.rank && shape.extents[shape.lead] < lead_extent) ++shape.lead;
  if (shape.lead == problem.rank) return std::nullopt;
  return shape;
}

Shape cheapest_shape(const Problem& problem, const std::function<double(const Shape&)>& cost, bool planar) {
  const std::vector<Index>& sizes = smooth_sizes();
  Shape best{.planar = planar};
  while (!problem.axes[best.lead].filtered) ++best.lead;
  const auto next_size = [&](int a, Index least) {
    auto size = std::lower_bound(sizes.begin(), sizes.end() - 1, least);
    while (a == best.lead && *size % plain_points != 0) ++size;
    return *size;
  };
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    const Index reach = lesser(axis.reach(), Index{1} << 40);
    best.extents[a] = next_size(a, lesser(2 * reach + 1, axis.span(axis.output_extent)));
  }
  if (best.points() > 256 * most_points) return best;

  // One axis at a time, until none can do better.
  double lowest = cost(best);
  for (bool improved = true; improved;) {
    improved = false;
    for (int a = problem.rank - 1; a >= best.lead; --a) {
      const Axis& axis = problem.axes[a];
      if (axis.bank_stride != 0 || (!axis.filtered && a != problem.rank - 1)) continue;
      const Index enough = lesser(axis.span(axis.output_extent), 64 * axis.reach() + 1024);
      Shape shape = best;
      for (Index& size = shape.extents[a] = axis.reach(); size < enough;) {
        size = next_size(a, size + 1);
        if (const double price = cost(shape); price < lowest) {
          lowest = price;
          best = shape;
          improved = true;
        }
      }
    }
  }
  return best;
}

Problem on_large_input(const Problem& problem) {
  Problem large = problem;
  large.rank = 0;
  for (int a = 0; a < problem.rank; ++a) {
    if (!problem.axes[a].filtered) continue;
    Axis& axis = large.axes[large.rank++] = problem.axes[a];
    const Index most_that_span = greater<Index>((Index{1} << 60) / axis.step, 1);
    axis.output_extent = lesser(Index{1} << (48 / problem.filtered_rank()), most_that_span);
  }
  return large;
}

std::string describe_tile(const Problem& problem, const Shape& shape) {
  std::string samples;
  std::string outputs;
  for (int a = 0; a < problem.rank; ++a) {
    if (!problem.axes[a].filtered && shape.extents[a] == 1) continue;
    const std::string separator = samples.empty() ? "" : " x ";
    samples += separator + std::to_string(shape.extents[a]);
    outputs += separator + std::to_string(outputs_of(problem.axes[a], shape.extents[a]));
  }
  return "tile: " + samples + " samples for " + outputs + " outputs\n";
}

}  // namespace faltung::detail::fft
