// Erases the types of a call. This is all that a user's file compiles, unless the call needs fusion.
#pragma once

#include <faltung/detail/call.hpp>
#include <faltung/detail/checks.hpp>
#include <faltung/detail/result.hpp>

#ifndef FALTUNG_WITHOUT_KOKKOS
#include <faltung/detail/kokkos/fusion.hpp>
#include <faltung/detail/kokkos/result.hpp>
#include <faltung/detail/kokkos/space.hpp>
#endif

namespace faltung::detail {

/// Returns `function(arrays)`.
template <class Shape, class Exec, class Input, class Output, class Function>
auto with_arrays(const Exec& exec, const Input& input, const Output& output, const Function& function) {
  if constexpr (needs_fusion<Shape, Input, Output>) {
    const typename FusionOn<Exec>::template Kernels<Shape, Input, Output> fusion(exec, input, output);
    return function(Arrays{erase(input), erase(output), &fusion});
  } else {
    return function(Arrays{erase(input), erase(output)});
  }
}

template <class Exec, class Part>
void add_part(FilterView& filter, [[maybe_unused]] const Exec& exec, [[maybe_unused]] const Executor& executor,
              const Part& part) {
  if constexpr (is_source<Part>) {
    FusionOn<Exec>::add_evaluated(filter, exec, executor, part);
  } else {
    filter.parts.push_back(erase(part));
  }
}

template <class Exec, class Filter>
FilterView erase_filter(const Exec& exec, const Executor& executor, const Filter& filter) {
  return FilterOperand<Filter>::erase(
      filter, [&](FilterView& view, const auto& part) { add_part(view, exec, executor, part); });
}

/// Returns `function(executor, call)`.
template <class Exec, class Input, class Filter, class Output, class Function>
auto with_call(Operation operation, const Exec& exec, const Input& input, const Filter& filter, const Output& output,
               const Options& options, const Function& function) {
  const SpaceOf<Exec> space(exec);
  const FilterView weights = erase_filter(exec, space.executor(), filter);
  return with_arrays<ShapeOf<Filter>>(exec, input, output, [&](const Arrays& arrays) {
    return function(space.executor(), Call{operation, arrays, weights, options});
  });
}

}  // namespace faltung::detail
