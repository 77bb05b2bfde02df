// The portable engine as it is compiled in a user's file: for functors and unusual element types.
#pragma once

#include <faltung/core/call.hpp>
#include <faltung/core/filter_operand.hpp>

namespace faltung::detail::portable {

/// The Fusion of one call. Shape is a FilterShape or AnyFilter. It is made from `(exec, input, output)`.
template <class Exec, class Shape, class Input, class Output>
class FusedKernels;

/// Evaluates a source into one of the filter's temporaries, in order on `exec`, and appends that as a part.
template <class Exec, class View, class Functor>
void add_evaluated(FilterView& filter, const Exec& exec, const Executor& executor,
                   const FusedSource<View, Functor>& source);

}  // namespace faltung::detail::portable
