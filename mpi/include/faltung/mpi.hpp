// Plans over an array whose blocks lie on the ranks of a Cartesian communicator.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <faltung/detail/distributed.hpp>
#include <faltung/faltung.hpp>

namespace faltung::mpi {

/// One rank's share of a correlation or convolution of the whole array. It owns a duplicate of the communicator, the
/// weights and all buffers, so running it allocates nothing. It serves any blocks of the types, extents and strides
/// that it was made for, from one thread at a time. All ranks run and destroy their plans in the same order.
///
/// `Plan<>` holds any distributed plan.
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

  /// Exchanges the halos while the interior is computed, and then does the rim. It returns once the messages have
  /// arrived; the sums are asynchronous on `exec`. The output may be a `sink`, which gets the block's own indices.
  /// If it fails on one rank, it throws on all.
  template <class Exec, class Input, class Output>
  void operator()(const Exec& exec, const Input& input, const Output& output) const {
    static_assert(!detail::is_source<Input>, "faltung: the input of a distributed plan must be an array, not a source");
    if constexpr (detail::check_arrays<Exec, Shape, Input, Output>()) {
      const detail::SpaceOf<Exec> space(exec);
      detail::with_arrays<Shape>(exec, input, output, [&](const detail::Arrays& arrays) {
        detail::distributed::run(state_.get(), space.executor(), arrays);
      });
    }
  }

  /// How far the filter reaches beyond a block.
  Halo halo() const { return detail::distributed::halo(state_.get()); }

  /// Lines of `key: value` for people to read: this rank's messages and bytes, and the plan of its interior.
  std::string describe() const { return detail::distributed::describe(state_.get()); }

 private:
  template <class>
  friend class Plan;
  friend struct detail::Insider;

  explicit Plan(std::shared_ptr<detail::distributed::State> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::distributed::State> state_;
};

/// One rank's share of a step on whole arrays. It keeps the promises of a Plan, and its numbers may have any values.
class StepPlan {
 public:
  StepPlan() = default;
  StepPlan(StepPlan&&) noexcept = default;
  StepPlan& operator=(StepPlan&&) noexcept = default;
  ~StepPlan() = default;

  /// Runs it, with one message for each neighbour. It waits for `exec` if the step has reductions.
  template <class Exec>
  void operator()(const Exec& exec, const detail::ArgumentList& inputs, const detail::ArgumentList& outputs) const {
    detail::distributed::run_step(state_.get(), detail::step::space_of(exec).executor(), {inputs, outputs});
  }

  /// How far the step reaches beyond a block of one input, through all nested filters; or the most for any input.
  Halo halo(Index input) const { return detail::distributed::halo(state_.get(), input); }
  Halo halo() const { return detail::distributed::halo(state_.get()); }

  std::string describe() const { return detail::distributed::describe(state_.get()); }

 private:
  friend struct detail::Insider;

  explicit StepPlan(std::shared_ptr<detail::distributed::State> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::distributed::State> state_;
};

/// One rank's share of a loop. It keeps the promises of a StepPlan.
class LoopPlan {
 public:
  LoopPlan() = default;
  LoopPlan(LoopPlan&&) noexcept = default;
  LoopPlan& operator=(LoopPlan&&) noexcept = default;
  ~LoopPlan() = default;

  /// Runs a number of steps that is the same on all ranks, or else as many as it was made for.
  template <class Exec>
  void operator()(const Exec& exec, const detail::ArgumentList& inputs, std::optional<Index> steps = {}) const {
    detail::distributed::run_loop(state_.get(), detail::step::space_of(exec).executor(), inputs, steps);
  }

  /// The most steps that share one exchange.
  Index depth() const { return detail::distributed::depth(state_.get()); }

  std::string describe() const { return detail::distributed::describe(state_.get()); }

 private:
  friend struct detail::Insider;

