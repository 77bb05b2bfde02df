// Arithmetic on whole arrays and their filters, which `evaluate` runs.
#pragma once

#include <initializer_list>
#include <memory>

#include <faltung/detail/checks.hpp>
#include <faltung/detail/model/reduction.hpp>
#include <faltung/detail/model/word.hpp>

namespace faltung {

class Expr;

namespace detail::step {

class Recording;

template <class T>
concept NumberLike = std::is_arithmetic_v<T> || ComplexNumber<T>;

/// A node of a Recording, or else a number that has met none yet.
struct Handle {
  std::shared_ptr<Recording> recording;
  int node = 0;
  ElementType type = ElementType::int64;
  bool is_plain = true;  ///< the number takes the type of the array that it meets
  Word value = {};
};

FALTUNG_API Handle handle_of(const Scalar& number);
FALTUNG_API Expr operate(Op op, std::initializer_list<Expr> operands);
FALTUNG_API Expr cast(const Expr& x, ElementType type);
FALTUNG_API Wall wall_of(Boundary boundary, const Expr& value);
FALTUNG_API Expr filter(Operation operation, const Expr& x, const FilterView& filter, const Options& options);

template <class... Parts>
constexpr bool are_arrays(Tag<std::tuple<Parts...>> /*parts*/) {
  return ((!is_source<Parts> && is_compiled<ValueOf<Parts>>()) && ...);
}

template <class Filter>
FilterView weights_of(const Filter& filter) {
  if constexpr (check_filter<Filter>()) {
    static_assert(are_arrays(Tag<typename FilterOperand<Filter>::PartTypes>{}),
                  "faltung: the weights of a filter in an expression must be arrays of a standard type");
    return outline_of(filter);
  } else {
    return {};
  }
}

}  // namespace detail::step

/// An array, or a number, inside the function that `evaluate` calls. Its operations compute nothing: they record a
/// graph, and throw an Error if their operands do not suit them. It may not be used once that function has returned.
///
/// Extents broadcast and types promote as in NumPy 2. But half is computed in float, and integers in 64 bits, exactly
/// and then saturated. A comparison gives 0 or 1 in uint8.
class FALTUNG_API Expr {
  using Op = detail::Op;

 public:
  /// The number 0.
  Expr() = default;

  /// A number, which takes the type of the array that it meets.
  template <detail::step::NumberLike T>
  Expr(const T& number) : state_(detail::step::handle_of(number)) {}

  Indices extents() const;
  int rank() const { return static_cast<int>(extents().size()); }

  /// A profile, which has rank 1, laid along `axis` of an array of `rank` whose other extents are 1.
  Expr along(Index axis, Index rank) const;

  friend Expr operator+(const Expr& a, const Expr& b) { return of(Op::add, {a, b}); }
  friend Expr operator-(const Expr& a, const Expr& b) { return of(Op::subtract, {a, b}); }
  friend Expr operator*(const Expr& a, const Expr& b) { return of(Op::multiply, {a, b}); }
  /// Integers give a double.
  friend Expr operator/(const Expr& a, const Expr& b) { return of(Op::divide, {a, b}); }
  /// It has the sign of b, as in Python. With integers, a % 0 is 0.
  friend Expr operator%(const Expr& a, const Expr& b) { return of(Op::remainder, {a, b}); }
  friend Expr operator+(const Expr& a) { return a; }
  friend Expr operator-(const Expr& a) { return of(Op::negate, {a}); }

  Expr& operator+=(const Expr& b) { return *this = *this + b; }
  Expr& operator-=(const Expr& b) { return *this = *this - b; }
  Expr& operator*=(const Expr& b) { return *this = *this * b; }
  Expr& operator/=(const Expr& b) { return *this = *this / b; }
  Expr& operator%=(const Expr& b) { return *this = *this % b; }

  friend Expr operator<(const Expr& a, const Expr& b) { return of(Op::less, {a, b}); }
  friend Expr operator<=(const Expr& a, const Expr& b) { return of(Op::less_equal, {a, b}); }
  friend Expr operator>(const Expr& a, const Expr& b) { return of(Op::greater, {a, b}); }
  friend Expr operator>=(const Expr& a, const Expr& b) { return of(Op::greater_equal, {a, b}); }
  friend Expr operator==(const Expr& a, const Expr& b) { return of(Op::equal, {a, b}); }
  friend Expr operator!=(const Expr& a, const Expr& b) { return of(Op::not_equal, {a, b}); }
  friend Expr operator&&(const Expr& a, const Expr& b) { return of(Op::logical_and, {a, b}); }
  friend Expr operator||(const Expr& a, const Expr& b) { return of(Op::logical_or, {a, b}); }
  friend Expr operator!(const Expr& a) { return of(Op::logical_not, {a}); }

