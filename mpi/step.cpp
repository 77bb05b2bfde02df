#include "mpi/step.hpp"

#include <algorithm>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "mpi/state.hpp"

namespace faltung::detail::distributed {

using step::Argument;

class Step::Planner {
 public:
  Planner(Step& made, const Executor& executor, const Pieces& pieces, const step::Arguments& arguments,
          const Options& options)
      : made_(made),
        share_(made.share_),
        executor_(executor),
        pieces_(pieces),
        blocks_(pieces.blocks),
        arguments_(arguments),
        options_(options) {}

  void operator()(mpi::Transport transport) {
    const ProcessGrid& grid = made_.grid_;
    std::vector<Excerpt> interior;
    std::vector<Patches> patches;
    grid.together([&] {
      made_.shared_inputs_ = share(blocks_.inputs, arguments_.inputs);
      made_.shared_outputs_ = share(blocks_.outputs, arguments_.outputs);
      interior = cut_interior();
      for (const Excerpt& rim : pieces_.rims) patches.push_back(reserve(rim));
    });
    share_.connect(executor_, transport);

    std::map<std::size_t, std::vector<int>> counts;
    for (std::size_t n = 0; n < arguments_.outputs.size(); ++n) {
      if (!pieces_.is_reduction(n) || arguments_.outputs[n].is_omitted) continue;
      const auto has_part = [&](const Excerpt& piece) { return piece.wanted()[n].has_value(); };
      counts[n] = grid.gather(
          static_cast<int>(std::ranges::count_if(interior, has_part) + std::ranges::count_if(pieces_.rims, has_part)));
    }
    grid.together([&] {
      for (const auto& [n, parts] : counts)
        made_.totals_.try_emplace(n, executor_, pieces_.step.node(pieces_.step.whole().results[n]), parts[grid.rank()],
                                  parts);
      for (const Excerpt& slab : interior) made_.interior_.push_back(plan(slab, nullptr));
      for (std::size_t n = 0; n < patches.size(); ++n) made_.rims_.push_back(plan(pieces_.rims[n], &patches[n]));
      executor_.synchronize();
      made_.description_ = share_.describe(*blocks_.leading, patches.size()) +
                           (interior.empty() ? "" : made_.interior_.front().schedule->description());
    });
  }

 private:
  std::vector<int> share(const std::vector<std::optional<Partition>>& partitions, std::span<const Argument> list) {
    std::vector<int> numbers;
    for (std::size_t n = 0; n < list.size(); ++n)
      numbers.push_back(partitions[n] && !list[n].is_omitted ? share_.add(*partitions[n], list[n].array) : -1);
    return numbers;
  }

  /// Beside slabs, a rim is one more: it finds in the blocks what it reads only at its own indices.
  Patches reserve(const Excerpt& rim) {
    Patches patches;
    for (std::size_t n = 0; n < arguments_.inputs.size(); ++n) {
      auto& patch = patches.inputs.emplace_back();
      if (!rim.held(n) ||
          (made_.has_slabs_ && !made_.is_filtered_[n] && contains(blocks_.inputs[n]->block(), *rim.held(n))))
        continue;
      patch = share_.gather(made_.shared_inputs_[n], *rim.held(n), *rim.needed(n), pieces_.needs_corners(n));
    }
    for (std::size_t n = 0; n < arguments_.outputs.size(); ++n) {
      auto& patch = patches.outputs.emplace_back();
      if (rim.computed()[n] != rim.wanted()[n])
        patch = share_.scatter(made_.shared_outputs_[n], *rim.computed()[n], *rim.wanted()[n], false);
    }
    return patches;
  }

  std::vector<Excerpt> cut_interior() {
    bool may_cut = !pieces_.rims.empty() && *executor_.stream == calling_thread();
    for (std::size_t output = 0; output < arguments_.outputs.size(); ++output) {
      for (std::size_t input = 0; input < arguments_.inputs.size(); ++input)
        may_cut = may_cut && made_.slabs_allow(arguments_, output, input);
    }
    std::vector<Excerpt> slabs = may_cut ? pieces_.slabs() : std::vector<Excerpt>();
    made_.has_slabs_ = !slabs.empty();
    if (slabs.empty() && pieces_.interior) slabs.push_back(*pieces_.interior);
    return slabs;
  }

