// The one-shot calls.
#pragma once

#include <faltung/detail/dispatch.hpp>

namespace faltung {
namespace detail {

template <class Input, class Filter>
Indices extents_for(Operation operation, const Input& input, const Filter& filter, const Options& options) {
  static_assert(Readable<Input>, "faltung: the input must be a Kokkos View, a tensor(...) or a source(...)");
  if constexpr (Readable<Input> && check_filter<Filter>()) {
    return output_extents_of(operation, erase(input), outline_of(filter), options);
  } else {
    return {};
  }
}

template <class T>
concept NotOptions = !is_same<T, Options>;

template <class Exec, class Input, class Filter, class Output>
void filter_into(Operation operation, const Exec& exec, const Input& input, const Filter& filter, const Output& output,
                 const Options& options) {
  if constexpr (check_call<Exec, Input, Filter, Output>()) {
    with_call(operation, exec, input, filter, output, options, run_once);
  }
}

template <class Exec, class Input, class Filter>
auto filtered(Operation operation, const Exec& exec, const Input& input, const Filter& filter, const Options& options) {
  if constexpr (check_call<Exec, Input, Filter, TensorView>()) {
    using Value = typename decltype(result_value<ValueOf<Input>, typename ShapeOf<Filter>::Value>())::Type;
    const bool zeroed = !options.window.empty() || !options.beta.is_zero();
    const Indices extents = extents_for(operation, input, filter, options);
    auto output = allocate_like<Value>(exec, input, extents, zeroed);
    filter_into(operation, exec, input, filter, output, options);
    return output;
  }
}

}  // namespace detail

/// The extents of the output of `correlate`, or the largest that fit an adjoint. A window does not change them.
template <class Input, class Filter>
[[nodiscard]] Indices output_extents(const Input& input, const Filter& filter, const Options& options = {}) {
  return detail::extents_for(detail::Operation::correlate, input, filter, options);
}

/// Those of `convolve`, which differ only with `Extent::same` and a ghost side opposite another kind.
template <class Input, class Filter>
[[nodiscard]] Indices convolve_extents(const Input& input, const Filter& filter, const Options& options = {}) {
  return detail::extents_for(detail::Operation::convolve, input, filter, options);
}

/// output[o] = sum over k of filter[k] * input[o + k - anchor], along the filtered axes and for every index of the
/// others.
///
/// `exec` is an instance of a Kokkos execution space, a Stream or a StreamRef. The call is asynchronous on it and
/// fences nothing. The input and the output are Views or tensors that it can reach, or a `source` and a `sink`; they
/// may overlap. Weights on the host are read before the call returns, and those on the device, or in a Buffer of a host
/// Stream, in stream order. Bad arguments throw an Error before anything is written.
template <class Exec, class Input, class Filter, detail::NotOptions Output>
void correlate(const Exec& exec, const Input& input, const Filter& filter, const Output& output,
               const Options& options = {}) {
  detail::filter_into(detail::Operation::correlate, exec, input, filter, output, options);
}

/// `correlate` with the taps reversed, and never conjugated: output[o] = sum over k of filter[k] * input[o - k +
/// anchor].
template <class Exec, class Input, class Filter, detail::NotOptions Output>
void convolve(const Exec& exec, const Input& input, const Filter& filter, const Output& output,
              const Options& options = {}) {
  detail::filter_into(detail::Operation::convolve, exec, input, filter, output, options);
}

/// These allocate and return their output, in the type of the sums: a View for a View or a source, and a Tensor with a
/// Buffer of its own for a tensor. It is 0 outside a window.
template <class Exec, class Input, class Filter>
[[nodiscard]] auto correlate(const Exec& exec, const Input& input, const Filter& filter, const Options& options = {}) {
  return detail::filtered(detail::Operation::correlate, exec, input, filter, options);
}

template <class Exec, class Input, class Filter>
[[nodiscard]] auto convolve(const Exec& exec, const Input& input, const Filter& filter, const Options& options = {}) {
  return detail::filtered(detail::Operation::convolve, exec, input, filter, options);
}

}  // namespace faltung
