// The outputs that a transform cannot give.
#pragma once

#include <faltung/kernels/fft/tiles.hpp>

#include "primitives.hpp"

namespace faltung::detail::fft {

/// w * x + sum. A real weight is not taken for a complex one, whose 0 would turn an infinity into a NaN.
template <class Sum>
FALTUNG_DEVICE Sum add_weighted(const Problem& problem, const Complex<RealOf<Sum>>& w, const Sum& x, const Sum& sum) {
  if constexpr (is_complex<Sum>) {
    if (holds_complex(problem.weight_type)) return multiply_add(w, x, sum);
  }
  return multiply_add(w.real, x, sum);
}

/// One output, tap by tap, with the samples from `read(offset)`. Every FFT kernel carries a copy, so unlike GeneralSum
/// it takes the kind of weights and `renormalize` at run time. It stops at the first line that makes the sum a NaN.
template <class Sum, class Read>
FALTUNG_DEVICE Sum direct_sum(const Problem& problem, const void* weights, const Position& output, const Read& read) {
  using Real = RealOf<Sum>;
  using Renormalizing = Renormalized<Sum>;
  const Sum fill = problem.fill.as<Sum>();
  int last = 0;
  Index first = 0;
  FALTUNG_NO_UNROLL
  for (int a = 0; a < problem.rank; ++a) {
    if (problem.axes[a].filtered) last = a;
    first += output[a] * problem.axes[a].bank_stride;
  }
  const Axis& along = problem.axes[last];
  typename Renormalizing::Term total{};
  Position taps{};
  for (Index line = first + along.first_weight;; line += problem.has_factors() ? 0 : along.taps) {
    Index offset = 0;
    int sign = 1;
    Complex<Real> factor{1, 0};
    FALTUNG_NO_UNROLL
    for (int a = 0; a < problem.rank; ++a) {
      const Axis& axis = problem.axes[a];
      if (a == last) continue;
      const Folded<Index> at = fold_compactly(axis, axis.origin + output[a] * axis.step + taps[a] * axis.dilation);
      offset += at.index * axis.input_stride;
      sign *= at.sign;
      if (axis.filtered && problem.has_factors()) {
        factor =
            add_weighted(problem, weight_at<Real>(problem, weights, first + axis.first_weight + taps[a]), factor, {});
      }
    }
    Sum sum{};
    Sum present{};
    Index i = along.origin + output[last] * along.step;
    FALTUNG_NO_UNROLL
    for (Index k = 0; k < along.taps; ++k, i += along.dilation) {
      const Folded<Index> at = fold_compactly(along, i);
      const Sum sample = at.sign * sign == 0 ? fill : read(offset + at.index * along.input_stride);
      const Complex<Real> w = weight_at<Real>(problem, weights, line + k);
      if (problem.renormalize) {
        total.absent |= is_nan(sample) ? 1U : 0U;
        if (is_nan(sample)) continue;
        present = add_weighted(problem, w, convert<Sum>(1.0F), present);
      }
      sum = add_weighted(problem, w, at.sign * sign < 0 ? negate(sample) : sample, sum);
    }
    total.sum =
        problem.has_factors() ? add_weighted(problem, factor, sum, total.sum) : multiply_add(Real{1}, sum, total.sum);
    total.present = add_weighted(problem, factor, present, total.present);
    if (!is_complex<Sum> && is_nan(total.sum)) return total.sum;

    int a = last - 1;
    FALTUNG_NO_UNROLL
    for (; a >= 0 && ++taps[a] == problem.axes[a].taps; --a) taps[a] = 0;
    if (a < 0) break;
  }
  if (total.absent == 0) return total.sum;
  return Renormalizing::finish(total, convert<Sum>(weight_at<Real>(problem, weights, first + problem.weight_count())));
}

}  // namespace faltung::detail::fft
