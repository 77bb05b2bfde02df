// The gradients of a filter's weights, and of a function of expressions.
#pragma once

#include <faltung/evaluate.hpp>

namespace faltung {

/// The gradient of the dense weights of `correlate(exec, input, weights, output, options)`, for the `cotangent` of its
/// output: gradient[k] = sum over o of conj(cotangent[o]) * input[o + k - anchor], batch axes included. The extents of
/// `gradient` are those of the weights, and `beta` adds to it. Each run gives the same bits.
template <class Exec, class Input, class Cotangent, class Gradient>
void weight_gradient(const Exec& exec, const Input& input, const Cotangent& cotangent, const Gradient& gradient,
                     const Options& options = {}) {
  using namespace detail;
  if constexpr (!step::ArrayLike<Input> || !step::ArrayLike<Cotangent> || !step::ArrayLike<Gradient>) {
    static_assert(never<Input>, "faltung: the arrays of weight_gradient must be Kokkos Views or tensors");
  } else {
    static_assert(reaches<Exec, Input>() && reaches<Exec, Cotangent>() && reaches<Exec, Gradient>(),
                  "faltung: the execution space cannot reach an array's memory space");
    sum_weight_gradient(step::space_of(exec).executor(), Operation::correlate, erase(input), erase(cotangent),
                        erase(gradient), options);
  }
}

/// The function that takes the inputs of `function` and then a cotangent for each of its results, and returns the
/// gradient of each input. It is a step like any other, or a part of one. Gradients whose outputs are left out, or are
/// `nullptr`, are not computed.
///
/// A function that takes a vector does not tell the number of its `inputs`, so that must be given.
template <class Function>
[[nodiscard]] auto pullback(Function function, Index inputs = -1) {
  return detail::Pullback<Function>{std::move(function), inputs};
}

}  // namespace faltung
