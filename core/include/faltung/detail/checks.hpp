// What is wrong with a call's types, as one readable static_assert each. A check returns false after its assertion has
// failed, so that the caller compiles nothing more and no second error buries the first.
#pragma once

#include <faltung/detail/filter_operand.hpp>

namespace faltung::detail {

template <class T>
inline constexpr bool never = false;

/// Whether the compiled library handles values of T.
template <class T>
constexpr bool is_compiled() {
  if constexpr (std::is_void_v<T>) {
    return true;
  } else {
    return is_standard<T>;
  }
}

template <class T>
constexpr bool is_complex_value() {
  if constexpr (std::is_void_v<T>) {
    return false;
  } else {
    return is_complex<Element<T>>;
  }
}

/// Whether the call needs kernels compiled in the user's file.
template <class Shape, class Input, class Output>
inline constexpr bool needs_fusion = is_source<Input> || is_sink<Output> || !is_compiled<ValueOf<Input>>() ||
                                     !is_compiled<ValueOf<Output>>() || !is_compiled<typename Shape::Value>();

template <class Weight, class Sample>
constexpr bool can_be_summed() {
  if constexpr (is_compiled<Weight>() && is_compiled<Sample>()) {
    return true;
  } else {
    using W = Conditional<std::is_void_v<Weight>, double, Weight>;
    return requires(const W& w, const Sample& x) { w* x + w* x; };
  }
}

template <class Exec, class T>
constexpr bool reaches() {
  if constexpr (ExecutionSpace<Exec>) return Operand<T>::template reachable<Exec>;
  return true;
}

template <class Exec, class Shape, class Input, class Output>
constexpr bool check_arrays() {
  if constexpr (!ExecutionSpace<Exec> && !StreamLike<Exec>) {
    static_assert(never<Exec>, "faltung: the first argument must be a Kokkos execution space, a Stream or a StreamRef");
  } else if constexpr (!Readable<Input>) {
    static_assert(never<Input>,
                  "faltung: the input must be a Kokkos View, a tensor(...), or a source(view, functor) whose functor "
                  "takes an index for each axis");
  } else if constexpr (!Operand<Output>::valid || is_source<Output>) {
    static_assert(never<Output>, "faltung: the output must be a Kokkos View, a tensor(...) or a sink(view, functor)");
  } else if constexpr (std::is_const_v<typename Operand<Output>::Value> && !is_sink<Output>) {
    static_assert(never<Output>, "faltung: the output's elements are const");
  } else if constexpr (!reaches<Exec, Input>()) {
    static_assert(never<Input>, "faltung: the execution space cannot reach the input's memory space");
  } else if constexpr (!reaches<Exec, Output>()) {
    static_assert(never<Output>, "faltung: the execution space cannot reach the output's memory space");
  } else if constexpr (!can_be_summed<typename Shape::Value, ValueOf<Input>>()) {
    static_assert(never<Input>, "faltung: the element types must allow weight * sample + weight * sample");
  } else if constexpr ((is_complex_value<ValueOf<Input>>() || is_complex_value<typename Shape::Value>()) &&
                       !is_sink<Output> && !std::is_void_v<ValueOf<Output>> && is_compiled<ValueOf<Output>>() &&
                       !is_complex_value<ValueOf<Output>>()) {
    static_assert(never<Output>, "faltung: the sums are complex, so the output's elements must be complex too");
  } else if constexpr (needs_fusion<Shape, Input, Output> && !ExecutionSpace<Exec>) {
    static_assert(never<Exec>, "faltung: functors and unusual element types need a Kokkos execution space");
  } else {
    return true;
  }
  return false;
}

template <class Exec, class... Parts>
constexpr bool check_parts(Tag<std::tuple<Parts...>> /*parts*/) {
  if constexpr (!((reaches<Exec, Parts>() || Operand<Parts>::host_reaches) && ...)) {
    static_assert(never<Exec>, "faltung: neither the execution space nor the host can reach the filter's memory space");
  } else if constexpr ((is_source<Parts> || ...) && !ExecutionSpace<Exec>) {
    static_assert(never<Exec>, "faltung: a source as the filter needs a Kokkos execution space");
  } else {
    return true;
  }
  return false;
}

template <class Filter>
constexpr bool check_filter() {
  static_assert(FilterOperand<Filter>::valid,
                "faltung: the filter must be a Kokkos View, a tensor(...) or a source(...), or separable(...), "
                "star(...), sparse(...) or bank(...) of those");
  return FilterOperand<Filter>::valid;
}

template <class Exec, class Input, class Filter, class Output>
constexpr bool check_call() {
  if constexpr (!check_filter<Filter>()) {
    return false;
  } else if constexpr (!check_arrays<Exec, ShapeOf<Filter>, Input, Output>()) {
    return false;
  } else {
    return check_parts<Exec>(Tag<typename FilterOperand<Filter>::PartTypes>{});
  }
}

}  // namespace faltung::detail
