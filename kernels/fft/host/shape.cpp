#include "kernels/fft/host/shape.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/fft/host/guard.hpp"
#include "kernels/fft/host/twiddles.hpp"

namespace faltung::detail::fft {
namespace {

/// Starting a row takes as long as this many of its points.
constexpr double points_a_row = 24;

/// The most outputs come from extents in proportion to the halos. An axis that needs less than its share leaves the
/// rest to the others, so those come first. To start a row costs as much as a `row_halo` does.
Shape shape_within(const Problem& problem, double points, double row_halo) {
  const int last = problem.rank - 1;
  const auto halo = [&](int a) { return static_cast<double>(problem.axes[a].reach()) + (a == last ? row_halo : 0); };
  const auto whole = [&](int a) { return static_cast<double>(problem.axes[a].span(problem.axes[a].output_extent)); };
  Shape shape;
  while (!problem.axes[shape.lead].filtered) ++shape.lead;
  std::vector<int> axes;
  double halos = 1;
  double least = 1;
  for (int a = shape.lead; a <= last; ++a) {
    if (halo(a) == 0 || problem.axes[a].bank_stride != 0) continue;
    axes.push_back(a);
    halos *= halo(a);
    least *= static_cast<double>(problem.axes[a].reach() + 1);
  }
  std::stable_sort(axes.begin(), axes.end(), [&](int a, int b) { return whole(a) / halo(a) < whole(b) / halo(b); });
  auto left = static_cast<double>(axes.size());
  for (const int a : axes) {
    const Axis& axis = problem.axes[a];
    least /= static_cast<double>(axis.reach() + 1);
    const double share = lesser(lesser(halo(a) * std::pow(points / halos, 1 / left--), points / least), whole(a));
    const Index outputs = greater<Index>(static_cast<Index>(share) - axis.reach() - 1, 0) / axis.step + 1;
    shape.extents[a] = axis.span(ceil_div(axis.output_extent, ceil_div(axis.output_extent, outputs)));
    points = std::floor(points / static_cast<double>(shape.extents[a]));
    halos /= halo(a);
  }
  return shape;
}

/// In picoseconds on a Zen 5 core: the transforms, the guard and the copies, all slower once they outgrow a cache.
double cost_of(const Problem& problem, const Shape& shape, Index line) {
  const double octaves = std::log2(static_cast<double>(line));
  const double traffic =
      1 + 0.22 * greater(std::log2(static_cast<double>(bench_bytes(problem, line)) / (512 << 10)), 0.0);
  const double transforms = 55 * octaves * 64 / host::instruction_set().vector_bytes * static_cast<double>(line);
  int along = problem.rank - 1;
  while (along > 0 && shape.extents[along] == 1) --along;
  const bool strided = along < problem.rank - 1 && problem.axes[problem.rank - 1].output_extent > 4;
  const double rows = (strided ? 12000 : 0) + 4000 * points_a_row / static_cast<double>(shape.extents[along]);
  const double each = (transforms + 1950 * shape.points()) * traffic * static_cast<double>(point_bytes(problem)) / 8;
  return (transform_count(problem, shape) + static_cast<double>(problem.filter_count())) *
         (each + rows * shape.points() + 2e5);
}

}  // namespace

Index bench_bytes(const Problem& problem, Index line) {
  return 2 * line * point_bytes(problem) + guard_bytes_for(line);
}

/// The smallest is taken even if it is over the budget, and then costs more than any that is not.
HostShape best_host_shape(const Problem& problem, const Budget& budget) {
  const Shape least = shape_within(problem, 1, 0);
  HostShape best{least, 0, 1e60 * least.points()};
  double lowest = best.cost;
  for (Index line = Twiddles::fewest_points; static_cast<double>(line) <= most_points; line *= 2) {
    if (static_cast<double>(line) < least.points()) continue;
    if (best.line == 0) best.line = line;
    if (bench_bytes(problem, line) > greater(budget.wanted - host::cache_line, most_scratch_bytes)) break;
    for (const double row_halo : {0.0, points_a_row}) {
      const Shape shape = shape_within(problem, static_cast<double>(line), row_halo);
      const double cost = cost_of(problem, shape, line);
      // A few large transforms leave threads idle, and lose much if the scout among them gives way.
      const double weighted = cost * (1 + 4 / transform_count(problem, shape));
      if (weighted >= lowest) continue;
      lowest = weighted;
      best = {shape, line, cost};
    }
    if (line > 64 * best.line) break;
  }
  return best;
}

}  // namespace faltung::detail::fft
