// The pointwise operations of expressions, written once for every engine. All but the transcendental ones have the same
// bits everywhere.
#pragma once

#include <faltung/detail/model/arithmetic.hpp>

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define FALTUNG_MATH(name, ...) (is_same<T, float> ? T(::name##f(__VA_ARGS__)) : T(::name(__VA_ARGS__)))
#else
#define FALTUNG_MATH(name, ...) \
  (is_same<T, float> ? T(__builtin_##name##f(__VA_ARGS__)) : T(__builtin_##name(__VA_ARGS__)))
#endif

namespace faltung::detail {

enum class Op : unsigned char {
  // These have Operations. Their operands are of one type, but for the Mask of `where`.
  negate,
  abs,
  sqrt,
  floor,
  conj,
  imag,
  exp,
  log,
  sin,
  cos,
  tanh,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  min,
  max,
  pow,
  atan2,
  less,
  less_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  fma,
  where,
  // A recording spells these by the others.
  real,
  isnan,
  logical_not,
  greater,
  greater_equal,
  // The other nodes of a graph.
  convert,
  load,
  number,
  position,
  filter,
  view,
  reduce,
};

/// The result of a comparison. Any value but 0 is true.
using Mask = unsigned char;

FALTUNG_INLINE constexpr int arity_of(Op op) { return op < Op::add ? 1 : op < Op::fma ? 2 : 3; }
FALTUNG_INLINE constexpr bool gives_mask(Op op) { return op >= Op::less && op <= Op::logical_or; }

FALTUNG_INLINE constexpr bool is_transcendental(Op op) {
  return (op >= Op::exp && op <= Op::tanh) || op == Op::pow || op == Op::atan2;
}

/// Whether there is an Operation on operands of this type.
FALTUNG_INLINE constexpr bool is_defined(Op op, ElementType type) {
  const bool is_logical = op == Op::logical_and || op == Op::logical_or;
  if (is_logical || type == ElementType::uint8) return is_logical && type == ElementType::uint8;
  const bool orders = op == Op::min || op == Op::max || op == Op::less || op == Op::less_equal;
  if (holds_complex(type)) return !orders && op != Op::floor && op != Op::remainder && op != Op::atan2;
  if (op == Op::conj || op == Op::imag) return false;
  return !holds_integers(type) || !(is_transcendental(op) || op == Op::sqrt || op == Op::divide || op == Op::floor);
}

namespace pointwise {

/// a * b + c, exactly, and then saturated.
template <class T>
FALTUNG_OUTLINE T exactly(T a, T b, T c) {
  using Wide = LongInteger<3>;
  return convert<T>(add_product(convert<Int128>(a), convert<Wide>(b), convert<Wide>(c)));
}

template <Op op, class T>
FALTUNG_INLINE T of_integers(T a, T b, T c) {
  constexpr bool is_signed = is_same<T, Int64>;
  const auto wrapped = static_cast<T>(op == Op::add ? UInt64(a) + UInt64(b) : UInt64(a) - UInt64(b));
  if constexpr (op == Op::add) {
    return (b > 0 ? wrapped > a : wrapped <= a) ? wrapped : b > 0 ? highest_integer<T> : lowest_integer<T>;
  } else if constexpr (op == Op::subtract) {
    return (b > 0 ? wrapped < a : wrapped >= a) ? wrapped : b > 0 ? lowest_integer<T> : highest_integer<T>;
  } else if constexpr (op == Op::negate) {
    return of_integers<Op::subtract>(T{}, a, c);
  } else if constexpr (op == Op::abs) {
    return a > 0 ? a : of_integers<Op::negate>(a, b, c);
  } else if constexpr (op == Op::remainder) {
    if (b == 0 || (is_signed && b == T(-1))) return 0;
    const T rest = (UInt64(a) | UInt64(b)) >> 32 == 0 ? T(unsigned(a) % unsigned(b)) : a % b;
    return rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;
  } else {
    constexpr UInt64 bias = is_signed ? 1U << 30 : 0;
    if (op == Op::multiply) c = 0;
    return ((UInt64(a) + bias) | (UInt64(b) + bias) | (UInt64(c) + bias)) >> 31 == 0 ? a * b + c : exactly(a, b, c);
  }
}

/// No compiler joins this with an addition, whatever its options.
template <class T>
FALTUNG_INLINE T product(T a, T b) {
#if defined(__CUDA_ARCH__)
  if constexpr (is_same<T, float>) {
    return __fmul_rn(a, b);
  } else {
    return __dmul_rn(a, b);
  }
#else
  return a * b;
#endif
}

template <Op op, class T>
FALTUNG_INLINE T of_reals(T a, [[maybe_unused]] T b = 0, [[maybe_unused]] T c = 0) {
  if constexpr (op == Op::remainder) {
    const T rest = FALTUNG_MATH(fmod, a, b);
    return rest == 0 ? FALTUNG_MATH(copysign, T(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
  }
  if constexpr (op == Op::negate) return -a;
  if constexpr (op == Op::abs) return FALTUNG_MATH(fabs, a);
  if constexpr (op == Op::sqrt) return FALTUNG_MATH(sqrt, a);
  if constexpr (op == Op::floor) return FALTUNG_MATH(floor, a);
  if constexpr (op == Op::exp) return FALTUNG_MATH(exp, a);
  if constexpr (op == Op::log) return FALTUNG_MATH(log, a);
  if constexpr (op == Op::sin) return FALTUNG_MATH(sin, a);
  if constexpr (op == Op::cos) return FALTUNG_MATH(cos, a);
  if constexpr (op == Op::tanh) return FALTUNG_MATH(tanh, a);
  if constexpr (op == Op::add) return a + b;
  if constexpr (op == Op::subtract) return a - b;
  if constexpr (op == Op::multiply) return a * b;
  if constexpr (op == Op::divide) return a / b;
  if constexpr (op == Op::pow) return FALTUNG_MATH(pow, a, b);
  if constexpr (op == Op::atan2) return FALTUNG_MATH(atan2, a, b);
  if constexpr (op == Op::fma) return multiply_add(a, b, c);
}

/// The larger part scales the other, so that nothing overflows on the way.
template <class T>
FALTUNG_INLINE T modulus(const Complex<T>& z) {
  const T x = of_reals<Op::abs>(z.real);
  const T y = of_reals<Op::abs>(z.imag);
  const T large = x > y ? x : y;
  const auto is_infinite = [](T part) { return part > 0 && part / 2 == part; };
  if (is_infinite(x) || is_infinite(y)) return is_infinite(x) ? x : y;
  if (!(large > 0)) return x + y;
  const T ratio = (x > y ? y : x) / large;
  return large * of_reals<Op::sqrt>(multiply_add(ratio, ratio, T(1)));
}

template <class T>
FALTUNG_INLINE Complex<T> times(const Complex<T>& a, const Complex<T>& b) {
  return {product(a.real, b.real) - product(a.imag, b.imag), product(a.real, b.imag) + product(a.imag, b.real)};
}

/// By Smith's method, which divides by the larger part of b first.
template <class T>
FALTUNG_INLINE Complex<T> quotient(Complex<T> a, Complex<T> b) {
  if (is_zero(b)) return {a.real / (b.real * b.real), a.imag / (b.real * b.real)};
  if (magnitude(b.real) < magnitude(b.imag)) {
    a = {a.imag, -a.real};
    b = {b.imag, -b.real};
  }
  const T ratio = b.imag / b.real;
  const T norm = b.real + product(b.imag, ratio);
  return {(a.real + product(a.imag, ratio)) / norm, (a.imag - product(a.real, ratio)) / norm};
}

template <class T>
FALTUNG_INLINE Complex<T> root(const Complex<T>& z) {
  if (is_zero(z)) return {0, z.imag};
  const T large = of_reals<Op::sqrt>(product(magnitude(z.real), T(0.5)) + product(modulus(z), T(0.5)));
  const T small = z.imag / (2 * large);
  if (z.real >= 0) return {large, small};
  return {of_reals<Op::abs>(small), FALTUNG_MATH(copysign, large, z.imag)};
}

/// Floats take these in double too, which keeps their formulas from losing digits.
FALTUNG_OUTLINE Complex<double> transcendental(Op op, Complex<double> a, Complex<double> b) {
  using T = double;
  if (op == Op::pow && (is_zero(a) || is_zero(b))) return {is_zero(b) ? 1.0 : b.real > 0 ? 0 : 1 / a.real, 0};
  if (op == Op::log || op == Op::pow) a = {of_reals<Op::log>(modulus(a)), of_reals<Op::atan2>(a.imag, a.real)};
  if (op == Op::log) return a;
  if (op == Op::pow) a = times(a, b);
  if (op == Op::sin || op == Op::cos) a = {-a.imag, a.real};
  const T cosine = of_reals<Op::cos>(a.imag);
  const T sine = of_reals<Op::sin>(a.imag);
  if (op == Op::exp || op == Op::pow) {
    const T size = of_reals<Op::exp>(a.real);
    return {size * cosine, a.imag == 0 ? a.imag : size * sine};
  }
  const T odd = FALTUNG_MATH(sinh, a.real);
  const T even = FALTUNG_MATH(cosh, a.real);
  if (op == Op::sin) return {even * sine, -odd * cosine};
  if (op == Op::cos) return {even * cosine, odd * sine};
  if (magnitude(a.real) > 300) return {a.real > 0 ? 1.0 : -1.0, 0};
  const T norm = odd * odd + cosine * cosine;
  return {odd * even / norm, sine * cosine / norm};
}

template <Op op, class T>
FALTUNG_INLINE auto of_complex(const T& a, [[maybe_unused]] const T& b, [[maybe_unused]] const T& c) {
  using Wide = Complex<double>;
  if constexpr (is_transcendental(op)) return convert<T>(transcendental(op, convert<Wide>(a), convert<Wide>(b)));
  if constexpr (op == Op::negate) return negate(a);
  if constexpr (op == Op::abs) return modulus(a);
  if constexpr (op == Op::sqrt) return root(a);
  if constexpr (op == Op::conj) return T{a.real, -a.imag};
  if constexpr (op == Op::imag) return a.imag;
  if constexpr (op == Op::add) return plus(a, b);
  if constexpr (op == Op::subtract) return T{a.real - b.real, a.imag - b.imag};
  if constexpr (op == Op::multiply) return times(a, b);
  if constexpr (op == Op::divide) return quotient(a, b);
  if constexpr (op == Op::fma) return multiply_add(a, b, c);
}

template <class T>
FALTUNG_INLINE bool are_equal(const T& a, const T& b) {
  if constexpr (is_complex<T>) {
    return a.real == b.real && a.imag == b.imag;
  } else {
    return a == b;
  }
}

}  // namespace pointwise

/// `op` on operands of type T: a Mask, an integer of 64 bits, or a real or complex float or double.
template <Op op, class T>
struct Pointwise {
  static constexpr int arity = arity_of(op);
  using First = Conditional<op == Op::where, Mask, T>;
  using Other = T;
  using Result = Conditional<gives_mask(op), Mask, Conditional<op == Op::abs || op == Op::imag, RealOf<T>, T>>;

  FALTUNG_INLINE static Result of(const First& a, [[maybe_unused]] const T& b = {}, [[maybe_unused]] const T& c = {}) {
    using namespace pointwise;
    if constexpr (op == Op::where) {
      return a != 0 ? b : c;
    } else if constexpr (op == Op::equal || op == Op::not_equal) {
      return are_equal(a, b) == (op == Op::equal);
    } else if constexpr (op == Op::less || op == Op::less_equal) {
      return op == Op::less ? a < b : a <= b;
    } else if constexpr (op == Op::logical_and || op == Op::logical_or) {
      return op == Op::logical_and ? a != 0 && b != 0 : a != 0 || b != 0;
    } else if constexpr (op == Op::min || op == Op::max) {
      return (op == Op::min ? b < a : b > a) || is_nan(b) ? b : a;
    } else if constexpr (is_integer<T>) {
      return of_integers<op>(a, b, c);
    } else if constexpr (is_complex<T>) {
      return of_complex<op>(a, b, c);
    } else {
      return of_reals<op>(a, b, c);
    }
  }
};

/// Calls `function(Pointwise<op, T>{})`, if that is defined.
#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
#pragma nv_exec_check_disable
#endif
template <class T, int candidate = 0, class Function>
FALTUNG_INLINE void with_pointwise(Op op, const Function& function) {
  constexpr auto own = static_cast<Op>(candidate);
  if constexpr (is_defined(own, element_type<T>())) {
    if (op == own) return function(Pointwise<own, T>{});
  }
  if constexpr (own < Op::where) with_pointwise<T, candidate + 1>(op, function);
}

#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
#pragma nv_exec_check_disable
#endif
template <class Function>
FALTUNG_INLINE void with_pointwise(Op op, ElementType type, const Function& function) {
  switch (type) {
    case ElementType::uint8: return with_pointwise<Mask>(op, function);
    case ElementType::int64: return with_pointwise<Int64>(op, function);
    case ElementType::uint64: return with_pointwise<UInt64>(op, function);
    case ElementType::float32: return with_pointwise<float>(op, function);
    case ElementType::float64: return with_pointwise<double>(op, function);
    case ElementType::complex64: return with_pointwise<Complex<float>>(op, function);
    default: return with_pointwise<Complex<double>>(op, function);
  }
}

}  // namespace faltung::detail

#undef FALTUNG_MATH
