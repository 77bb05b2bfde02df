// The operations of a sum, in the one order that gives the same bits on every engine.
#pragma once

#include <faltung/detail/model/convert.hpp>

namespace faltung::detail {

/// w * x + sum. With FMA it rounds once, as reproducible bits need; without, it suits a CPU that has no FMA.
template <bool with_fma = true, class W, class T>
FALTUNG_INLINE T multiply_add(const W& w, const T& x, const T& sum) {
  if constexpr (is_complex<W>) {
    return {multiply_add<with_fma>(-w.imag, x.imag, multiply_add<with_fma>(w.real, x.real, sum.real)),
            multiply_add<with_fma>(w.imag, x.real, multiply_add<with_fma>(w.real, x.imag, sum.imag))};
  } else if constexpr (is_complex<T>) {
    return {multiply_add<with_fma>(w, x.real, sum.real), multiply_add<with_fma>(w, x.imag, sum.imag)};
  } else if constexpr (is_integer<T>) {
    // The sums that count fit. Those of a tile's overhang may not, and must not be undefined.
    return static_cast<T>(static_cast<UInt64>(w) * static_cast<UInt64>(x) + static_cast<UInt64>(sum));
  } else if constexpr (is_long<T>) {
    return add_product(w, x, sum);
  } else if constexpr (!with_fma) {
    return w * x + sum;
  } else if constexpr (is_same<T, float>) {
    return FALTUNG_FMAF(w, x, sum);
  } else {
    return FALTUNG_FMA(w, x, sum);
  }
}

template <bool with_fma = true, class W, class T>
FALTUNG_INLINE T multiply(const W& w, const T& x) {
  if constexpr (is_complex<T> || is_exact<T>) {
    return multiply_add<with_fma>(w, x, T{});
  } else {
    return w * x;
  }
}

template <class T>
FALTUNG_INLINE T plus(const T& a, const T& b) {
  if constexpr (is_complex<T>) {
    return {a.real + b.real, a.imag + b.imag};
  } else {
    return a + b;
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
FALTUNG_INLINE T conjugated(const T& x) {
  if constexpr (is_complex<T>) {
    return {x.real, -x.imag};
  } else {
    return x;
  }
}

template <class T>
FALTUNG_INLINE bool is_zero(const T& x) {
  if constexpr (is_complex<T>) {
    return x.real == 0 && x.imag == 0;
  } else {
    return x == T{};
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

/// The magnitude of a real number, or that of the larger part of a complex one.
template <class T>
FALTUNG_INLINE RealOf<T> size_of_number(const T& x) {
  if constexpr (is_complex<T>) {
    return greater(magnitude(x.real), magnitude(x.imag));
  } else {
    return magnitude(x);
  }
}

/// a / b for b other than 0. The complex form scales first, so that tiny weights do not underflow.
template <bool with_fma = true, class T, class W>
FALTUNG_INLINE T divide(const T& a, const W& b) {
  if constexpr (is_complex<W>) {
    const auto scale = size_of_number(b);
    const T conjugate{b.real / scale, -b.imag / scale};
    const T product = multiply<with_fma>(conjugate, a);
    const auto norm = multiply<with_fma>(conjugate, b).real;
    return {product.real / norm, product.imag / norm};
  } else if constexpr (is_complex<T>) {
    return {a.real / b, a.imag / b};
  } else {
    return a / b;
  }
}

/// The arithmetic of a plain sum. A kernel is written once for any arithmetic: it turns each sample into a Term, adds
/// weighted Terms to a Term that starts as `Term{}`, and finishes that into a Sum. The result of one pass of a
/// separable filter is a Term of the next. If it `rounds`, the parts of a long chain are gathered in a Total.
template <class SumType, class WeightType = SumType, bool with_fma = true>
struct Plain {
  using Sum = SumType;
  using Weight = WeightType;
  using Term = Sum;
  using Total = CommonOf<Sum, double>;
  static constexpr bool renormalizes = false;
  static constexpr bool rounds = !is_exact<Sum>;

  FALTUNG_INLINE static Sum negated(const Sum& sample) { return negate(sample); }
  FALTUNG_INLINE static bool skips(const Weight& w) { return is_zero(w); }
  FALTUNG_INLINE static Term term(const Sum& sample) { return sample; }
  FALTUNG_INLINE static Term add(const Weight& w, const Term& x, const Term& sum) {
    return multiply_add<with_fma>(w, x, sum);
  }
  FALTUNG_INLINE static Total gathered(const Total& total, const Term& part) {
    return plus(total, convert<Total>(part));
  }
  FALTUNG_INLINE static Term rounded(const Total& total) { return convert<Term>(total); }
  FALTUNG_INLINE static Sum finish(const Term& sum, const Weight& /*total*/) { return sum; }
};

/// The arithmetic of Missing::renormalize: NaN samples are left out, and the sum is scaled up to the total weight.
template <class SumType, class WeightType = SumType, bool with_fma = true>
struct Renormalized : Plain<SumType, WeightType, with_fma> {
  using Sum = SumType;
  using Weight = WeightType;
  struct Term {
    Sum sum;
    Weight present;  ///< the weight of the samples that are present
    unsigned absent;
  };
  struct Total {
    CommonOf<Sum, double> sum;
    CommonOf<Weight, double> present;
    unsigned absent;
  };
  static constexpr bool renormalizes = true;

  FALTUNG_INLINE static Term term(const Sum& sample) {
    const bool absent = is_nan(sample);
    return {absent ? Sum{} : sample, convert<Weight>(absent ? 0.0F : 1.0F), absent ? 1U : 0U};
  }
  FALTUNG_INLINE static Term add(const Weight& w, const Term& x, const Term& sum) {
    return {multiply_add<with_fma>(w, x.sum, sum.sum), multiply_add<with_fma>(w, x.present, sum.present),
            x.absent | sum.absent};
  }
  FALTUNG_INLINE static Total gathered(const Total& total, const Term& part) {
    return {Plain<Sum>::gathered(total.sum, part.sum), Plain<Weight>::gathered(total.present, part.present),
            total.absent | part.absent};
  }
  FALTUNG_INLINE static Term rounded(const Total& total) {
    return {convert<Sum>(total.sum), convert<Weight>(total.present), total.absent};
  }

  /// If no sample is absent, the weight that is present has the bits of the total.
  FALTUNG_INLINE static Sum finish(const Term& sum, const Weight& total) {
    if (sum.absent == 0) return sum.sum;
    if (is_zero(sum.present)) return multiply<with_fma>(convert<Weight>(bit_cast<float>(0x7fc00000U)), sum.sum);
    constexpr auto tiny = static_cast<RealOf<Sum>>(has_double_precision<Sum> ? 0x1p-1000 : 0x1p-120);
    const bool ratio_overflows = size_of_number(sum.present) < tiny * size_of_number(total);
    if constexpr (!is_complex<Sum>) {  // vectors would work out both ways
      return (ratio_overflows ? sum.sum : total) / sum.present * (ratio_overflows ? total : sum.sum);
    } else {
      if (is_zero(plus(total, negate(sum.present)))) return sum.sum;
      return ratio_overflows ? multiply<with_fma>(total, divide<with_fma>(sum.sum, sum.present))
                             : multiply<with_fma>(divide<with_fma>(total, sum.present), sum.sum);
    }
  }
};

/// Turns a sum into an output: fma(alpha, sum, beta * old). An integer Sum is wide enough for alpha * sum.
template <class Sum, bool with_fma = true>
struct Scaling {
  Sum alpha;
  Sum beta;
  bool scales;       ///< alpha is not 1
  bool accumulates;  ///< beta is not 0, so the old output is read

  FALTUNG_INLINE static Scaling of(const Number& alpha, const Number& beta) {
    return {alpha.as<Sum>(), beta.as<Sum>(), !alpha.is(1), !beta.is(0)};
  }

  FALTUNG_INLINE Sum scaled(const Sum& sum) const { return scales ? multiply<with_fma>(alpha, sum) : sum; }

  /// The new value of an output when accumulating, computed in a type that holds the old one too.
  template <class Out>
  FALTUNG_INLINE Out accumulated(const Sum& sum, const Out& old) const {
    if constexpr (is_exact<Sum> && is_exact<Out>) {
      using Wide = LongInteger<lesser<int>(sizeof(Sum) / 8 + 1, Int1024::size)>;
      return convert<Out>(add_product(convert<Int128>(beta), convert<Wide>(old), convert<Wide>(multiply(alpha, sum))));
    } else {
      constexpr bool mixed = is_exact<Out> != is_exact<Sum>;
      using Wide = CommonOf<Sum, Conditional<mixed && sizeof(Out) >= 4 && !is_complex<Out>, double, Out>>;
      using Factor = WeightOf<Wide, Sum>;
      if constexpr (is_complex<Factor>) {
        // The parts of a chain are added so. A complex 1 would turn the other part of an infinity into NaN.
        if (!scales && beta.real == 1 && beta.imag == 0)
          return convert<Out>(plus(convert<Wide>(sum), convert<Wide>(old)));
      }
      return convert<Out>(multiply_add<with_fma>(convert<Factor>(alpha), convert<Wide>(sum),
                                                 multiply<with_fma>(convert<Factor>(beta), convert<Wide>(old))));
    }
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
