// Operands whose values a functor gives or takes.
#pragma once

#include <utility>

#include <faltung/runtime/linkage.hpp>

namespace faltung {
namespace detail {
namespace exposed {

template <class View, class Functor>
struct FusedSource {
  View view;
  Functor functor;
};

template <class View, class Functor>
struct FusedSink {
  View view;
  Functor functor;
};

}  // namespace exposed

template <class T>
inline constexpr bool is_source = false;
template <class View, class Functor>
inline constexpr bool is_source<FusedSource<View, Functor>> = true;

template <class T>
inline constexpr bool is_sink = false;
template <class View, class Functor>
inline constexpr bool is_sink<FusedSink<View, Functor>> = true;

}  // namespace detail

/// An input or a filter whose values are `functor(i, j, ...)`. The View gives the extents and the order in memory, and
/// is what overlap with the output is judged by. The functor must be pure. It sees only indices in range, and may be
/// called many times for one sample; as a filter it is called once for each tap.
template <class View, class Functor>
detail::FusedSource<View, Functor> source(View view, Functor functor) {
  return {std::move(view), std::move(functor)};
}

/// An output that calls `functor(i, j, ..., value)` exactly once for each element of the View, or of the window, with
/// alpha times the sum. The library does not write the View itself, so `beta` must be 0.
template <class View, class Functor>
detail::FusedSink<View, Functor> sink(View view, Functor functor) {
  return {std::move(view), std::move(functor)};
}

}  // namespace faltung
