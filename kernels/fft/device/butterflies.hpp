// A GPU thread's transforms, and the twiddles between them.
#pragma once

#include "kernels/model/butterflies.hpp"
#include "primitives.hpp"

namespace faltung::detail::fft {

/// The unscaled transform of n points, in place and in their natural order: renaming registers costs nothing.
template <int n, bool inverse, class Real>
FALTUNG_DEVICE void transform(Complex<Real>* points) {
  Complex<Real> given[n];
  FALTUNG_UNROLL
  for (int k = 0; k < n; ++k) given[k] = points[k];
  transform_into<n, inverse>(points, given, 1);
}

/// A complex number in the library's own memory, which moves in one instruction.
template <class Real>
struct alignas(2 * sizeof(Real)) Point {
  Complex<Real> value;
};

/// Multiplies point k by `factors[k * stride]`, the kth power of a root. Most powers are the product of two that were
/// loaded, since loads are scarcer than arithmetic.
template <int n, bool inverse, class Real>
FALTUNG_DEVICE void twiddle(Complex<Real>* points, const Point<Real>* factors, int stride) {
  Point<Real> low[4];
  FALTUNG_UNROLL
  for (int k = 1; k < 4; ++k) {
    low[k] = factors[k * stride];
    points[k] = times<inverse>(points[k], low[k].value);
  }
  FALTUNG_UNROLL
  for (int base = 4; base < n; base += 4) {
    const Point<Real> high = factors[base * stride];
    points[base] = times<inverse>(points[base], high.value);
    FALTUNG_UNROLL
    for (int k = 1; k < 4; ++k) {
      points[base + k] = times<inverse>(points[base + k], times<false>(high.value, low[k].value));
    }
  }
}

}  // namespace faltung::detail::fft
