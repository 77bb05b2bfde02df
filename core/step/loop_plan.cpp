// `iterate` and its plans.
#include <algorithm>
#include <bit>
#include <mutex>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"
#include "core/step/checks.hpp"
#include "core/step/loop.hpp"

namespace faltung::detail::step {
namespace {

void check_steps(Index steps) {
  if (steps < 0) reject("steps: there are ", steps, "; expected at least 0");
}

void check_state(std::span<const Argument> inputs, std::size_t states) {
  check_each(inputs.first(states), "input", [&](const Argument& state, std::size_t n) {
    if (state.number) reject(": it is a number, but a result goes there; expected a View or a tensor");
    if (!state.array.writable) reject(": its elements are const, but a result goes there");
    for (std::size_t other = n + 1; other < inputs.size(); ++other) {
      if (!inputs[other].number && may_overlap(state.array, inputs[other].array))
        reject(": it is a part of the state, but overlaps ", name_of("input", other));
    }
  });
}

/// Halves and integers are computed in wider types, and a store converts those back.
void check_result(const Node& result, const Node& state) {
  if (result.op == Op::reduce) {
    if (std::ranges::count(state.extents, 1) == std::ssize(state.extents)) return;
    reject(": its extents are ", state.extents, ", but its result is a reduction; expected one element");
  }
  if (result.extents != state.extents)
    reject(": its extents are ", state.extents, ", but those of its result are ", result.extents,
           ", and a state keeps its shape");
  if (result.type != state.type && result.type != promoted(Op::add, std::array{&state}))
    reject(": its elements are of type ", state.type, ", but its result is of type ", result.type,
           ", and a state keeps its type; cast the result, or give the weights that type");
}

}  // namespace

void check_loop(const Executor& executor, const Recorded& step, std::span<const Argument> inputs,
                std::optional<Index> steps, const Options& options) {
  check_steps(steps.value_or(0));
  const std::size_t states = step.results.size();
  if (states == 0 || states > inputs.size())
    reject("inputs: there are ", inputs.size(), ", but the function returns ", states,
           "; expected at least one result, and an input for each");
  check_state(inputs, states);
  const std::vector<Node>& nodes = step.recording->nodes;
  check_each(inputs.first(states), "input", [&](const Argument& state, std::size_t n) {
    require_distinct(state.array, "");
    step.recording->require_defined(step.results[n], "");
    check_result(nodes[step.results[n]], nodes[n]);
  });
  check_call(executor, {inputs, inputs.first(states)}, options);
  check_results(step, inputs.first(states));
}

Digest signature_of(const Executor& executor, const Recorded& step, std::span<const Argument> inputs,
                    const Options& options) {
  Hasher hasher;
  step.recording->add_to(hasher);
  hasher.add(std::as_bytes(std::span(step.results)));
  hasher.add(std::bit_cast<std::uintptr_t>(state_of(executor.require_stream("a kept loop").device())));
  add_choices(hasher, options);
  for (const Argument& input : inputs) hasher.add(std::as_bytes(std::span(input.array.strides)));
  return hasher.digest();
}

class LoopState {
 public:
  LoopState(const Executor& executor, const Recorded& step, std::span<const Argument> inputs,
            std::optional<Index> steps, const Options& options)
      : loop(executor, step, inputs, steps, options, true),
        home_(executor),
        inputs_(inputs.begin(), inputs.end()),
        states_(step.results.size()),
        steps_(steps) {
    loop.prime(executor);
    workspace_ = loop.new_workspace(executor);
    executor.synchronize();
  }

  void run(const Executor& executor, std::span<const Argument> inputs, std::optional<Index> asked,
           const TensorView* workspace) const {
    home_.check(executor, loop.needs_kokkos());
    if (!asked && !steps_) reject("steps: the plan was made for any number, so each run must give one");
    const Index steps = asked.value_or(steps_.value_or(0));
    check_steps(steps);
    check_like(inputs_, inputs, "input");
    check_memory(executor, {inputs, {}});
    check_state(inputs, states_);

    if (loop.workspace_bytes() == 0) return loop.run(executor, inputs, steps, {});
    if (workspace != nullptr)
      return loop.run(executor, inputs, steps, borrow(executor, {inputs, {}}, *workspace, loop.workspace_bytes()));
    const std::scoped_lock lock(workspace_mutex_);
    loop.run(executor, inputs, steps, workspace_);
    if (!executor.stream) executor.synchronize();  // such a space has no events to order the next execution by
  }

  const Loop loop;

 private:
  Home home_;
  std::vector<Planned> inputs_;
  std::size_t states_;
  std::optional<Index> steps_;
  Allocation workspace_;
  mutable std::mutex workspace_mutex_;
};

void iterate_once(const Executor& executor, const Function& function, std::span<const Argument> inputs, Index steps,
                  const Options& options) {
  const MarkedReleases releases(executor.stream);
  check_call(executor, {inputs, {}}, options);
  const Recorded step = record(executor, function, inputs, false);
  check_loop(executor, step, inputs, steps, options);
  const Loop loop(executor, step, inputs, steps, options, false);
  loop.prime(executor);
  loop.run(executor, inputs, steps, loop.new_workspace(executor));
}

std::shared_ptr<const LoopState> make_loop(const Executor& executor, const Recorded& step,
                                           std::span<const Argument> inputs, std::optional<Index> steps,
                                           const Options& options) {
  check_loop(executor, step, inputs, steps, options);
  return std::make_shared<const LoopState>(executor, step, inputs, steps, options);
}

std::shared_ptr<const LoopState> make_loop(const Executor& executor, const Function& function,
                                           std::span<const Argument> inputs, std::optional<Index> steps,
                                           const Options& options) {
  check_call(executor, {inputs, {}}, options);
  return make_loop(executor, record(executor, function, inputs, true), inputs, steps, options);
}

void run_loop(const LoopState* plan, const Executor& executor, std::span<const Argument> inputs,
              std::optional<Index> steps, const TensorView* workspace) {
  existing(plan).run(executor, inputs, steps, workspace);
}

Index depth(const LoopState* plan) { return existing(plan).loop.depth(); }
std::size_t workspace_bytes(const LoopState* plan) { return existing(plan).loop.workspace_bytes(); }
std::string describe(const LoopState* plan) { return existing(plan).loop.describe(); }

}  // namespace faltung::detail::step
