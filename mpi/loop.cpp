// A distributed loop, as passes that each do one step or several with one exchange. As on one rank, they come in pairs:
// one takes the state from the caller's blocks to its stopover, and the next takes it back.
#include "core/step/loop.hpp"

#include <algorithm>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "core/step/halo.hpp"
#include "mpi/depth.hpp"
#include "mpi/state.hpp"
#include "mpi/step.hpp"

namespace faltung::detail::distributed {
namespace {

using step::Argument;

/// So many passes may run before the ranks hear of a failure.
constexpr Index passes_between_verdicts = 256;

class LoopState final : public State {
 public:
  LoopState(const Executor& executor, MPI_Comm communicator, const step::Function& function,
            std::span<const Argument> inputs, std::optional<Index> steps, const Options& options,
            mpi::Transport transport)
      : State(executor, communicator), planned_(inputs.begin(), inputs.end()), steps_(steps) {
    const Distribution blocks(executor, grid, function, {inputs, {}}, options, true);
    results_ = blocks.whole.results;
    halos = step::halos_of(blocks.whole, inputs.size());
    for (const int n : results_) is_reduction_.push_back(blocks.whole.recording->nodes[n].op == Op::reduce);
    const bool is_fed = step::feeds_back_a_reduction(blocks.whole);
    reduces_last_ = !is_fed && std::ranges::count(is_reduction_, true) > 0;
    grid.together([&] {
      copying_ = copying(inputs);
      step::check_loop(executor, copying_, inputs, steps, options);
    });
    require_the_same(steps.value_or(-1));
    if (!is_fed) depth = best_depth(executor, grid, blocks, inputs, steps, options);

    place_state(blocks, inputs);
    grid.together([&] { allocate_copies(executor, inputs, options); });
    if (depth > 1) add_pass(executor, blocks, inputs, depth, false, options, transport);
    add_pass(executor, blocks, inputs, 1, is_fed, options, transport);
    if (reduces_last_) add_pass(executor, blocks, inputs, 1, true, options, transport);
    grid.together([&] { plan_return(executor, inputs, options); });
    description =
        join({passes_.front().there->description(), "depth: ", depth, "\ncopies: ", copies_bytes_, " bytes\n"});
    release();
  }

  void run_loop(const Executor& executor, std::span<const Argument> inputs, std::optional<Index> asked) override {
    const std::unique_ptr<LoopState, void (*)(LoopState*)> releasing(this, [](LoopState* own) { own->release(); });
    start(executor, [&] {
      if (!asked && !steps_) reject("steps: the plan was made for any number, so each run must give one");
      step::check_like(planned_, inputs, "input");
      step::check_loop(executor, copying_, inputs, asked, {});
      lay_out(inputs);
      passes_.back().there->check(executor, {inputs, written(away_, passes_.back())});
    });
    Index steps = asked.value_or(steps_.value_or(0));
    require_the_same(steps);
    Attempt attempt;
    Index count = 0;
    for (Pass& pass : passes_) {
      const Index kept = reduces_last_ && !pass.reduces ? 1 : 0;
      for (; steps >= pass.depth + kept; steps -= pass.depth) {
        count % 2 == 0 ? pass.there->run(executor, {inputs, written(away_, pass)}, attempt)
                       : pass.back->run(executor, {away_, written(inputs, pass)}, attempt);
        if (++count % passes_between_verdicts == 0) grid.settle(attempt.error());
      }
    }
    const std::size_t states = results_.size();
    if (count % 2 == 1 && return_)
      attempt([&] { return_->run(executor, {std::span(away_).first(states), inputs.first(states)}, workspace_); });
    grid.settle(attempt.error());
  }

 private:
  /// One of the caller's arrays, or else a copy.
  struct Stopover {
    int array = -1;
    TensorView copy = {};
    bool is_written = true;  ///< otherwise the result is an input that lies there already
  };

  struct Pass {
    Index depth;
    bool reduces;
    std::shared_ptr<Step> there = {};
    std::shared_ptr<Step> back = {};
  };

  void require_the_same(Index steps) const {
    const auto given = static_cast<double>(steps);
    if (grid.greatest(given) != -grid.greatest(-given)) reject("steps: their number differs between the ranks");
  }

  /// The step whose results are the state as it is.
  step::Recorded copying(std::span<const Argument> inputs) const {
    const auto recording = std::make_shared<step::Recording>(nullptr, false);
    step::Recorded copies{recording, {}};
    for (const Argument& state : inputs.first(results_.size())) copies.results.push_back(recording->input(state));
    return copies;
  }

