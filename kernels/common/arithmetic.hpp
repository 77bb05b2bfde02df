// The operations of a sum, in the one order that gives the same bits on every engine.
#pragma once

#include <faltung/kernels/common/convert.hpp>

namespace faltung::detail {

/// w * x + sum. With `fused` it rounds once, as reproducible bits need; without, it suits a CPU that has no FMA.
template <bool fused = true, class W, class T>
FALTUNG_INLINE T multiply_add(const W& w, const T& x, const T& sum) {
  if constexpr (is_complex<W>) {
    return {multiply_add<fused>(-w.imag, x.imag, multiply_add<fused>(w.real, x.real, sum.real)),
            multiply_add<fused>(w.imag, x.real, multiply_add<fused>(w.real, x.imag, sum.imag))};
  } else if constexpr (is_complex<T>) {
    return {multiply_add<fused>(w, x.real, sum.real), multiply_add<fused>(w, x.imag, sum.imag)};
  } else if constexpr (is_integer<T>) {
    return static_cast<T>(static_cast<UInt64>(w) * static_cast<UInt64>(x) + static_cast<UInt64>(sum));  // wraps
  } else if constexpr (!fused) {
    return w * x + sum;
  } else if constexpr (is_same<T, float>) {
    return FALTUNG_FMAF(w, x, sum);
  } else {
    return FALTUNG_FMA(w, x, sum);
  }
}

template <bool fused = true, class W, class T>
FALTUNG_INLINE T multiply(const W& w, const T& x) {
  if constexpr (is_complex<T> || is_integer<T>) {
    return multiply_add<fused>(w, x, T{});
  } else {
    return w * x;
  }
}

template <class T>
FALTUNG_INLINE T negate(const T& x) {
  if constexpr (is_complex<T>) {
    return {-x.real, -x.imag};
  } else if constexpr (is_integer<T>) {
    return static_cast<T>(UInt64{0} - static_cast<UInt64>(x));
  } else {
    return static_cast<T>(-x);
  }
}

template <class T>
FALTUNG_INLINE bool is_zero(const T& x) {
  if constexpr (is_complex<T>) {
    return x.real == 0 && x.imag == 0;
  } else {
    return x == 0;
  }
}

template <class T>
FALTUNG_INLINE bool is_nan(const T& x) {
  if constexpr (is_complex<T>) {
    return x.real != x.real || x.imag != x.imag;
  } else {
    return x != x;
  }
}

/// a / b for b other than 0. The complex form scales first, so that tiny weights do not underflow.
template <bool fused = true, class T>
FALTUNG_INLINE T divide(const T& a, const T& b) {
  if constexpr (is_complex<T>) {
    const auto scale = greater(magnitude(b.real), magnitude(b.imag));
    const T conjugate{b.real / scale, -b.imag / scale};
    const T product = multiply<fused>(conjugate, a);
    const auto norm = multiply<fused>(conjugate, b).real;
    return {product.real / norm, product.imag / norm};
  } else {
    return a / b;
  }
}

/// The arithmetic of a plain sum. A kernel is written once for any arithmetic: it turns each sample into a Term, adds
/// weighted Terms to a Term that starts as `Term{}`, and finishes that into a Sum. The result of one pass of a
/// separable filter is a Term of the next.
template <class SumType, class WeightType = SumType, bool fused = true>
struct Plain {
  using Sum = SumType;
  using Weight = WeightType;
  using Term = Sum;
  static constexpr bool renormalizes = false;

  FALTUNG_INLINE static Sum negated(const Sum& sample) { return negate(sample); }
  FALTUNG_INLINE static bool skips(const Weight& w) { return is_zero(w); }
  FALTUNG_INLINE static Term term(const Sum& sample) { return sample; }
  FALTUNG_INLINE static Term add(const Weight& w, const Term& x, const Term& sum) {
    return multiply_add<fused>(w, x, sum);
  }
  FALTUNG_INLINE static Sum finish(const Term& sum, const Weight& /*total*/) { return sum; }
};

/// The arithmetic of Missing::renormalize: NaN samples are left out, and the sum is scaled up to the total weight.
template <class SumType, class WeightType = SumType, bool fused = true>
struct Renormalized : Plain<SumType, WeightType, fused> {
  using Sum = SumType;
  using Weight = WeightType;
  struct Term {
    Sum sum;
    Weight present;  ///< the weight of the samples that are present
    unsigned absent;
  };
  static constexpr bool renormalizes = true;

  FALTUNG_INLINE static Term term(const Sum& sample) {
    const bool absent = is_nan(sample);
    return {absent ? Sum{} : sample, convert<Weight>(absent ? 0.0F : 1.0F), absent ? 1U : 0U};
  }
  FALTUNG_INLINE static Term add(const Weight& w, const Term& x, const Term& sum) {
    return {multiply_add<fused>(w, x.sum, sum.sum), multiply_add<fused>(w, x.present, sum.present),
            x.absent | sum.absent};
  }
  FALTUNG_INLINE static Sum finish(const Term& sum, const Weight& total) {
    if (sum.absent == 0) return sum.sum;
    if (is_zero(sum.present)) return multiply<fused>(convert<Weight>(bit_cast<float>(0x7fc00000U)), sum.sum);
    return multiply<fused>(divide<fused>(total, sum.present), sum.sum);
  }
};

/// Turns a sum into an output: fma(alpha, sum, beta * old).
template <class Sum, bool fused = true>
struct Scaling {
  Sum alpha;
  Sum beta;
  bool scales;       ///< alpha is not 1
  bool accumulates;  ///< beta is not 0, so the old output is read

  FALTUNG_INLINE static Scaling of(const Number& alpha, const Number& beta) {
    return {alpha.as<Sum>(), beta.as<Sum>(), !alpha.is(1), !beta.is(0)};
  }

  FALTUNG_INLINE Sum scaled(const Sum& sum) const { return scales ? multiply<fused>(alpha, sum) : sum; }

  /// The new value of an output when accumulating, computed in a type that holds the old one too.
  template <class Out>
  FALTUNG_INLINE Out accumulated(const Sum& sum, const Out& old) const {
    constexpr bool mixed = is_integer<Out> != is_integer<Sum>;
    using Wide = SumOf<Sum, Conditional<mixed && sizeof(Out) >= 4 && !is_complex<Out>, double, Out>>;
    using Factor = WeightOf<Wide, Sum>;
    return convert<Out>(multiply_add<fused>(convert<Factor>(alpha), convert<Wide>(sum),
                                            multiply<fused>(convert<Factor>(beta), convert<Wide>(old))));
  }

  template <class Out>
  FALTUNG_INLINE void store(Out& output, const Sum& sum) const {
    output = accumulates ? accumulated(sum, output) : convert<Out>(scaled(sum));
  }

  /// Stores into element `offset` of an array whose type is known at run time.
  FALTUNG_INLINE void store_as(void* data, ElementType type, Index offset, const Sum& sum) const {
    if (type == element_type<Sum>()) return store(static_cast<Sum*>(data)[offset], sum);
    store_converted(*this, data, type, offset, sum);
  }

  /// Out of line, since it holds the code for every type.
  FALTUNG_OUTLINE static void store_converted(Scaling scaling, void* data, ElementType type, Index offset, Sum sum) {
    with_type(type, [&](auto tag) {
      using Out = typename decltype(tag)::Type;
      if constexpr (is_complex<Out> || !is_complex<Sum>) scaling.store(static_cast<Out*>(data)[offset], sum);
    });
  }
};

}  // namespace faltung::detail
