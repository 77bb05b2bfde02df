// How the axes of a Problem lie in memory.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

/// The axes by one of their strides, the least first. One of 0 costs nothing, and comes last.
inline std::vector<int> axes_by(const Problem& problem, Index Axis::*stride) {
  std::vector<int> axes(problem.rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {},
                    [&](int a) { return std::pair(static_cast<UInt64>(magnitude(problem.axes[a].*stride) - 1), -a); });
  return axes;
}

/// The memory that a box of an array touches, if it comes in whole `sector`s. Its axes are added from the fastest on.
struct Traffic {
  Traffic(int element_bytes, int sector) : element_bytes(element_bytes), sector(sector), bytes(element_bytes) {}

  void add_axis(double count, Index stride) {
    const double distance = static_cast<double>(magnitude(stride)) * element_bytes;
    const double before = greater(bytes, sector);
    elements *= count;
    bytes += (count - 1) * lesser(distance, before);
    if (distance > 2 * before) runs *= count;
  }

  double element_bytes;
  double sector;
  double elements = 1;
  double bytes;
  double runs = 1;  ///< that lie apart
};

}  // namespace faltung::detail
