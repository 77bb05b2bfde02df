// What the library knows of a filter's type, and how the filter becomes a FilterView.
#pragma once

#include <faltung/detail/call.hpp>
#include <faltung/detail/operand.hpp>
#include <faltung/filter.hpp>

namespace faltung::detail {
namespace exposed {

/// What a fused kernel may assume of a filter. `Value` is the type of the weights as they were given, or void if only
/// the run time knows it. `taps` is empty, or has an entry for each of the caller's filter axes, 0 where it is not
/// static.
template <Form form_, class Value_, Index... taps_>
struct FilterShape {
  static constexpr bool form_is_known = true;
  static constexpr Form form = form_;
  using Value = Value_;
  static constexpr std::array<Index, sizeof...(taps_)> taps{taps_...};
};

/// The FilterShape of a `Plan<>`.
struct AnyFilter : FilterShape<Form::dense, void> {
  static constexpr bool form_is_known = false;
};

}  // namespace exposed

/// A type that holds the weights of all factors.
template <class First, class... Rest>
constexpr auto common_value() {
  if constexpr ((is_same<First, Rest> && ...)) {
    return Tag<First>{};
  } else if constexpr (std::is_void_v<First> || (std::is_void_v<Rest> || ...)) {
    return Tag<void>{};
  } else {
    using Other = typename decltype(common_value<Rest...>())::Type;
    if constexpr (std::is_unsigned_v<First> && std::is_unsigned_v<Other> && is_standard<First> && is_standard<Other>) {
      return Tag<Conditional<(sizeof(First) > sizeof(Other)), First, Other>>{};
    } else if constexpr (is_standard<First> && is_standard<Other>) {
      return Tag<CommonOf<Element<First>, Element<Other>>>{};
    } else {
      static_assert(is_standard<First> || is_standard<Other> || is_same<First, Other>,
                    "faltung: the factors of a filter may have only one unusual element type among them");
      return Tag<std::common_type_t<First, Other>>{};
    }
  }
}

template <Form form, class Part, std::size_t... axes>
auto box_shape(std::index_sequence<axes...>)
    -> FilterShape<form, ValueOf<Part>, Operand<Part>::static_extents[axes]...>;

template <Form form, class Part>
using BoxShape = decltype(box_shape<form, Part>(std::make_index_sequence<Operand<Part>::static_extents.size()>{}));

template <class Part>
constexpr Index static_taps() {
  if constexpr (Operand<Part>::static_extents.size() == 1) return Operand<Part>::static_extents[0];
  return 0;
}

template <class T>
concept Readable = Operand<T>::valid && !is_sink<T>;

/// `Shape` is the FilterShape, `PartTypes` lists the arrays that hold the weights, and `erase` makes the FilterView,
/// with `add(view, part)` appending each part.
template <class Filter>
struct FilterOperand {
  static constexpr bool valid = false;
};

template <Form form, class... Parts>
requires(sizeof...(Parts) > 0 && (Readable<Parts> && ...)) struct FilterOperand<Composed<form, std::tuple<Parts...>>> {
  static constexpr bool valid = true;
  using PartTypes = std::tuple<Parts...>;
  using Shape = Conditional<
      form == Form::separable || form == Form::star,
      FilterShape<form, typename decltype(common_value<ValueOf<Parts>...>())::Type, static_taps<Parts>()...>,
      BoxShape<form, std::tuple_element_t<0, PartTypes>>>;

  template <class Add>
  static FilterView erase(const Composed<form, PartTypes>& filter, const Add& add) {
    FilterView view{form, {}, {}, {}};
    view.parts.reserve(sizeof...(Parts));
    std::apply([&](const Parts&... parts) { (add(view, parts), ...); }, filter.parts);
    return view;
  }
};

template <Form form, Readable Part>
struct FilterOperand<Composed<form, std::vector<Part>>> {
  static constexpr bool valid = true;
  using PartTypes = std::tuple<Part>;
  using Shape = FilterShape<form, ValueOf<Part>>;

  template <class Add>
  static FilterView erase(const Composed<form, std::vector<Part>>& filter, const Add& add) {
    FilterView view{form, {}, {}, {}};
    for (const Part& part : filter.parts) add(view, part);
    return view;
  }
};

template <Readable Weights>
struct FilterOperand<Weights> {
  static constexpr bool valid = true;
  using PartTypes = std::tuple<Weights>;
  using Shape = BoxShape<Form::dense, Weights>;

  template <class Add>
  static FilterView erase(const Weights& weights, const Add& add) {
    FilterView view;
    add(view, weights);
    return view;
  }
};

template <class Weights>
requires(Readable<Weights> || FilterOperand<Weights>::Shape::form == Form::star) struct FilterOperand<Bank<Weights>>
    : FilterOperand<Weights> {
  using Shape = FilterShape<FilterOperand<Weights>::Shape::form, typename FilterOperand<Weights>::Shape::Value>;

  template <class Add>
  static FilterView erase(const Bank<Weights>& bank, const Add& add) {
    FilterView view = FilterOperand<Weights>::erase(bank.weights, add);
    view.bank_axes = bank.axes;
    return view;
  }
};

template <class Filter>
using ShapeOf = typename FilterOperand<Filter>::Shape;

/// The filter's form and extents. The values of a source are not there.
template <class Filter>
FilterView outline_of(const Filter& filter) {
  return FilterOperand<Filter>::erase(filter,
                                      [](FilterView& view, const auto& part) { view.parts.push_back(erase(part)); });
}

}  // namespace faltung::detail