  /// Appends the `part` of an array that has the box `held`, and returns the bytes from the one to the other.
  static Index add_part(std::vector<Argument>& list, TensorView array, const Box& held, const Box& part) {
    const Index offset = offset_of(part, held, array.strides) * array.element_bytes;
    array.data = static_cast<std::byte*>(array.data) + offset;
    array.extents = extents_of(part);
    list.emplace_back(array);
    return offset;
  }

  /// What has no patch lies in the caller's blocks.
  Piece plan(const Excerpt& excerpt, const Patches* patches) {
    Piece piece;
    for (const Argument& input : arguments_.inputs) piece.inputs.push_back(input.number ? input : nullptr);
    std::vector<Indices> strides;
    for (const auto& [input, box] : excerpt.loads()) {
      const std::size_t n = input;
      if (patches != nullptr && patches->inputs[n]) {
        const Patch& patch = *patches->inputs[n];
        add_part(piece.inputs, share_.view_of(made_.shared_inputs_[n], patch), patch.box, box);
      } else {
        const Index offset = add_part(piece.inputs, arguments_.inputs[n].array, blocks_.inputs[n]->block(), box);
        piece.bound_inputs.push_back({piece.inputs.size() - 1, n, offset});
      }
      strides.push_back(piece.inputs.back().array.strides);
    }
    for (std::size_t n = 0; n < arguments_.outputs.size(); ++n) {
      const std::optional<Box>& box = excerpt.computed()[n];
      if (!box) {
        piece.outputs.emplace_back(nullptr);
      } else if (pieces_.is_reduction(n)) {
        piece.outputs.emplace_back(made_.totals_.at(n).part(parts_[n]++));
      } else if (patches != nullptr && patches->outputs[n]) {
        piece.outputs.emplace_back(share_.view_of(made_.shared_outputs_[n], *patches->outputs[n]));
      } else {
        piece.bound_outputs.push_back(
            {n, n, add_part(piece.outputs, arguments_.outputs[n].array, blocks_.outputs[n]->block(), *box)});
      }
    }
    piece.schedule = std::make_shared<const step::Schedule>(
        executor_, excerpt.record(executor_, strides), step::Arguments{piece.inputs, piece.outputs}, options_, true);
    piece.workspace = piece.schedule->prime(executor_);
    piece.release();
    return piece;
  }

