// Reductions of a whole array to one number.
#pragma once

#include <faltung/detail/dispatch.hpp>
#include <faltung/detail/model/reduction.hpp>

namespace faltung {
namespace detail {

/// Validates a call and runs it, or returns the Job for `reduce_portably` if the executor has no stream.
FALTUNG_API std::optional<reduction::Job> reduce_natively(const Executor& executor, const TensorView& input,
                                                          Reduction operation, const TensorView& result);

/// Two Kokkos kernels. The library has this compiled for every space that Kokkos has enabled.
template <class Instance>
FALTUNG_API void reduce_portably(const Instance& instance, reduction::Job job, bool result_on_host);

template <class Result>
TensorView erase_result(const Result& result) {
  if constexpr (std::is_pointer_v<Result>) {
    TensorView view = TensorView::of(result);
    view.locate();
    return view;
  } else if constexpr (is_buffer<Result>) {
    return state_of(tensor(result, {result.size()}));
  } else {
    return erase(result);
  }
}

template <class T>
concept ResultArray = std::is_pointer_v<T> || is_buffer<T> ||(Operand<T>::valid && !is_source<T> && !is_sink<T>);

}  // namespace detail

/// Reduces all of `input`, a View or a tensor with any strides, to one number: in one launch on a GPU, and with the
/// same bits on each run, whatever the alignment and the number of threads.
///
/// `result` is a pointer, or a Buffer, tensor or View of one element, in host or device memory. It is written in order
/// on `exec`; a GPU's call waits only if the result is in pageable host memory.
///
/// Floating samples are added in double, and integers exactly. The value is then rounded or saturated to
/// the result's type. A NaN makes every result NaN. The `sum` and `norm2` of no samples are 0; their `min` and `max`
/// are an error, as are those of complex samples.
template <class Exec, class Input, detail::ResultArray Result>
void reduce(const Exec& exec, const Input& input, Reduction operation, const Result& result) {
  using namespace detail;
  if constexpr (!ExecutionSpace<Exec> && !StreamLike<Exec>) {
    static_assert(never<Exec>, "faltung: the first argument must be a Kokkos execution space, a Stream or a StreamRef");
  } else if constexpr (!Operand<Input>::valid || is_source<Input> || is_sink<Input>) {
    static_assert(never<Input>, "faltung: the input of reduce must be a Kokkos View or a tensor(...)");
  } else {
    static_assert(reaches<Exec, Input>(), "faltung: the execution space cannot reach the input's memory space");
    const SpaceOf<Exec> space(exec);
    const TensorView target = erase_result(result);
    [[maybe_unused]] const auto job = reduce_natively(space.executor(), erase(input), operation, target);
    if constexpr (ExecutionSpace<Exec>) {
      if (job) reduce_portably(exec, *job, target.space == MemorySpace::host);
    }
  }
}

/// The same into a variable, which holds the result when the call returns.
template <class Exec, class Input, class Result>
requires detail::is_standard<Result>
void reduce(const Exec& exec, const Input& input, Reduction operation, Result& result) {
  reduce(exec, input, operation, &result);
  detail::SpaceOf<Exec>(exec).executor().synchronize();
}

}  // namespace faltung