  /// `a` where the condition is not 0, and `b` elsewhere.
  friend Expr where(const Expr& condition, const Expr& a, const Expr& b) { return of(Op::where, {condition, a, b}); }
  /// a * b + c, rounded once.
  friend Expr fma(const Expr& a, const Expr& b, const Expr& c) { return of(Op::fma, {a, b, c}); }
  /// These are NaN if either is.
  friend Expr min(const Expr& a, const Expr& b) { return of(Op::min, {a, b}); }
  friend Expr max(const Expr& a, const Expr& b) { return of(Op::max, {a, b}); }
  friend Expr abs(const Expr& x) { return of(Op::abs, {x}); }
  friend Expr sqrt(const Expr& x) { return of(Op::sqrt, {x}); }
  friend Expr floor(const Expr& x) { return of(Op::floor, {x}); }
  friend Expr isnan(const Expr& x) { return of(Op::isnan, {x}); }
  friend Expr conj(const Expr& x) { return of(Op::conj, {x}); }
  friend Expr real(const Expr& x) { return of(Op::real, {x}); }
  friend Expr imag(const Expr& x) { return of(Op::imag, {x}); }

  /// These may differ between devices by a few ulp.
  friend Expr exp(const Expr& x) { return of(Op::exp, {x}); }
  friend Expr log(const Expr& x) { return of(Op::log, {x}); }
  friend Expr sin(const Expr& x) { return of(Op::sin, {x}); }
  friend Expr cos(const Expr& x) { return of(Op::cos, {x}); }
  friend Expr tanh(const Expr& x) { return of(Op::tanh, {x}); }
  friend Expr pow(const Expr& x, const Expr& exponent) { return of(Op::pow, {x, exponent}); }
  friend Expr atan2(const Expr& y, const Expr& x) { return of(Op::atan2, {y, x}); }

  /// It converts as a store does: integers round to the nearest and saturate.
  template <class T>
  friend Expr cast(const Expr& x) {
    static_assert(detail::is_standard<T> || detail::is_same<T, bool>, "faltung: cast needs a standard element type");
    return detail::is_same<T, bool> ? x != 0 : detail::step::cast(x, detail::element_type<detail::Element<T>>());
  }

  /// The index of each element of `x` along an axis, in int64. Only the extents of `x` count.
  friend Expr position(const Expr& x, Index axis) { return x.indices(axis); }

 private:
  friend struct detail::Insider;

  explicit Expr(detail::step::Handle state) : state_(std::move(state)) {}
  static Expr of(Op op, std::initializer_list<Expr> operands) { return detail::step::operate(op, operands); }
  Expr indices(Index axis) const;

  detail::step::Handle state_;
};

/// A wall of a filter in an expression, whose value is a number or has extent 1 along the wall's axis.
template <std::same_as<Expr> Value>
detail::Wall wall(Boundary boundary, const Value& value) {
  return detail::step::wall_of(boundary, value);
}

/// The filters of expressions take all options but `window` and `beta`, and apply their boundaries to `x`, be that an
/// input or a result of other operations. Weights on the host are read at once.
template <class Filter>
[[nodiscard]] Expr correlate(const Expr& x, const Filter& filter, const Options& options = {}) {
  return detail::step::filter(detail::Operation::correlate, x, detail::step::weights_of(filter), options);
}

template <class Filter>
[[nodiscard]] Expr convolve(const Expr& x, const Filter& filter, const Options& options = {}) {
  return detail::step::filter(detail::Operation::convolve, x, detail::step::weights_of(filter), options);
}

/// result[i] = x[i + offset], with an offset for each of the `axes` of the options, or else of `x`. It is the
/// correlation with one tap of weight 1, so it takes that one's options but `anchor` and `dilation`.
[[nodiscard]] FALTUNG_API Expr shift(const Expr& x, const Indices& offsets, const Options& options = {});

/// All of `x` as one number, as `reduce` gives it for an array. It can only be a result, whose output has one element.
[[nodiscard]] FALTUNG_API Expr reduce(const Expr& x, Reduction operation);

}  // namespace faltung
