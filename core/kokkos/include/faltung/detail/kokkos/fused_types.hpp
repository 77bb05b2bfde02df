// The types in which a fused call sums.
#pragma once

#include <complex>
#include <cstdint>

#include <faltung/detail/kokkos/functor_operands.hpp>

namespace faltung::detail::portable {

template <class T>
inline constexpr bool is_std_complex = is_same<T, std::complex<float>> || is_same<T, std::complex<double>>;

/// The first of Held that is complex, or void.
template <class... Held>
struct FirstComplex : Tag<void> {};
template <class First, class... Rest>
struct FirstComplex<First, Rest...> : Conditional<ComplexNumber<First>, Tag<First>, FirstComplex<Rest...>> {};

/// The engines' type T as a user would name it, where the arrays of the call hold Held.
template <class T, class... Held>
constexpr auto user_type() {
  if constexpr (!is_complex<T>) {
    return Tag<Conditional<is_same<T, Int64>, std::int64_t, Conditional<is_same<T, UInt64>, std::uint64_t, T>>>{};
  } else if constexpr (is_std_complex<typename FirstComplex<Held...>::Type>) {
    return Tag<std::complex<RealOf<T>>>{};
  } else {
    return Tag<Kokkos::complex<RealOf<T>>>{};
  }
}
template <class T, class... Held>
using UserType = typename decltype(user_type<T, Held...>())::Type;

/// The sums of samples of type Sample under weights that were given as Given, for an output of Out. `Value` is a sum
/// as functors get it. `serves` tells whether a Problem was made for these types.
template <class Sample, class Given, class Out>
struct SumTypes {
  static constexpr bool valid = false;
};

template <class Sample, class Given, class Out>
requires(is_standard<Sample>&& is_standard<Given>) struct SumTypes<Sample, Given, Out> {
  static constexpr bool valid = true;
  static constexpr bool standard = true;
  using Sum = SumOf<Element<Sample>, Element<Given>>;
  using Weight = WeightOf<Sum, Element<Given>>;
  using Value = UserType<ResultOf<Element<Sample>, Element<Given>>, Out, Sample, Given>;
  static constexpr bool is_wider = false;

  static bool serves(const Problem& problem) {
    return problem.sum_type == element_type<Sum>() && problem.weight_type == element_type<Weight>() && !problem.widened;
  }
};

/// The same call, where it needs sums that are wider than its operands ask for.
template <class Types, class Wide>
struct WiderSums : Types {
  using Sum = Wide;
  using Weight = WeightOf<Wide, typename Types::Weight>;
  static constexpr bool is_wider = true;

  static bool serves(const Problem& problem) {
    return problem.sum_type == element_type<Sum>() && problem.weight_type == element_type<Weight>() &&
           problem.widened == !is_long<Sum>;
  }
};

/// The type of the packed weights where the sums are unusual. A complex one has the layout of the engines' own, but
/// perhaps a stricter alignment, which packed weights have.
template <class Sample, class Given>
using UnusualWeight =
    Conditional<is_standard<Given>, UserType<CommonOf<Element<Given>, Element<Given>>, Given, Sample>, Given>;

template <class Weight, class Sample>
using Product = std::remove_cvref_t<decltype(std::declval<const Weight&>() * std::declval<const Sample&>())>;

/// A product that is an expression template is kept in the type that it came from.
template <class Weight, class Sample>
constexpr auto unusual_sum() {
  using Exact = Product<Weight, Sample>;
  if constexpr (std::is_default_constructible_v<Exact>) {
    return Tag<Exact>{};
  } else {
    return Tag<Conditional<is_standard<Sample>, Weight, Sample>>{};
  }
}

template <class Sample, class Given, class Out>
requires(!(is_standard<Sample> && is_standard<Given>)&&requires {
  typename Product<UnusualWeight<Sample, Given>, Sample>;
}) struct SumTypes<Sample, Given, Out> {
  static constexpr bool standard = false;
  static constexpr bool is_wider = false;
  using Weight = UnusualWeight<Sample, Given>;
  using Sum = typename decltype(unusual_sum<Weight, Sample>())::Type;
  using Value = Sum;
  static constexpr bool valid = MadeFrom<Sum, Sample> && requires(const Weight& w, const Sum& x) {
    static_cast<Sum>(w * x + x);
  };

  static bool serves(const Problem& problem) { return problem.weight_type == element_type<Element<Weight>>(); }
};

}  // namespace faltung::detail::portable
