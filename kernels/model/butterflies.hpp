// Small transforms in registers. Their Real is a number on a GPU, and a vector of numbers on the host.
#pragma once

#include <faltung/detail/model/arithmetic.hpp>

namespace faltung::detail::fft {

/// exp(-2 pi i k / n), from series about the nearest quarter turn, so that the compiler can work it out too.
FALTUNG_INLINE constexpr Complex<double> root_of_unity(int k, int n) {
  const int quarter = (8 * k + n) / (2 * n);
  const double angle = 1.57079632679489661923 * (4 * k - quarter * n) / n;
  double cosine = 1;
  double sine = 1;
  for (int term = 20; term > 0; term -= 2) {
    cosine = 1 - cosine * angle * angle * (1.0 / (term * (term - 1)));
    sine = 1 - sine * angle * angle * (1.0 / (term * (term + 1)));
  }
  sine *= angle;
  switch (quarter % 4) {
    case 0: return {cosine, -sine};
    case 1: return {-sine, -cosine};
    case 2: return {-cosine, sine};
    default: return {sine, cosine};
  }
}

/// x times w, or times its conjugate.
template <bool conjugate, class Real>
FALTUNG_INLINE Complex<Real> times(const Complex<Real>& x, const Complex<Real>& w) {
  const Real imag = conjugate ? -w.imag : w.imag;
  return {multiply_add(-imag, x.imag, w.real * x.real), multiply_add(imag, x.real, w.real * x.imag)};
}

/// Joins the transforms of the even and the odd points, from butterfly k on. Each takes four additions or six FMAs.
template <int n, int k, bool inverse, class Real>
FALTUNG_INLINE void join_halves(Complex<Real>* points) {
  const Complex<Real> a = points[k];
  Complex<Real> b = points[k + n / 2];
  if constexpr (k == 0 || 4 * k == n) {
    if constexpr (k != 0) b = {inverse ? -b.imag : b.imag, inverse ? b.real : -b.real};
    points[k] = {a.real + b.real, a.imag + b.imag};
    points[k + n / 2] = {a.real - b.real, a.imag - b.imag};
  } else {
    constexpr Complex<double> root = root_of_unity(inverse ? n - k : k, n);
    points[k] = multiply_add(Complex<Real>{static_cast<Real>(root.real), static_cast<Real>(root.imag)}, b, a);
    points[k + n / 2] = multiply_add(Real{2}, a, negate(points[k]));
  }
  if constexpr (k + 1 < n / 2) join_halves<n, k + 1, inverse>(points);
}

/// The unscaled transform of n points, a power of two, in their natural order.
template <int n, bool inverse, class Real>
FALTUNG_INLINE void transform_into(Complex<Real>* to, const Complex<Real>* from, int stride) {
  if constexpr (n == 1) {
    *to = *from;
  } else {
    transform_into<n / 2, inverse>(to, from, 2 * stride);
    transform_into<n / 2, inverse>(to + n / 2, from + stride, 2 * stride);
    join_halves<n, 0, inverse>(to);
  }
}

}  // namespace faltung::detail::fft
