// What the host works out about the values of a Problem, to choose a type that holds its sums.
#pragma once

#include <cmath>
#include <limits>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

/// The greatest measure of the first `filters` filters. `of_run(first, count)` measures a run of packed weights, and
/// the measures of a separable filter's factors multiply.
template <class OfRun>
double greatest_measure(const Problem& problem, Index filters, const OfRun& of_run) {
  const Index pitch = problem.weight_count() + (problem.renormalize ? 1 : 0);
  double greatest = 1;
  for (Index first = 0; first < filters * pitch; first += pitch) {
    double product = problem.form == Form::separable ? 1 : of_run(first, problem.weight_count());
    for (int a = 0; a < problem.rank && problem.form == Form::separable; ++a) {
      if (problem.axes[a].filtered) product *= of_run(first + problem.axes[a].first_weight, problem.axes[a].taps);
    }
    greatest = greater(greatest, product);
  }
  return greatest;
}

/// The most by which packed integer weights can multiply a sample, in any partial sum.
inline double gain_of(const Problem& problem, const void* weights, Index filters) {
  return greatest_measure(problem, filters, [&](Index first, Index count) {
    double sum = 0;
    for (Index n = first; n < first + count; ++n) sum += std::abs(load_as<double>(weights, problem.weight_type, n));
    return greater(sum, 1.0);
  });
}

/// The largest magnitude that an integer type holds, or one more.
inline double largest_of(ElementType type) {
  const bool is_unsigned = type >= ElementType::uint8 && type <= ElementType::uint64;
  return std::ldexp(1, 8 * size_of(type) - (is_unsigned ? 0 : 1));
}

/// A bound on every partial sum of an integer Problem, and on alpha times the sum.
inline double bound_of(const Problem& problem, double gain, double largest_sample) {
  constexpr double rounding = 1 + 0x1p-10;  // of the bound itself
  const double sample = greater(greater(largest_sample, std::abs(problem.fill.real)), 1.0);
  return greater(gain * sample * greater(std::abs(problem.alpha.real), 1.0), std::abs(problem.beta.real)) * rounding;
}

/// The narrowest type of integer sums that holds magnitudes up to `bound`.
inline ElementType integers_for(double bound) {
  return bound < 0x1p63 ? ElementType::int64 : bound < 0x1p127 ? ElementType::int128 : ElementType::int1024;
}

}  // namespace faltung::detail
