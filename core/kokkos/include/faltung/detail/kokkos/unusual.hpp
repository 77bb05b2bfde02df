// Arithmetic on the element types that the compiled engines do not know: any type with + and *.
#pragma once

#include <new>
#include <type_traits>

#include <faltung/detail/element_traits.hpp>
#include <faltung/detail/model/packing.hpp>
#include <faltung/runtime/error.hpp>

namespace faltung::detail::portable {

/// Throws the Error for an option that an element type is too poor for.
[[noreturn]] FALTUNG_API void refuse(const char* option, const char* need);

/// A user's value of a standard type as the engines' type with the same representation.
template <class T>
FALTUNG_INLINE Element<T> to_element(const T& value) {
  if constexpr (is_same<Element<T>, T> || std::is_integral_v<T>) {
    return static_cast<Element<T>>(value);
  } else {
    Element<T> element;
    __builtin_memcpy(static_cast<void*>(&element), static_cast<const void*>(&value), sizeof(T));
    return element;
  }
}

/// The reverse. Copying bits spares a GPU the constructor of std::complex, which only the host has.
template <class T>
FALTUNG_INLINE T from_element(const Element<T>& element) {
  if constexpr (is_same<Element<T>, T> || std::is_integral_v<T>) {
    return static_cast<T>(element);
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    return bit_cast<T>(element);
  } else if constexpr (ComplexNumber<T>) {
    return T(element.real, element.imag);
  } else {
    return T(static_cast<float>(element));
  }
}

/// An aggregate does not count: C++20 would set its first member alone.
template <class To, class From>
concept MadeFrom =
    is_same<To, From> ||(is_standard<To>&& is_standard<From>) ||
    (std::is_constructible_v<To, const From&> && !std::is_aggregate_v<To>) || std::is_convertible_v<const From&, To>;

/// Converts between the user's types. Integers round and saturate, as they do among the standard types.
template <class To, class From>
FALTUNG_INLINE To made_from(const From& value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (is_standard<To> && is_standard<From>) {
    return from_element<To>(convert<Element<To>>(to_element(value)));
  } else if constexpr (is_integer<Element<To>> && std::is_floating_point_v<From>) {
    return made_from<To>(static_cast<double>(value));
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
concept Negatable = requires(const T& x) {
  static_cast<T>(-x);
};

template <class T>
concept Comparable = requires(const T& x) {
  static_cast<bool>(x == x);
};

template <class A, class B>
concept Multiplies = requires(const A& a, const B& b) {
  static_cast<B>(a * b);
};

/// `number` as a T. Zero is `T{}`; any other number needs a constructor, or is an error that names `option`.
template <class T>
T number_as(const Number& number, const char* option) {
  if (number.is(0)) return T{};
  if constexpr (requires(const T& z) { T(z.real(), z.imag()); }) {
    return T(number.real, number.imag);
  } else if constexpr (MadeFrom<T, double>) {
    if (number.imag != 0) refuse(option, "is complex");
    const T value = made_from<T>(number.real);
    if constexpr (std::is_integral_v<T>) {
      if (static_cast<double>(value) != number.real) refuse(option, "can hold it");
    }
    return value;
  } else {
    refuse(option, "can be constructed from a number");
  }
}

/// The arithmetic of Plain in the types' own operators. What they lack is refused before a kernel could need it.
template <class SumType, class WeightType>
struct Unusual {
  using Sum = SumType;
  using Weight = WeightType;
  using Term = Sum;
  static constexpr bool renormalizes = false;
  static constexpr bool rounds = false;  ///< there is no wider type to gather the parts of a chain in

  FALTUNG_INLINE static Sum negated(const Sum& sample) {
    if constexpr (Negatable<Sum>) {
      return static_cast<Sum>(-sample);
    } else {
      return sample;
    }
  }
  FALTUNG_INLINE static bool skips([[maybe_unused]] const Weight& w) {
    if constexpr (Comparable<Weight>) {
      return static_cast<bool>(w == Weight{});
    } else {
      return false;
    }
  }
  FALTUNG_INLINE static Term term(const Sum& sample) { return sample; }
  FALTUNG_INLINE static Term add(const Weight& w, const Term& x, const Term& sum) {
    return static_cast<Term>(w * x + sum);
  }
  FALTUNG_INLINE static Sum finish(const Term& sum, const Weight& /*total*/) { return sum; }

  static void check(const Problem& problem) {
    if (problem.renormalize) refuse("Missing::renormalize", "is a real or complex float or double");
    if (problem.form == Form::sparse && !Comparable<Weight>) refuse("a sparse filter", "can be compared with ==");
    for (int a = 0; a < problem.rank; ++a) {
      const bool odd = problem.axes[a].has_odd_side();
      if (odd && !Negatable<Sum>) refuse("an odd boundary", "can be negated");
    }
  }
};

/// Alpha or beta for values of T: a T if there is such a number, and otherwise a double that multiplies a T.
template <class T>
class Factor {
 public:
  using Value = Conditional<MadeFrom<T, double> && Multiplies<T, T>, T, double>;

  Factor() = default;
  Factor(const Number& number, const char* option) : is_one_(number.is(1)) {
    if (is_one_) return;
    if (!Multiplies<Value, T>) refuse(option, "can be multiplied by a number");
    value_ = number_as<Value>(number, option);
  }

  FALTUNG_INLINE T times(const T& x) const {
    if constexpr (Multiplies<Value, T>) {
      if (!is_one_) return static_cast<T>(value_ * x);
    }
    return x;
  }

 private:
  Value value_{};
  bool is_one_ = true;
};

/// Scaling where the sums or the outputs are unusual. `Value` is the sum as the user's operators take it, and `Wide`
/// the type in which an old output is added.
template <class Sum, class Value, class Wide>
struct UnusualScaling {
  Factor<Value> alpha;
  Factor<Wide> beta;
  bool accumulates;

  static UnusualScaling of(const Number& alpha, const Number& beta) {
    if (beta.is(0)) return {{alpha, "alpha"}, {}, false};
    if (!adds) refuse("beta", "can be added to itself");
    return {{alpha, "alpha"}, {beta, "beta"}, true};
  }

  FALTUNG_INLINE Value scaled(const Sum& sum) const { return alpha.times(made_from<Value>(sum)); }

  template <class Out>
  FALTUNG_INLINE void store(Out& output, const Sum& sum) const {
    if constexpr (adds) {
      if (accumulates) {
        const auto total = static_cast<Wide>(made_from<Wide>(scaled(sum)) + beta.times(made_from<Wide>(output)));
        output = made_from<Out>(total);
        return;
      }
    }
    output = made_from<Out>(scaled(sum));
  }

  static constexpr bool adds = requires(const Wide& x) { static_cast<Wide>(x + x); };
};

/// How packed_weight reads and adds weights of an unusual type. A factor beside them may be of a standard one.
template <class WeightType>
struct UnusualWeights {
  using Weight = WeightType;

  FALTUNG_INLINE static Weight load(const Packing::Line& line, Index offset, [[maybe_unused]] bool conjugate) {
    if constexpr (MadeFrom<Weight, double>) {
      if (line.type != ElementType::other) return made_from<Weight>(load_as<double>(line.data, line.type, offset));
    }
    const Weight& weight = static_cast<const Weight*>(line.data)[offset];
    if constexpr (requires { requires is_same<decltype(conj(weight)), Weight>; }) {
      if (conjugate) return conj(weight);
    }
    return weight;
  }
  FALTUNG_INLINE static Weight add(const Weight& a, const Weight& b) {
    if constexpr (adds) {
      return static_cast<Weight>(a + b);
    } else {
      return b;
    }
  }

  static void check(const Packing& packing) {
    if (packing.form == Form::star && !adds) refuse("a star", "can be added to itself");
    for (int f = 0; f < packing.rank; ++f) {
      const ElementType type = packing.lines[f].type;
      if (type != ElementType::other && (holds_complex(type) || !MadeFrom<Weight, double>)) {
        refuse("a filter whose factors differ in type", "can be constructed from the other factors, which are real");
      }
    }
  }

  static constexpr bool adds = requires(const Weight& w) { static_cast<Weight>(w + w); };
};

template <class Weight>
struct PackKernel {
  static constexpr const char* label = "faltung::portable::pack";

  Packing packing;
  Weight* packed;

  FALTUNG_INLINE void operator()(Index n) const {
    new (packed + n) Weight(packed_weight<UnusualWeights<Weight>>(packing, n));
  }
};

}  // namespace faltung::detail::portable
