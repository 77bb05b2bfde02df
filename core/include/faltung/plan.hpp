// A correlation or convolution that is prepared once and run many times.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <faltung/detail/dispatch.hpp>

namespace faltung {

/// Owns a copy of its weights, its kernels and its workspace, so that running it allocates and compiles nothing. On
/// the host and the build's GPU it also synchronises nothing, and can be captured in a graph. It serves any arrays of
/// the types, extents and strides that it was made for, on any stream or instance of its device. It may be run from
/// several threads, and destroyed while its work is in flight.
///
/// `Plan<>` holds any plan. The type that `plan_correlate` returns also tells fused kernels the filter's static
/// extents.
template <class Shape = detail::AnyFilter>
class Plan {
 public:
  /// An empty plan, as is one that was moved from. Using it is an error.
  Plan() = default;
  Plan(Plan&&) noexcept = default;
  Plan& operator=(Plan&&) noexcept = default;
  ~Plan() = default;

  template <class Other>
  requires detail::is_same<Shape, detail::AnyFilter> Plan(Plan<Other>&& other)
  noexcept : state_(std::move(other.state_)) {}

  /// Runs it, asynchronously on `exec`. The input may be a `source` and the output a `sink`. They may overlap only if
  /// those that the plan was made with did. Executions that use the plan's own workspace run one after the other.
  template <class Exec, class Input, class Output>
  void operator()(const Exec& exec, const Input& input, const Output& output) const {
    run(exec, input, output, nullptr);
  }

  /// The same with the caller's workspace: a Buffer, or a contiguous View or tensor, of at least `workspace_bytes()`.
  /// Executions with different workspaces run side by side.
  template <class Exec, class Input, class Output, class Workspace>
  void operator()(const Exec& exec, const Input& input, const Output& output, const Workspace& workspace) const {
    if constexpr (detail::is_buffer<Workspace>) {
      (*this)(exec, input, output, tensor(workspace, workspace.size()));
    } else if constexpr (detail::Readable<Workspace> && !detail::is_source<Workspace>) {
      const detail::TensorView& memory = detail::erase(workspace);
      run(exec, input, output, &memory);
    } else {
      static_assert(detail::never<Workspace>,
                    "faltung: a plan's fourth argument is its workspace: a Buffer, a Kokkos View or a tensor(...)");
    }
  }

  /// Gives it other weights, of the same form, extents and type, for the executions that follow. It compiles nothing,
  /// and work in flight and captured graphs keep the old ones. No other thread may use the plan meanwhile.
  template <class Exec, class Filter>
  void set_weights(const Exec& exec, const Filter& filter) {
    if constexpr (detail::check_filter<Filter>()) {
      const detail::SpaceOf<Exec> space(exec);
      state_ =
          detail::with_weights(state_.get(), space.executor(), detail::erase_filter(exec, space.executor(), filter));
    }
  }

  std::size_t workspace_bytes() const { return detail::plan_workspace_bytes(state_.get()); }

  /// The ghost cells that a block needs for this filter, for applications that exchange their own.
  Halo halo() const { return detail::plan_halo(state_.get()); }

  /// Lines of `key: value` for people to read: the engine, the kernel, its tile, the workspace, and why.
  std::string describe() const { return detail::describe_plan(state_.get()); }

 private:
  template <class>
  friend class Plan;
  friend struct detail::Insider;

  explicit Plan(std::shared_ptr<const detail::PlanState> state) : state_(std::move(state)) {}

  template <class Exec, class Input, class Output>
  void run(const Exec& exec, const Input& input, const Output& output, const detail::TensorView* workspace) const {
    if constexpr (detail::check_arrays<Exec, Shape, Input, Output>()) {
      const detail::SpaceOf<Exec> space(exec);
      detail::with_arrays<Shape>(exec, input, output, [&](const detail::Arrays& arrays) {
        detail::run_plan(state_.get(), space.executor(), arrays, workspace);
      });
    }
  }

  std::shared_ptr<const detail::PlanState> state_;
};

namespace detail {

template <class Exec, class Input, class Filter, class Output>
auto plan(Operation operation, const Exec& exec, const Input& input, const Filter& filter, const Output& output,
          const Options& options) {
  if constexpr (check_call<Exec, Input, Filter, Output>()) {
    return Insider::make<Plan<ShapeOf<Filter>>>(with_call(operation, exec, input, filter, output, options, make_plan));
  } else {
    return Plan<>();
  }
}

}  // namespace detail

/// Plans `correlate` for arrays like these, which are neither read nor written. Planning may synchronise `exec`.
template <class Exec, class Input, class Filter, class Output>
[[nodiscard]] auto plan_correlate(const Exec& exec, const Input& input, const Filter& filter, const Output& output,
                                  const Options& options = {}) {
  return detail::plan(detail::Operation::correlate, exec, input, filter, output, options);
}

/// Plans `convolve` in the same way.
template <class Exec, class Input, class Filter, class Output>
[[nodiscard]] auto plan_convolve(const Exec& exec, const Input& input, const Filter& filter, const Output& output,
                                 const Options& options = {}) {
  return detail::plan(detail::Operation::convolve, exec, input, filter, output, options);
}

}  // namespace faltung
