// The choice of a tile's extents.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "kernels/fft/tiles/tiles.hpp"

namespace faltung::detail::fft {

/// The extents of a tile, in samples along each axis of a Problem.
struct Shape {
  Index extents[max_rank] = {1, 1, 1, 1, 1, 1, 1, 1};
  int lead = 0;
  bool planar = false;

  /// As a double, since a shape that is only being weighed may be beyond any integer.
  double points() const;
};

/// The most points of a transform, and the most tiles of a Problem.
inline constexpr double most_points = 1 << 30;

/// The bytes of one point of a transform.
inline Index point_bytes(const Problem& problem) { return holds_doubles(problem.sum_type) ? 16 : 8; }

/// The planes of a planar tile that a filter needs, in whole groups of `plain_points`.
Index filter_planes(const Problem& problem, const Shape& shape);

/// The transforms of the samples, without those of the filters.
double transform_count(const Problem& problem, const Shape& shape);

/// Throws `unsupported` if there are too many tiles or points.
Tiles cut(const Problem& problem, const Shape& shape);

/// The tile of exactly `points`, a power of two, that needs the fewest transforms, if the filter fits in one. Its lead
/// axis has at least `lead_extent` samples.
std::optional<Shape> shape_of_size(const Problem& problem, Index points, Index lead_extent);

/// A tile with a low `cost`, among those whose extents have only small prime factors. Its lead is the first filtered
/// axis, with a multiple of `plain_points` samples.
Shape cheapest_shape(const Problem& problem, const std::function<double(const Shape&)>& cost, bool planar = false);

/// The same filter and types, along the axes of one input that is far larger than any tile.
Problem on_large_input(const Problem& problem);

/// The `tile` line of a plan's description.
std::string describe_tile(const Problem& problem, const Shape& shape);

}  // namespace faltung::detail::fft
