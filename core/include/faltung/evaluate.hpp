// Runs a function of expressions on arrays: an application's whole step, in as few passes over memory as pay.
#pragma once

#include <faltung/detail/dispatch.hpp>
#include <faltung/detail/step.hpp>

namespace faltung {
namespace detail::step {

template <class Exec>
SpaceOf<Exec> space_of(const Exec& exec) {
  static_assert(ExecutionSpace<Exec> || StreamLike<Exec>,
                "faltung: the first argument must be a Kokkos execution space, a Stream or a StreamRef");
  return SpaceOf<Exec>(exec);
}

template <class Workspace>
TensorView workspace_of(const Workspace& workspace) {
  if constexpr (is_buffer<Workspace>) {
    return erase(tensor(workspace, workspace.size()));
  } else {
    static_assert(ArrayLike<Workspace>,
                  "faltung: a plan's fourth argument is its workspace: a Buffer, a Kokkos View or a tensor(...)");
    return erase(workspace);
  }
}

}  // namespace detail::step

/// An input or an output of `evaluate`, for lists whose length only the run time knows.
using StepArgument = detail::StepArgument;

/// A step that is prepared once. It keeps the promises of a Plan: it owns its weights, its kernels and its workspace,
/// and serves any arrays of the types, extents and strides that it was made for. Its numbers may have any values.
class StepPlan {
 public:
  /// An empty plan, as is one that was moved from. Using it is an error.
  StepPlan() = default;
  StepPlan(StepPlan&&) noexcept = default;
  StepPlan& operator=(StepPlan&&) noexcept = default;
  ~StepPlan() = default;

  /// Runs it, asynchronously on `exec`. An output may overlap an input if it did so in the plan, or if it is the very
  /// same array and the plan's one launch reads that at no other index.
  template <class Exec>
  void operator()(const Exec& exec, const detail::ArgumentList& inputs, const detail::ArgumentList& outputs) const {
    detail::step::run_plan(state_.get(), detail::step::space_of(exec).executor(), {inputs, outputs}, nullptr);
  }

  /// The same with the caller's workspace: a Buffer, or a contiguous View or tensor, of at least `workspace_bytes()`.
  template <class Exec, class Workspace>
  void operator()(const Exec& exec, const detail::ArgumentList& inputs, const detail::ArgumentList& outputs,
                  const Workspace& workspace) const {
    const detail::TensorView memory = detail::step::workspace_of(workspace);
    detail::step::run_plan(state_.get(), detail::step::space_of(exec).executor(), {inputs, outputs}, &memory);
  }

  std::size_t workspace_bytes() const { return detail::step::workspace_bytes(state_.get()); }

  /// The ghost cells that a block of one input needs, through all nested filters; or the most that any input needs.
  Halo halo(Index input) const { return detail::step::halo(state_.get(), input); }
  Halo halo() const { return detail::step::halo(state_.get(), std::nullopt); }

  /// Lines of `key: value` for people to read: the launches, the workspace, and why each cut was made.
  std::string describe() const { return detail::step::describe(state_.get()); }

 private:
  friend struct detail::Insider;

  explicit StepPlan(std::shared_ptr<const detail::step::State> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::step::State> state_;
};

/// Calls `function` with an Expr for each input, and stores the Exprs that it returns in the outputs. The bits are
/// those of evaluating each operation into an array of its own, with all inputs read before any output is written.
///
/// Inputs are Views, tensors and numbers, and outputs are Views and tensors, which may be inputs too. Of the options,
/// `engine`, `specialize` and `workspace_limit` apply. The call is asynchronous on `exec`. Bad arguments throw an Error
/// before anything is written.
template <class Exec, class Function>
void evaluate(const Exec& exec, const Function& function, const detail::ArgumentList& inputs,
              const detail::ArgumentList& outputs, const Options& options = {}) {
  using namespace detail::step;
  run_once(space_of(exec).executor(), function_of(function), {inputs, outputs}, options);
}

/// Plans `evaluate` for arguments like these, which are neither read nor written. It may synchronise `exec`.
template <class Exec, class Function>
[[nodiscard]] StepPlan plan_evaluate(const Exec& exec, const Function& function, const detail::ArgumentList& inputs,
                                     const detail::ArgumentList& outputs, const Options& options = {}) {
  using namespace detail::step;
  return detail::Insider::make<StepPlan>(
      make_plan(space_of(exec).executor(), function_of(function), {inputs, outputs}, options));
}

}  // namespace faltung
