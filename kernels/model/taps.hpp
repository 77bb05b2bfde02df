// The taps of a filter, one by one.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

/// Which tap it is along each axis of a Problem.
using TapIndices = std::array<Index, max_rank>;

/// The places of the packed weights of a sparse filter that are not 0. Most are, so it first looks at many at once.
inline std::vector<Index> nonzero_weights(const Problem& problem, const void* weights) {
  constexpr Index run = 64;
  static constexpr std::array<char, run * sizeof(Complex<double>)> zeros{};
  const Index bytes = size_of(problem.weight_type);
  const Index count = problem.weight_count();
  std::vector<Index> places;
  for (Index first = 0; first < count; first += run) {
    const Index length = lesser(run, count - first);
    if (std::memcmp(static_cast<const char*>(weights) + first * bytes, zeros.data(), length * bytes) == 0) continue;
    for (Index n = first; n < first + length; ++n) {
      if (!is_zero(load_as<Complex<double>>(weights, problem.weight_type, n))) places.push_back(n);
    }
  }
  return places;
}

/// Those of a packed weight of a dense or sparse filter.
inline TapIndices tap_at(const Problem& problem, Index place) {
  TapIndices tap{};
  for (int a = problem.rank - 1; a >= 0; place /= problem.axes[a--].taps) tap.at(a) = place % problem.axes[a].taps;
  return tap;
}

/// Whether no tap reads beyond a side.
inline bool is_inside(const Axis& axis) { return axis.origin >= 0 && axis.positions().end <= axis.input_extent; }

/// An axis whose one tap is inside, without that tap. Its input begins at the old origin.
inline Axis as_batch(const Axis& axis) {
  return {.input_extent = axis.output_extent,
          .input_stride = axis.input_stride * axis.step,
          .output_extent = axis.output_extent,
          .output_stride = axis.output_stride,
          .bank_stride = axis.bank_stride,
          .user_axis = axis.user_axis};
}

inline std::vector<int> filtered_axes(const Problem& problem) {
  std::vector<int> axes;
  for (int a = 0; a < problem.rank; ++a) {
    if (problem.axes[a].filtered) axes.push_back(a);
  }
  return axes;
}

/// Calls `visit(tap, place of its weight)` in the order of the sum, for all taps of a star or a box along `axes`. Those
/// are all that are filtered, or one of a separable filter.
template <class Visit>
void for_each_tap(const Problem& problem, std::span<const int> axes, const Visit& visit) {
  TapIndices taps{};
  if (problem.form == Form::star) {
    for (Arm arm{0, static_cast<int>(axes.size()) - 1}; arm.exists(); ++arm.number) {
      for (const int a : axes) taps.at(a) = problem.axes[a].centre;
      const Axis& along = problem.axes[axes[arm.axis()]];
      Index& tap = taps.at(axes[arm.axis()]);
      for (tap = arm.begin(along); tap < arm.end(along); ++tap) visit(taps, along.first_weight + tap);
    }
    return;
  }
  for (Index weight = axes.empty() ? 0 : problem.axes[axes[0]].first_weight;; ++weight) {
    visit(taps, weight);
    auto axis = axes.rbegin();
    for (; axis != axes.rend() && ++taps.at(*axis) == problem.axes[*axis].taps; ++axis) taps.at(*axis) = 0;
    if (axis == axes.rend()) return;
  }
}

}  // namespace faltung::detail
