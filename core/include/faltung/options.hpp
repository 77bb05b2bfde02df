// Everything about a call but its operands.
#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <utility>

#include <faltung/detail/list.hpp>
#include <faltung/detail/model/boundary.hpp>
#include <faltung/detail/model/convert.hpp>

namespace faltung {

/// Which outputs exist along a filtered axis.
enum class Extent {
  valid,  ///< those whose taps all lie on the input
  same,   ///< one for each sample
  full,   ///< those with any tap on the input
};

/// What a NaN sample does.
enum class Missing {
  propagate,    ///< it makes its outputs NaN
  renormalize,  ///< it is absent: the other taps are scaled up to the filter's total weight
};

enum class Method { automatic, direct, fft };

/// `native` is the tuned kernels of the host and the build's GPU; `portable` is the Kokkos functors.
enum class Engine { automatic, native, portable };

/// Whether kernels are made at run time for the filter's exact shape, on a GPU or with AVX2 or later. With `automatic`,
/// a plan does so when it is made, and one-shot calls once it would have paid. The bits are the same either way.
enum class Specialize { automatic, always, never };

namespace detail::exposed {

/// The indices [begin, end) of one axis.
struct Range {
  constexpr Range() = default;
  constexpr Range(AnyIndex first, AnyIndex last) : begin(first), end(last) {}
  friend constexpr bool operator==(Range, Range) = default;

  Index begin = 0;
  Index end = 0;
};

/// A real number, a complex one, or an exact 64-bit integer.
class Scalar {
 public:
  template <class T>
  requires std::convertible_to<T, double>
  constexpr Scalar(const T& value) {
    number_.real = static_cast<double>(value);
    if constexpr (std::integral<T>) {
      number_.integer = static_cast<Int64>(value);
      exact_ = sizeof(T) <= sizeof(Int64);
    }
  }

  template <class T>
  requires(!std::convertible_to<T, double> &&
           requires(const T& value) { value.real() + value.imag(); }) constexpr Scalar(const T& value)
      : number_{static_cast<double>(value.real()), static_cast<double>(value.imag())}, is_complex_(true) {}

  constexpr double real() const { return number_.real; }
  constexpr double imag() const { return number_.imag; }

  constexpr bool is_complex() const { return is_complex_; }

  /// Whether it was given as an integer, and the 64 bits of that. `real` has its sign.
  constexpr bool is_integer() const { return exact_; }
  constexpr long long integer() const { return number_.integer; }

  constexpr bool is_zero() const { return number_.is(0); }
  friend constexpr bool operator==(const Scalar& a, const Scalar& b) {
    return a.real() == b.real() && a.imag() == b.imag() && (!a.exact_ || !b.exact_ || a.integer() == b.integer());
  }

 private:
  Number number_;
  bool exact_ = false;
  bool is_complex_ = false;
};

/// What a wall has besides its Boundary.
struct Beyond {
  enum class Kind : unsigned char { plain, value, polynomial, expression };

  Kind kind = Kind::plain;
  Scalar value = 0;      ///< or the degree of a polynomial, or the node of an expression
  UInt64 recording = 0;  ///< the number of the one that has that node

  friend constexpr bool operator==(const Beyond&, const Beyond&) = default;
};

/// What `wall` and `extrapolate` return.
struct Wall {
  constexpr Wall(Boundary given, Beyond more = {}) : boundary(given), beyond(more) {}

  Boundary boundary;
  Beyond beyond;
};

}  // namespace detail::exposed

/// A side with a value of its own, which goes wherever a Boundary does. A sample beyond it is, for
/// - `constant`: the value;
/// - `odd_reflect` and `odd_mirror` (Dirichlet): twice the value minus its mirror image;
/// - `reflect` and `mirror` (Neumann): its mirror image plus the value, an outward slope, times their distance.
constexpr detail::Wall wall(Boundary boundary, const detail::Scalar& value) {
  return {boundary, {detail::Beyond::Kind::value, value}};
}

/// The side that continues the polynomial through the nearest `degree` + 1 samples, for a degree up to 8. It turns a
/// centred stencil into a one-sided one.
constexpr detail::Wall extrapolate(detail::AnyIndex degree) {
  return {Boundary::nearest, {detail::Beyond::Kind::polynomial, Index{degree}}};
}

/// The boundaries or walls of one axis.
struct Sides {
  constexpr Sides(Boundary both = Boundary::constant) : low(both), high(both) {}
  constexpr Sides(const detail::Wall& both) : Sides(both, both) {}
  constexpr Sides(const detail::Wall& low_side, const detail::Wall& high_side)
      : low(low_side.boundary), high(high_side.boundary), beyond{low_side.beyond, high_side.beyond} {}
  friend constexpr bool operator==(const Sides&, const Sides&) = default;

  Boundary low;
  Boundary high;
  detail::Beyond beyond[2];
};

/// The options of a call, written as `{.axes = {2}, .boundary = Boundary::wrap}`. Where a field has an entry for each
/// filter axis, a single entry serves all of them.
struct Options {
  /// Filter axis i runs along input axis `axes[i]`; a negative one counts from the end. It may be left out if the
  /// filter has an axis for each of the input's, a bank's axis aside.
  Indices axes = {};
  Extent extent = Extent::same;
  /// For each filter axis: a Boundary, a `wall`, `extrapolate`, or `Sides{low, high}` of those.
  detail::List<Sides> boundary = Boundary::constant;
  /// The value beyond a `constant` side. Like `alpha` and `beta`, it takes a real, a complex number or an integer.
  detail::Scalar fill = 0;
  /// For each filter axis: the tap that lies on the output's own sample. Left out, it is K / 2 of K taps.
  Indices anchor = {};
  /// For each filter axis: the distance between the samples of neighbouring outputs, and of neighbouring taps.
  Indices stride = 1;
  Indices dilation = 1;
  /// `{begin, end}` for each output axis. Only these outputs are written, with the values that they have without it.
  detail::List<detail::Range> window = {};
  /// output = fma(alpha, sum, beta * output). With beta 0 the output is not read.
  detail::Scalar alpha = 1;
  detail::Scalar beta = 0;
  /// Whether `correlate` conjugates complex weights. `convolve` never does.
  bool conjugate = true;
  Missing missing = Missing::propagate;
  Method method = Method::automatic;
  /// An engine that cannot serve the call is an error.
  Engine engine = Engine::automatic;
  Specialize specialize = Specialize::automatic;
  /// The most bytes of temporary memory. The work is tiled or done another way to fit; it is an error if nothing does.
  std::size_t workspace_limit = std::numeric_limits<std::size_t>::max();
  /// Runs the exact adjoint of the call with the same other options, from the shape of its output to that of its input.
  /// Boundaries fold back, fills and wall values drop out, and a window says which inputs count.
  bool adjoint = false;
  /// For each filter axis: before all else, its n samples become (n - 1) * upsample + 1, with zeros between them.
  Indices upsample = 1;
};

}  // namespace faltung