  Step& made_;
  Share& share_;
  const Executor& executor_;
  const Pieces& pieces_;
  const Distribution& blocks_;
  const step::Arguments& arguments_;
  const Options& options_;
  std::map<std::size_t, Index> parts_;  ///< of each reduction so far
};

step::Arguments Step::Piece::bind(const step::Arguments& given) {
  const auto point = [](std::vector<Argument>& list, const Binding& binding, std::span<const Argument> blocks) {
    const TensorView& block = blocks[binding.given].array;
    list[binding.own].array.data = static_cast<std::byte*>(block.data) + binding.offset;
    list[binding.own].array.storage = block.storage;
  };
  for (std::size_t n = 0; n < given.inputs.size(); ++n) inputs[n].number = given.inputs[n].number;
  for (const Binding& binding : bound_inputs) point(inputs, binding, given.inputs);
  for (const Binding& binding : bound_outputs) point(outputs, binding, given.outputs);
  return {inputs, outputs};
}

void Step::Piece::release() {
  for (const Binding& binding : bound_inputs) inputs[binding.own].array.storage = nullptr;
  for (const Binding& binding : bound_outputs) outputs[binding.own].array.storage = nullptr;
}

Step::Step(const Executor& executor, const ProcessGrid& grid, const Pieces& pieces, const step::Arguments& arguments,
           const Options& options, mpi::Transport transport)
    : grid_(grid),
      share_(grid),
      is_filtered_(arguments.inputs.size()),
      whole_(pieces.step.whole().recording),
      numbers_(whole_->numbers) {
  for (int n = 0; n < std::ssize(whole_->nodes); ++n) {
    if (whole_->nodes[n].op == Op::load && pieces.step.is_filtered(n)) is_filtered_[whole_->nodes[n].index] = true;
  }
  Planner(*this, executor, pieces, arguments, options)(transport);
}

bool Step::slabs_allow(const step::Arguments& arguments, std::size_t output, std::size_t input) const {
  const TensorView& written = arguments.outputs[output].array;
  const TensorView& read = arguments.inputs[input].array;
  return shared_outputs_[output] < 0 || shared_inputs_[input] < 0 ||
         (!is_filtered_[input] && are_the_same(written, read)) || !may_overlap(written, read);
}

void Step::check(const Executor& executor, const step::Arguments& arguments) {
  whole_->bind(arguments.inputs, numbers_);
  const auto check_piece = [&](Piece& piece) {
    if (executor.space == nullptr && piece.schedule->needs_kokkos())
      fail(ErrorCode::unsupported, "plan: its engine is portable, which needs a Kokkos execution space, not a stream");
    const std::unique_ptr<Piece, void (*)(Piece*)> release(&piece, [](Piece* bound) { bound->release(); });
    const step::Arguments own = piece.bind(arguments);
    for (const Binding& output : piece.bound_outputs) {
      for (const Binding& input : piece.bound_inputs) {
        if (piece.schedule->serves(own, output.own, input.own) &&
            (!has_slabs_ || slabs_allow(arguments, output.given, input.given)))
          continue;
        reject(step::name_of("output", output.given), ": it overlaps ", step::name_of("input", input.given),
               ", but the plan was made for arrays that do not, or that overlap in another way");
      }
    }
  };
  std::ranges::for_each(interior_, check_piece);
  std::ranges::for_each(rims_, check_piece);
}

void Step::run(const Executor& executor, const step::Arguments& arguments, Attempt& attempt) {
  for (const auto& [numbers, list] :
       {std::pair{&shared_inputs_, arguments.inputs}, {&shared_outputs_, arguments.outputs}}) {
    for (std::size_t n = 0; n < list.size(); ++n) {
      if ((*numbers)[n] >= 0) share_.bind((*numbers)[n], list[n].array);
    }
  }
  const auto run_all = [&](std::vector<Piece>& pieces) {
    for (Piece& piece : pieces) {
      if (&pieces == &interior_) share_.give_turn(executor);
      const std::unique_ptr<Piece, void (*)(Piece*)> release(&piece, [](Piece* bound) { bound->release(); });
      piece.schedule->run(executor, piece.bind(arguments), piece.workspace);
    }
  };
  share_.run(
      executor, attempt, [&] { run_all(interior_); }, [&] { run_all(rims_); });
  if (!totals_.empty()) attempt([&] { executor.synchronize(); });
  for (auto& [n, total] : totals_) total.finish(executor, grid_, arguments.outputs[n].array, attempt);
}

namespace {

class StepState final : public State {
 public:
  StepState(const Executor& executor, MPI_Comm communicator, const step::Function& function,
            const step::Arguments& arguments, const Options& options, mpi::Transport transport)
      : State(executor, communicator),
        inputs_(arguments.inputs.begin(), arguments.inputs.end()),
        outputs_(arguments.outputs.begin(), arguments.outputs.end()) {
    const Distribution blocks(executor, grid, function, arguments, options, false);
    std::optional<Pieces> pieces;
    grid.together([&] { pieces.emplace(blocks, blocks.whole, arguments.outputs); });
    halos = pieces->halos;
    description = step_.emplace(executor, grid, *pieces, arguments, options, transport).description();
  }

  void run_step(const Executor& executor, const step::Arguments& arguments) override {
    start(executor, [&] {
      step::check_like(inputs_, arguments.inputs, "input");
      step::check_like(outputs_, arguments.outputs, "output");
      step::check_call(executor, arguments, {});
      step_->check(executor, arguments);
    });
    Attempt attempt;
    step_->run(executor, arguments, attempt);
    grid.settle(attempt.error());
  }

 private:
  std::vector<step::Planned> inputs_;
  std::vector<step::Planned> outputs_;
  std::optional<Step> step_;
};

}  // namespace

std::shared_ptr<State> make_step(const Executor& executor, MPI_Comm grid, const step::Function& function,
                                 const step::Arguments& arguments, const Options& options, mpi::Transport transport) {
  return std::make_shared<StepState>(executor, grid, function, arguments, options, transport);
}

}  // namespace faltung::detail::distributed