  explicit LoopPlan(std::shared_ptr<detail::distributed::State> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::distributed::State> state_;
};

}  // namespace faltung::mpi

namespace faltung::detail::distributed {

template <class Exec, class Input, class Filter, class Output>
auto plan(Operation operation, const Exec& exec, MPI_Comm grid, const Input& input, const Filter& filter,
          const Output& output, const Options& options, mpi::Transport transport) {
  static_assert(!is_source<Input>, "faltung: the input of a distributed plan must be an array, not a source");
  if constexpr (check_call<Exec, Input, Filter, Output>()) {
    const auto make = [&](const Executor& executor, const Call& call) {
      return make_state(executor, grid, call, transport);
    };
    return Insider::make<mpi::Plan<ShapeOf<Filter>>>(with_call(operation, exec, input, filter, output, options, make));
  } else {
    return mpi::Plan<>();
  }
}

template <class Input, class Filter>
Indices extents_for(Operation operation, MPI_Comm grid, const Input& input, const Filter& filter,
                    const Options& options) {
  static_assert(Readable<Input>, "faltung: the input must be a Kokkos View or a tensor(...)");
  if constexpr (Readable<Input> && check_filter<Filter>()) {
    return output_extents(operation, grid, erase(input), outline_of(filter), options);
  } else {
    return {};
  }
}

}  // namespace faltung::detail::distributed

namespace faltung::mpi {

/// Plans `correlate` of the whole array. Dimension d of the Cartesian communicator `grid` splits axis d; `input` and
/// `output` are this rank's blocks, without ghost cells, and may be uneven or empty. The filter and the options are
/// those of the whole array, and the same on all ranks.
///
/// It is collective. If anything is wrong on one rank, all of them throw the same Error.
template <class Exec, class Input, class Filter, class Output>
[[nodiscard]] auto plan_correlate(const Exec& exec, MPI_Comm grid, const Input& input, const Filter& filter,
                                  const Output& output, const Options& options = {},
                                  Transport transport = Transport::through_host) {
  return detail::distributed::plan(detail::Operation::correlate, exec, grid, input, filter, output, options, transport);
}

/// Plans `convolve` in the same way.
template <class Exec, class Input, class Filter, class Output>
[[nodiscard]] auto plan_convolve(const Exec& exec, MPI_Comm grid, const Input& input, const Filter& filter,
                                 const Output& output, const Options& options = {},
                                 Transport transport = Transport::through_host) {
  return detail::distributed::plan(detail::Operation::convolve, exec, grid, input, filter, output, options, transport);
}

/// Plans `evaluate` on whole arrays, whose extents and positions the function sees. The arrays of the most axes are
/// this rank's blocks, and those of fewer are whole on each rank. Every rank gets each reduction of all blocks.
///
/// It is collective, and the function must record the same on all ranks.
template <class Exec, class Function>
[[nodiscard]] StepPlan plan_evaluate(const Exec& exec, MPI_Comm grid, const Function& function,
                                     const detail::ArgumentList& inputs, const detail::ArgumentList& outputs,
                                     const Options& options = {}, Transport transport = Transport::through_host) {
  return detail::Insider::make<StepPlan>(detail::distributed::make_step(detail::step::space_of(exec).executor(), grid,
                                                                        detail::step::function_of(function),
                                                                        {inputs, outputs}, options, transport));
}

/// Plans `iterate` in the same way. Where it pays, several steps share one exchange of deeper halos.
template <class Exec, class Function>
[[nodiscard]] LoopPlan plan_iterate(const Exec& exec, MPI_Comm grid, const Function& function,
                                    const detail::ArgumentList& inputs, Index steps, const Options& options = {},
                                    Transport transport = Transport::through_host) {
  return detail::Insider::make<LoopPlan>(detail::distributed::make_loop(detail::step::space_of(exec).executor(), grid,
                                                                        detail::step::function_of(function), inputs,
                                                                        steps, options, transport));
}

/// The same for any number of steps, which each run then gives.
template <class Exec, class Function>
[[nodiscard]] LoopPlan plan_iterate(const Exec& exec, MPI_Comm grid, const Function& function,
                                    const detail::ArgumentList& inputs, const Options& options = {},
                                    Transport transport = Transport::through_host) {
  return detail::Insider::make<LoopPlan>(detail::distributed::make_loop(detail::step::space_of(exec).executor(), grid,
                                                                        detail::step::function_of(function), inputs,
                                                                        std::nullopt, options, transport));
}

/// The extents of this rank's block of the output of `correlate`: the outputs whose anchor lies on its samples, or
/// nearest to them. With `Extent::same`, stride 1 and no ghost side they are the input's. It is collective.
template <class Input, class Filter>
[[nodiscard]] Indices output_extents(MPI_Comm grid, const Input& input, const Filter& filter,
                                     const Options& options = {}) {
  return detail::distributed::extents_for(detail::Operation::correlate, grid, input, filter, options);
}

/// The same for `convolve`.
template <class Input, class Filter>
[[nodiscard]] Indices convolve_extents(MPI_Comm grid, const Input& input, const Filter& filter,
                                       const Options& options = {}) {
  return detail::distributed::extents_for(detail::Operation::convolve, grid, input, filter, options);
}

}  // namespace faltung::mpi
