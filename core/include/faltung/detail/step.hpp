// A call of `evaluate` with its types erased.
#pragma once

#include <functional>
#include <span>
#include <tuple>
#include <vector>

#include <faltung/detail/call.hpp>
#include <faltung/expr.hpp>

namespace faltung::detail {
namespace step {

inline constexpr int most_arrays = 64;

template <class T>
concept ArrayLike = Operand<T>::valid && !is_source<T> && !is_sink<T>;

}  // namespace step

namespace exposed {

/// An input or an output: a View, a tensor or a number.
struct StepArgument {
  template <step::ArrayLike Array>
  StepArgument(const Array& given) : array(erase(given)) {
    static_assert(is_compiled<ValueOf<Array>>(), "faltung: the arrays of an expression must be of a standard type");
  }

  template <step::NumberLike T>
  StepArgument(const T& given) : number(given) {}
  explicit StepArgument(const Scalar& given) : number(given) {}

  /// An output whose result is not computed.
  StepArgument(std::nullptr_t) : is_omitted(true) {
    array.extents = array.strides = 0;
    array.writable = true;
  }

  TensorView array;
  std::optional<Scalar> number;
  bool is_omitted = false;
};

/// Borrows a braced list of StepArguments, or a vector of them, until the call returns.
class ArgumentList : public std::span<const StepArgument> {
 public:
  ArgumentList(std::initializer_list<StepArgument> list) : span(list.begin(), list.size()) {}
  ArgumentList(const std::vector<StepArgument>& list) : span(list) {}
};

}  // namespace exposed

namespace step {

using Argument = StepArgument;

struct Arguments {
  std::span<const Argument> inputs;
  std::span<const Argument> outputs;
};

struct Function {
  int arity;  ///< -1 if it takes any number of inputs
  std::function<std::vector<Expr>(const std::vector<Expr>&)> call;
  bool has_optional_results = false;  ///< the last outputs may be left out
};

template <class Results>
std::vector<Expr> list_of(const Results& results) {
  if constexpr (std::convertible_to<Results, Expr>) {
    return {results};
  } else if constexpr (requires { std::tuple_size<Results>::value; }) {
    return std::apply([](const auto&... each) { return std::vector<Expr>{each...}; }, results);
  } else {
    static_assert(
        requires { Expr(*std::begin(results)); },
        "faltung: the function must return an Expr, or a tuple, an array or a vector of them");
    return {std::begin(results), std::end(results)};
  }
}

/// Tries one more Expr until the function takes that many.
template <class Callable, std::size_t... n>
Function function_of(const Callable& callable, std::index_sequence<n...> /*inputs*/ = {}) {
  if constexpr (std::is_invocable_v<const Callable&, decltype(void(n), std::declval<const Expr&>())...>) {
    return {sizeof...(n),
            [&]([[maybe_unused]] const std::vector<Expr>& inputs) { return list_of(callable(inputs[n]...)); }};
  } else if constexpr (sizeof...(n) < most_arrays) {
    return function_of(callable, std::make_index_sequence<sizeof...(n) + 1>{});
  } else {
    static_assert(std::is_invocable_v<const Callable&, const std::vector<Expr>&>,
                  "faltung: the function must take an Expr for each input, or a std::vector of them");
    return {-1, [&](const std::vector<Expr>& inputs) { return list_of(callable(inputs)); }};
  }
}

/// The gradients of a function's inputs, which are the first `inputs` of the `arguments`, or else as many as its arity.
/// The others are the cotangents of its results.
FALTUNG_API std::vector<Expr> pull_back(const Function& function, const std::vector<Expr>& arguments, Index inputs);

}  // namespace step

namespace exposed {

template <class Callable>
struct Pullback {
  std::vector<Expr> operator()(const std::vector<Expr>& arguments) const;

  template <std::convertible_to<Expr>... Arguments>
  std::vector<Expr> operator()(const Arguments&... arguments) const {
    return (*this)(std::vector<Expr>{arguments...});
  }

  Callable callable;
  Index inputs;
};

}  // namespace exposed

namespace step {

template <class Callable>
Function function_of(const Pullback<Callable>& pullback) {
  return {-1, [&](const std::vector<Expr>& arguments) { return pullback(arguments); }, true};
}

FALTUNG_API void run_once(const Executor& executor, const Function& function, const Arguments& arguments,
                          const Options& options);

/// What a StepPlan holds.
class State;
FALTUNG_API std::shared_ptr<const State> make_plan(const Executor& executor, const Function& function,
                                                   const Arguments& arguments, const Options& options);

/// These throw for a null `plan`. A null `workspace` stands for the plan's own.
FALTUNG_API void run_plan(const State* plan, const Executor& executor, const Arguments& arguments,
                          const TensorView* workspace);
FALTUNG_API std::size_t workspace_bytes(const State* plan);
FALTUNG_API Halo halo(const State* plan, std::optional<Index> input);
FALTUNG_API std::string describe(const State* plan);

}  // namespace step

template <class Callable>
std::vector<Expr> exposed::Pullback<Callable>::operator()(const std::vector<Expr>& arguments) const {
  return step::pull_back(step::function_of(callable), arguments, inputs);
}

}  // namespace faltung::detail