  void place_state(const Distribution& blocks, std::span<const Argument> inputs) {
    const auto are_alike = [&](int n, int other) {
      return on_all_ranks(inputs[n].array.type == inputs[other].array.type &&
                          inputs[n].array.strides == inputs[other].array.strides && blocks.own[n] == blocks.own[other]);
    };
    for (const step::Stopover& each : step::stopovers_of(blocks.whole, inputs.size(), depth > 1, are_alike))
      stopovers_.push_back({.array = each.array, .is_written = each.is_written});
  }

  void allocate_copies(const Executor& executor, std::span<const Argument> inputs, const Options& options) {
    for (std::size_t n = 0; n < stopovers_.size(); ++n) {
      if (stopovers_[n].array >= 0) continue;
      TensorView& copy = stopovers_[n].copy = layout_of(inputs[n].array);
      copy.strides = step::compact_strides(copy.extents, copy.strides);
      const Index bytes = volume(box_of(copy.extents)) * copy.element_bytes;
      if (static_cast<std::size_t>(copies_bytes_ += bytes) > options.workspace_limit) {
        fail(ErrorCode::out_of_memory, "workspace_limit: the loop needs at least ", copies_bytes_,
             " bytes, but the limit is ", options.workspace_limit);
      }
      if (bytes > 0) copy.place_in(state_of(Buffer<std::byte>(*executor.stream, bytes)));
    }
    lay_out(inputs);
  }

  void lay_out(std::span<const Argument> inputs) {
    away_.assign(inputs.begin(), inputs.end());
    for (std::size_t n = 0; n < stopovers_.size(); ++n)
      away_[n].array = stopovers_[n].array >= 0 ? inputs[stopovers_[n].array].array : stopovers_[n].copy;
  }

  /// The outputs of a pass that takes the state to these arrays.
  std::span<const Argument> written(std::span<const Argument> arrays, const Pass& pass) {
    written_.clear();
    for (std::size_t n = 0; n < stopovers_.size(); ++n)
      written_.push_back(stopovers_[n].is_written && (pass.reduces || !is_reduction_[n]) ? arrays[n] : nullptr);
    return written_;
  }

  /// The lists stay, so that a run allocates nothing, but not the caller's Buffers in them.
  void release() {
    away_.clear();
    written_.clear();
  }

  void add_pass(const Executor& executor, const Distribution& blocks, std::span<const Argument> inputs, Index steps,
                bool reduces, const Options& options, mpi::Transport transport) {
    Pass pass{steps, reduces};
    std::optional<Pieces> pieces;
    grid.together([&] {
      pieces.emplace(blocks, step::repeated(blocks.whole, blocks.whole_inputs, steps), written(away_, pass));
    });
    const auto way = [&](std::span<const Argument> from, std::span<const Argument> to) {
      return std::make_shared<Step>(executor, grid, *pieces, step::Arguments{from, written(to, pass)}, options,
                                    transport);
    };
    const bool is_symmetric = std::ranges::equal(inputs, away_, [](const Argument& home, const Argument& away) {
      return home.array.strides == away.array.strides;
    });
    pass.there = way(inputs, away_);
    pass.back = on_all_ranks(is_symmetric) ? pass.there : way(away_, inputs);
    passes_.push_back(pass);
  }

  void plan_return(const Executor& executor, std::span<const Argument> inputs, const Options& options) {
    std::vector<Argument> outputs;
    for (int n = 0; n < std::ssize(stopovers_); ++n) outputs.push_back(stopovers_[n].array == n ? nullptr : inputs[n]);
    if (std::ranges::all_of(outputs, &Argument::is_omitted)) return;
    return_ = std::make_shared<const step::Schedule>(
        executor, copying(away_), step::Arguments{std::span(away_).first(outputs.size()), outputs}, options, true);
    workspace_ = return_->prime(executor);
    executor.synchronize();
  }

  bool on_all_ranks(bool holds) const { return grid.greatest(holds ? 0 : 1) == 0; }

  std::vector<step::Planned> planned_;
  std::optional<Index> steps_;
  std::vector<int> results_;
  std::vector<bool> is_reduction_;
  bool reduces_last_ = false;  ///< then only the last step has the reductions
  step::Recorded copying_;
  std::vector<Stopover> stopovers_;
  Index copies_bytes_ = 0;
  std::vector<Pass> passes_;  ///< the deepest first
  std::shared_ptr<const step::Schedule> return_;
  Allocation workspace_;
  std::vector<Argument> away_;
  std::vector<Argument> written_;
};

}  // namespace

std::shared_ptr<State> make_loop(const Executor& executor, MPI_Comm grid, const step::Function& function,
                                 std::span<const Argument> inputs, std::optional<Index> steps, const Options& options,
                                 mpi::Transport transport) {
  return std::make_shared<LoopState>(executor, grid, function, inputs, steps, options, transport);
}

}  // namespace faltung::detail::distributed
