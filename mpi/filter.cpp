// A distributed filter is a few ordinary plans: one for each slab of the interior, and one for each rim.
#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"
#include "mpi/agreement.hpp"
#include "mpi/reach.hpp"
#include "mpi/share.hpp"
#include "mpi/state.hpp"

namespace faltung::detail::distributed {
namespace {

/// The View of a sink may be a bare shape.
bool overlaps(const Arrays& arrays) {
  return arrays.output.data != nullptr && may_overlap(arrays.input, arrays.output);
}

class FilterState final : public State {
 public:
  FilterState(const Executor& executor, MPI_Comm communicator, const Call& call, mpi::Transport transport)
      : State(executor, communicator),
        inputs_(grid, call.arrays.input, "input", Partition::Role::input),
        outputs_(grid, call.arrays.output, "output", Partition::Role::output),
        input_(layout_of(call.arrays.input)),
        output_(layout_of(call.arrays.output)),
        in_place_(overlaps(call.arrays)),
        agreement_(agree(grid, inputs_, outputs_, executor, call)),
        reach_(agreement_.canonical),
        share_(grid) {
    halos = {agreement_.halo};
    share_.add(inputs_, input_);
    share_.add(outputs_, output_);
    std::optional<Box> interior;
    grid.together([&] { interior = divide(call); });
    share_.connect(executor, transport);
    grid.together([&] {
      if (interior) plan_interior(executor, call, *interior);
      for (Rim& rim : rims_) plan_rim(executor, call, rim);
      executor.synchronize();
      description = share_.describe(inputs_, rims_.size()) + (slabs_.empty() ? "" : describe_plan(slabs_[0].get()));
    });
  }

  void run(const Executor& executor, const Arrays& arrays) override {
    start(executor, [&] { check(executor, arrays); });
    share_.bind(input, arrays.input);
    share_.bind(output, arrays.output);
    const auto interior = [&] {
      for (const auto& slab : slabs_) {
        share_.give_turn(executor);
        run_plan(slab.get(), executor, arrays, nullptr);
      }
    };
    const auto rims = [&] {
      for (const Rim& rim : rims_)
        run_plan(rim.plan.get(), executor, {rim.input, rim.spill ? rim.output : arrays.output, arrays.fusion}, nullptr);
    };
    Attempt attempt;
    share_.run(executor, attempt, interior, rims);
    grid.settle(attempt.error());
  }

 private:
  enum { input, output };

  struct Rim {
    Patch samples;
    Box outputs;
    std::optional<Patch> spill = {};  ///< for outputs that are more than the rim's own
    TensorView input = {};
    TensorView output = {};
    std::shared_ptr<const PlanState> plan = {};
  };

  /// Lists the rims, and returns the interior.
  std::optional<Box> divide(const Call& call) {
    const Box written = intersection(outputs_.block(), agreement_.window);
    if (volume(written) == 0) return std::nullopt;
    run_on_ = reach_.may_run_on();
    for (int a = 0; a < input_.rank(); ++a)
      run_on_[a] = run_on_[a] && length(inputs_.block()[a]) < inputs_.extents()[a];
    std::optional<Box> interior = interior_of(written, outputs_.extents(), [&](const Box& box) {
      const Box closed = reach_.closed(box, run_on_);
      return contains(written, closed) && contains(inputs_.block(), reach_.needed(closed, run_on_));
    });
    if (interior) interior = reach_.closed(*interior, run_on_);

    const bool corners = agreement_.halo.corners || !reach_.keeps_places() || inputs_.block() != outputs_.block();
    for (const Box& box : rims_of(written, interior, inputs_.order())) {
      if (volume(box) == 0) continue;
      const Box closed = reach_.closed(box, run_on_);
      const Box samples = reach_.needed(closed, run_on_);
      Rim& rim = rims_.emplace_back(Rim{share_.gather(input, samples, samples, corners), closed});
      if (closed == box) continue;
      if (call.arrays.fusion != nullptr)
        fail(ErrorCode::unsupported, "output: it is a sink, but the adjoint folds sums back beyond this block's rim");
      rim.spill = share_.scatter(output, closed, box, !call.options.beta.is_zero());
    }
    return interior;
  }

  /// The call for some outputs, where the input's array has the box `held` and the output's has `written`.
  Canonical part(const Box& outputs, const Arrays& arrays, const Box& held, const Box& written) const {
    const Box samples = reach_.needed(outputs, run_on_);
    Canonical canonical = reach_.restricted(outputs, samples, arrays.input.strides, arrays.output.strides);
    Node& node = canonical.whole();
    node.input.advance(offset_of(samples, held, arrays.input.strides));
    node.output.advance(offset_of(outputs, written, arrays.output.strides));
    for (Axis& axis : std::span(node.problem.axes, node.problem.rank))
      axis.first_index = outputs[axis.user_axis].begin - written[axis.user_axis].begin;
    return canonical;
  }

  void plan_interior(const Executor& executor, const Call& call, const Box& interior) {
    const Index axis = inputs_.order()[0];
    std::vector<Box> slabs{interior};
    if (share_.wants_turns(executor) && !in_place_ && !call.options.adjoint)
      slabs = slabs_of(interior, axis, reach_.axis(axis).reach());
    const auto fits = [&](const Box& slab) { return contains(inputs_.block(), reach_.needed(slab, run_on_)); };
    if (!std::all_of(slabs.begin(), slabs.end(), fits)) slabs = {interior};
    for (const Box& slab : slabs)
      slabs_.push_back(make_plan_of(executor, call, part(slab, call.arrays, inputs_.block(), outputs_.block())));
  }

  void plan_rim(const Executor& executor, const Call& call, Rim& rim) const {
    rim.input = share_.view_of(input, rim.samples);
    if (rim.spill) rim.output = share_.view_of(output, *rim.spill);
    const Arrays arrays{rim.input, rim.spill ? rim.output : call.arrays.output, call.arrays.fusion};
    rim.plan = make_plan_of(executor, {call.operation, arrays, call.filter, call.options},
                            part(rim.outputs, arrays, rim.samples.box, rim.spill ? rim.outputs : outputs_.block()));
  }

  void check(const Executor& executor, const Arrays& arrays) const {
    require_like(input_, arrays.input, "input");
    require_like(output_, arrays.output, "output");
    check_memory(executor, arrays);
    if (!in_place_ && overlaps(arrays))
      reject("plan: input and output overlap, but it was made for arrays that do not");
  }

  Partition inputs_;
  Partition outputs_;
  TensorView input_;
  TensorView output_;
  bool in_place_;
  Agreement agreement_;
  Reach reach_;
  Axes run_on_;
  Share share_;
  std::vector<std::shared_ptr<const PlanState>> slabs_;
  std::vector<Rim> rims_;
};

}  // namespace

std::shared_ptr<State> make_state(const Executor& executor, MPI_Comm grid, const Call& call, mpi::Transport transport) {
  return std::make_shared<FilterState>(executor, grid, call, transport);
}

Indices output_extents(Operation operation, MPI_Comm grid, const TensorView& input, const FilterView& filter,
                       const Options& options) {
  const ProcessGrid ranks(grid);
  ranks.settle(nullptr);
  const Partition partition(ranks, input, "input", Partition::Role::input);
  Indices extents;
  ranks.together([&] {
    const Geometry geometry = resolve_geometry(operation, partition.outline(input), filter, options);
    for (const Axis& axis : std::span(geometry.axes, geometry.rank))
      extents.push_back(length(partition.outputs(axis, options.adjoint)));
  });
  return extents;
}

}  // namespace faltung::detail::distributed
