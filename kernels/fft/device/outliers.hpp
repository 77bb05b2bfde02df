// The few samples that are left out of a transform, and added to their footprints afterwards.
#pragma once

#include "kernels/fft/device/marks.hpp"
#include "kernels/fft/device/tally.hpp"

namespace faltung::detail::fft {

template <class Sum>
struct Outliers {
  Outlier<Sum>* list;
  unsigned count;
};

/// Puts up to `each` Outliers for each thread of a block in the order of their points, so that they add up to the same
/// bits each time. It ends in a barrier.
template <int threads, int each, class Sum>
FALTUNG_DEVICE void sort(const Outliers<Sum>& outliers) {
  Outlier<Sum> mine[each];
  unsigned ranks[each] = {};
  const auto for_each = [&](const auto& function) {
    FALTUNG_UNROLL
    for (unsigned k = 0; k < each; ++k) {
      if (const unsigned n = k * threads + gpu::thread_index(); n < outliers.count) function(k, n);
    }
  };
  for_each([&](unsigned k, unsigned n) {
    mine[k] = outliers.list[n];
    for (unsigned other = 0; other < outliers.count; ++other)
      ranks[k] += outliers.list[other].point < mine[k].point ? 1 : 0;
  });
  gpu::sync_block();
  for_each([&](unsigned k, unsigned) { outliers.list[ranks[k]] = mine[k]; });
  gpu::sync_block();
}

/// `weight_at`, which need not ask for the type of the weights of real sums.
template <class Sum>
FALTUNG_DEVICE Complex<RealOf<Sum>> weight_of(const Problem& problem, const void* weights, Index n) {
  if constexpr (is_complex<Sum>) {
    return weight_at<RealOf<Sum>>(problem, weights, n);
  } else {
    return {static_cast<const Sum*>(weights)[n], 0};
  }
}

/// Adds the Outliers to the sums `sum_at(j, part)` at one thread's `points`, which differ only along the lead axis.
template <int points, class Sum, class SumAt>
FALTUNG_DEVICE void add_outliers(const Arguments& arguments, unsigned transform, unsigned thread,
                                 const Outliers<Sum>& outliers, const SumAt& sum_at) {
  const Problem& problem = arguments.problem;
  const Tiles& tiles = arguments.tiles;
  const Footprint& footprint = arguments.footprint;
  const Index filter = tiles.first_weight(problem, transform);
  FALTUNG_NO_UNROLL
  for (unsigned n = 0; n < outliers.count; ++n) {
    const int part = outliers.list[n].point >= tiles.points ? 1 : 0;
    // How far it lies after the thread's first point. Only the taps of an output are that far from it along each axis.
    unsigned j = outliers.list[n].point - part * tiles.points - thread;
    if (j >= tiles.points) continue;
    unsigned rest = footprint.plane.take_from(j);
    if (rest > footprint.plane_reach) continue;
    TapWeight<RealOf<Sum>> weight{problem, footprint, arguments.operands.weights, filter};
    const auto moves = [&](TapWeight<RealOf<Sum>>& moved, int a, unsigned distance) {
      const bool is_tap = footprint.dilations[a].take_from(distance) == 0 && distance < footprint.taps[a].value;
      if (is_tap) moved.move(a, distance);
      return is_tap;
    };
    bool reaches = true;
    FALTUNG_NO_UNROLL
    for (int a = problem.rank - 1; a >= 0 && reaches; --a)
      reaches = a == tiles.lead || moves(weight, a, tiles.extents[a].take_from(rest));
    if (!reaches) continue;
    const Axis& lead = problem.axes[tiles.lead];
    const bool has_factors = problem.has_factors();
    const Sum sample =
        has_factors ? add_weighted(problem, weight.product, outliers.list[n].sample, {}) : outliers.list[n].sample;
    const Index first = weight.index + (has_factors ? lead.first_weight : 0);
    const unsigned pitch = footprint.weight_pitches[tiles.lead];
    const Divisor dilation = footprint.dilations[tiles.lead];
    unsigned distance = arguments.rows.take_from(j);
    if (has_factors && !lead.filtered) {
      if (distance == 0) sum_at(j, part) = plus(sample, sum_at(j, part));
      continue;
    }
    const unsigned last = lesser(static_cast<unsigned>(lead.reach()), distance + j * arguments.rows.value);
    FALTUNG_NO_UNROLL
    for (; distance <= last; distance += arguments.rows.value, --j) {
      unsigned tap = distance;
      if (dilation.take_from(tap) != 0) continue;
      sum_at(j, part) =
          add_weighted(problem, weight_of<Sum>(problem, weight.weights, first + tap * pitch), sample, sum_at(j, part));
    }
  }
}

}  // namespace faltung::detail::fft
