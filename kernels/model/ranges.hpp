// What the host works out about the values of a Problem, to choose a type that holds its sums.
#pragma once

#include <cmath>
#include <limits>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail {

/// The measure of the filter whose packed weights begin at `first`. `of_run(first, count)` measures a run of them, and
/// the measures of a separable filter's factors multiply.
template <class OfRun>
double measure_of(const Problem& problem, Index first, const OfRun& of_run) {
  double product = problem.form == Form::separable ? 1 : of_run(first, problem.weight_count());
  for (int a = 0; a < problem.rank && problem.form == Form::separable; ++a) {
    if (problem.axes[a].filtered) product *= of_run(first + problem.axes[a].first_weight, problem.axes[a].taps);
  }
  return product;
}

/// Where the packed weights of the nth filter of a bank begin.
inline Index first_weight_of(const Problem& problem, Index n) {
  Index first = 0;
  for (int a = problem.rank - 1; n > 0; --a) {
    const Axis& axis = problem.axes[a];
    if (axis.bank_stride == 0) continue;
    first += n % axis.output_extent * axis.bank_stride;
    n /= axis.output_extent;
  }
  return first;
}

/// The greatest of the Problem's filters, and at least 1.
template <class OfRun>
double greatest_measure(const Problem& problem, const OfRun& of_run) {
  double greatest = 1;
  for (Index n = 0, filters = problem.filter_count(); n < filters; ++n)
    greatest = greater(greatest, measure_of(problem, first_weight_of(problem, n), of_run));
  return greatest;
}

/// The most by which packed integer weights can multiply a sample, in any partial sum.
inline double gain_of(const Problem& problem, const void* weights) {
  return greatest_measure(problem, [&](Index first, Index count) {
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

/// The same for a Problem without functors, whose sums may be floating: processors multiply those several times faster.
/// Storing them must not round twice, or leave a negative zero.
inline ElementType exact_sums_for(const Problem& problem, double bound) {
  const bool is_unscaled = problem.alpha.is(1) && problem.beta.is(0);
  const bool saturates_first =
      holds_integers(problem.output_type) && size_of(problem.output_type) <= 4 && std::abs(problem.beta.real) <= 256;
  if (bound >= 0x1p52 || !(is_unscaled || saturates_first)) return integers_for(bound);
  return bound < 0x1p24 ? ElementType::float32 : ElementType::float64;
}

}  // namespace faltung::detail
