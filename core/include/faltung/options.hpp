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

/// Whether GPU kernels are compiled at run time for the filter's exact shape. With `automatic`, a plan does so when it
/// is made, and one-shot calls once it would have paid. The bits are the same either way.
enum class Specialize { automatic, always, never };

/// The boundaries of one axis.
struct Sides {
  constexpr Sides(Boundary both = Boundary::constant) : low(both), high(both) {}
  constexpr Sides(Boundary low_side, Boundary high_side) : low(low_side), high(high_side) {}
  friend constexpr bool operator==(Sides, Sides) = default;

  Boundary low;
  Boundary high;
};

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

 private:
  Number number_;
  bool exact_ = false;
  bool is_complex_ = false;
};

}  // namespace detail::exposed

/// The options of a call, written as `{.axes = {2}, .boundary = Boundary::wrap}`. Where a field has an entry for each
/// filter axis, a single entry serves all of them.
struct Options {
  /// Filter axis i runs along input axis `axes[i]`; a negative one counts from the end. It may be left out if the
  /// filter has an axis for each of the input's, a bank's axis aside.
  Indices axes = {};
  Extent extent = Extent::same;
  /// For each filter axis: a Boundary, or `Sides{low, high}`.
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
};

}  // namespace faltung
