// The forms of a filter. A View or a tensor by itself is a dense filter.
#pragma once

#include <concepts>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <vector>

#include <faltung/detail/list.hpp>
#include <faltung/detail/model/problem.hpp>

namespace faltung {
namespace detail {
namespace exposed {

/// A filter of some form. `Parts` is a tuple or a vector of the arrays that hold its weights.
template <Form form, class Parts>
struct Composed {
  Parts parts;
};

template <class Weights>
struct Bank {
  Weights weights;
  Indices axes;
};

}  // namespace exposed

/// A container of arrays, as opposed to an array.
template <class T>
concept Factors = requires(const T& factors) {
  std::end(factors);
  requires std::is_class_v<std::remove_cvref_t<decltype(*std::begin(factors))>>;
};

template <Form form, class... Parts>
auto compose(const Parts&... parts) {
  return Composed<form, std::tuple<Parts...>>{{parts...}};
}

template <Form form, Factors Container>
auto compose(const Container& parts) {
  using Parts = std::vector<std::remove_cvref_t<decltype(*std::begin(parts))>>;
  return Composed<form, Parts>{Parts(std::begin(parts), std::end(parts))};
}

}  // namespace detail

/// The outer product of 1-D filters, one for each filter axis: given one by one, or as a container. The input is
/// extended once on all axes, and then filtered along each.
template <class... Factors>
auto separable(const Factors&... factors) {
  return detail::compose<detail::Form::separable>(factors...);
}

/// 1-D filters that cross at the anchor, where their taps are added into one, as in a finite-difference stencil. They
/// are given one by one, or as a container. No sample off the arms has any effect, not even a NaN.
template <class... Arms>
auto star(const Arms&... arms) {
  return detail::compose<detail::Form::star>(arms...);
}

/// The taps of `weights` that are not 0. No other sample has any effect, not even a NaN.
template <class Weights>
auto sparse(const Weights& weights) {
  return detail::Composed<detail::Form::sparse, std::tuple<Weights>>{{weights}};
}

/// A filter for each index of the output along one or several `axes`, filtered or not. The leading indices of
/// `weights` pick it: they are a dense filter's array, or a `star` of such arrays. To run one input against many
/// filters, give the input an axis with stride 0.
template <class Weights>
auto bank(const Weights& weights, const Indices& axes) {
  return detail::Bank<Weights>{weights, axes};
}

}  // namespace faltung
