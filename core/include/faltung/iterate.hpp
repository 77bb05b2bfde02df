// Time loops: a function of expressions whose results become its first inputs, again and again.
#pragma once

#include <faltung/evaluate.hpp>

namespace faltung {
namespace detail::step {

FALTUNG_API void iterate_once(const Executor& executor, const Function& function, std::span<const Argument> inputs,
                              Index steps, const Options& options);

/// What a LoopPlan holds.
class LoopState;
FALTUNG_API std::shared_ptr<const LoopState> make_loop(const Executor& executor, const Function& function,
                                                       std::span<const Argument> inputs, std::optional<Index> steps,
                                                       const Options& options);

/// These throw for a null `plan`. No `steps` and a null `workspace` stand for the plan's own.
FALTUNG_API void run_loop(const LoopState* plan, const Executor& executor, std::span<const Argument> inputs,
                          std::optional<Index> steps, const TensorView* workspace);
FALTUNG_API Index depth(const LoopState* plan);
FALTUNG_API std::size_t workspace_bytes(const LoopState* plan);
FALTUNG_API std::string describe(const LoopState* plan);

}  // namespace detail::step

/// A loop that is prepared once. It keeps the promises of a StepPlan.
class LoopPlan {
 public:
  /// An empty plan, as is one that was moved from. Using it is an error.
  LoopPlan() = default;
  LoopPlan(LoopPlan&&) noexcept = default;
  LoopPlan& operator=(LoopPlan&&) noexcept = default;
  ~LoopPlan() = default;

  /// Runs any number of steps, or else as many as it was made for, asynchronously on `exec`.
  template <class Exec>
  void operator()(const Exec& exec, const detail::ArgumentList& inputs, std::optional<Index> steps = {}) const {
    detail::step::run_loop(state_.get(), detail::step::space_of(exec).executor(), inputs, steps, nullptr);
  }

  /// The same with the caller's workspace: a Buffer, or a contiguous View or tensor, of at least `workspace_bytes()`.
  template <class Exec, class Workspace>
  void operator()(const Exec& exec, const detail::ArgumentList& inputs, Index steps, const Workspace& workspace) const {
    const detail::TensorView memory = detail::step::workspace_of(workspace);
    detail::step::run_loop(state_.get(), detail::step::space_of(exec).executor(), inputs, steps, &memory);
  }

  /// The most steps that share one pass over memory. A multiple of twice this many wastes no pass.
  Index depth() const { return detail::step::depth(state_.get()); }

  std::size_t workspace_bytes() const { return detail::step::workspace_bytes(state_.get()); }

  /// Lines of `key: value` for people to read: the depth, the launches of a pass, and the workspace.
  std::string describe() const { return detail::step::describe(state_.get()); }

 private:
  friend struct detail::Insider;

  explicit LoopPlan(std::shared_ptr<const detail::step::LoopState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::step::LoopState> state_;
};

/// Runs `function` so many times. Its results become its first inputs, which are the *state*: arrays that overlap no
/// other input. Afterwards they have the bits that single steps of `evaluate` would give.
///
/// Of the options, `engine`, `specialize` and `workspace_limit` apply. The call is asynchronous on `exec`. Bad
/// arguments throw an Error before anything is written.
template <class Exec, class Function>
void iterate(const Exec& exec, const Function& function, const detail::ArgumentList& inputs, Index steps,
             const Options& options = {}) {
  using namespace detail::step;
  iterate_once(space_of(exec).executor(), function_of(function), inputs, steps, options);
}

/// Plans `iterate` for inputs like these, which are neither read nor written. It may synchronise `exec`. The plan is
/// fastest for this number of steps.
template <class Exec, class Function>
[[nodiscard]] LoopPlan plan_iterate(const Exec& exec, const Function& function, const detail::ArgumentList& inputs,
                                    Index steps, const Options& options = {}) {
  using namespace detail::step;
  return detail::Insider::make<LoopPlan>(
      make_loop(space_of(exec).executor(), function_of(function), inputs, steps, options));
}

/// The same for any number of steps, which each run then gives.
template <class Exec, class Function>
[[nodiscard]] LoopPlan plan_iterate(const Exec& exec, const Function& function, const detail::ArgumentList& inputs,
                                    const Options& options = {}) {
  using namespace detail::step;
  return detail::Insider::make<LoopPlan>(
      make_loop(space_of(exec).executor(), function_of(function), inputs, std::nullopt, options));
}

}  // namespace faltung
