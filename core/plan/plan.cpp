#include <algorithm>
#include <exception>
#include <mutex>

#include <faltung/halo.hpp>

#include "backends/modules/embedded.hpp"
#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"
#include "core/plan/planner.hpp"
#include "core/plan/program.hpp"
#include "kernels/model/taps.hpp"

namespace faltung::detail {
namespace {

/// A Program, or the reason why there is none.
struct Attempt {
  std::shared_ptr<const Program> program;
  std::exception_ptr error;
};

/// What the planner asks of the functors that a plan was made with.
struct AbsentFunctors final : Fusion {
  void launch(const portable::Tiler& /*tiler*/, const Operands& /*operands*/) const override {}
  std::string describe(const portable::Tiler& /*tiler*/) const override {
    return "kernel: portable\ntile: as before\n";
  }
  void lend(const Problem& /*problem*/, const Operands& /*operands*/,
            const std::function<void(const host::CuboidAccess&)>& /*use*/) const override {}
  void pack(const Packing& /*packing*/, void* /*packed*/, bool /*on_host*/) const override {}
};

/// Whether the sums, the rewrites or the kernels of a call go by the values of its weights.
bool depends_on_weights(const Problem& problem) {
  return holds_integers(problem.sum_type) || problem.renormalize || problem.form == Form::sparse ||
         (problem.form == Form::separable && !problem.fill.is(0));
}

/// What decides its kernels.
Digest choices_for(const Canonical& settled, const void* weights) {
  Hasher hasher;
  for (const std::uint64_t word : settled.graph.digest()) hasher.add(word);
  const Problem& problem = settled.whole().problem;
  if (weights == nullptr || problem.weight_type == ElementType::other) return hasher.digest();
  if (problem.form == Form::sparse)
    hasher.add(std::as_bytes(std::span<const Index>(nonzero_weights(problem, weights))));
  const void* const first = static_cast<const std::byte*>(weights) + settled.whole().weights.offset;
  return hasher.add(problem.renormalize && presence_tells_absence(problem, first) ? 1 : 0).digest();
}

TensorView without_storage(TensorView view) {
  view.storage = nullptr;
  return view;
}

}  // namespace

/// A plan that is made with arrays may be run with functors, and the other way round, so it prepares for both.
class PlanState {
 public:
  /// After an `earlier` plan of the same call, it takes only kernels that are there.
  PlanState(const Executor& executor, const Call& call, const Canonical& canonical, const PlanState* earlier = nullptr)
      : operation_(call.operation),
        input_(without_storage(call.arrays.input)),
        output_(without_storage(call.arrays.output)),
        options_(call.options),
        graph_(canonical.graph),
        home_(executor) {
    if (const Fusion* const fusion = call.arrays.fusion) static_cast<Fusion&>(functors_.emplace()) = *fusion;
    Weights weights;
    if (!canonical.empty()) {
      weights = Weights(executor, call, canonical);
      weights.read_back(executor);
      weights.upload(executor);
    }
    halo_ = halo_of(canonical, weights.on_host().data);
    if (!canonical.empty() && may_overlap(whole(), call.arrays)) distance_ = distance_between(call.arrays);

    Reasons reasons;
    const auto settled = [&](bool has_functors) {
      std::pair own(canonical, weights);
      own.first.whole().problem.has_functors = has_functors;
      own.second.settle_types(own.first);
      if (!canonical.empty()) own.second.upload(executor);
      return own;
    };
    Options options = call.options;
    const auto prepare = [&](const Engines& engines, const std::pair<Canonical, Weights>& sums) {
      const auto& [own, packed] = sums;
      auto program = program_for({executor, call.arrays, options, engines, own.outputs, &reasons}, own.graph, packed);
      alignment_ = std::max(alignment_, program->alignment(own.whole().problem.sum_type));
      workspace_bytes_ = std::max(workspace_bytes_, program->workspace_bytes);
      return program;
    };
    const Engines engines = engines_for(executor, call.options.engine, whole().problem.has_functors);
    const auto usual = settled(whole().problem.has_functors);
    const Digest choices = choices_for(usual.first, usual.second.values());
    choices_ = earlier != nullptr ? earlier->choices_ : choices;
    if (choices != choices_) options.specialize = Specialize::never;
    const auto program = prepare(engines, usual);
    reasons.engine = engines.describe(executor);
    if (executor.on_gpu()) reasons.fallbacks.add("compiled at run time", embedded_fallback(executor.stream->device()));
    description_ = detail::describe(*program, reasons);
    // Without functors, the portable engine runs the same launches.
    with_arrays_ = with_functors_.program = program;
    if (!whole().problem.has_functors && engines.with_functors != nullptr) {
      const auto sums = settled(true);
      try {
        with_functors_.program = prepare(engines_for(executor, call.options.engine, true), sums);
      } catch (const Error&) {
        with_functors_.error = std::current_exception();
      }
    }

    if (workspace_bytes_ > 0) workspace_ = executor.allocate(workspace_bytes_);
    prime(executor, program, workspace_);
    executor.synchronize();
  }

  std::shared_ptr<const PlanState> with_weights(const Executor& executor, const FilterView& filter) const {
    home_.check(executor, with_arrays_->needs_kokkos);
    if (whole().problem.sum_type == ElementType::other)
      fail(ErrorCode::unsupported, "set_weights: it needs the standard element types");
    if (executor.stream && executor.stream->capturing())
      fail(ErrorCode::unsupported, "set_weights: the stream is capturing, and a graph cannot change a plan");
    const Call call{operation_, {input_, output_, functors_ ? &*functors_ : nullptr}, filter, options_};
    const Canonical canonical = canonicalize(executor, call, Addressed::later);
    if (canonical.graph != graph_) {
      reject("filter: its form, extents or type, or the indices that repeat a bank's filters, are not those that the ",
             "plan was made for");
    }
    if (canonical.empty() || depends_on_weights(whole().problem) || !with_arrays_->primers.empty())
      return std::make_shared<const PlanState>(executor, call, canonical, this);

    Weights weights(executor, call, canonical);
    const auto reads_host_weights = [](const Launch& launch) {
      return launch.node.problem.form != Form::copy && !launch.kernel->needs_weights_in_memory();
    };
    // Nothing orders a run on another host stream after the packing on this one.
    if (executor.on_host() || std::ranges::any_of(with_arrays_->launches, reads_host_weights))
      weights.read_back(executor);
    const auto renewed = [&](const Program& old) {
      const auto program = std::make_shared<Program>(old);
      const bool derives = graph_.is_adjoint() || !old.packings.empty();
      if (!derives) weights.upload(executor);
      program->weights = derives ? weights.derived(executor, old.packings) : weights;
      program->weights.upload(executor);
      return program;
    };
    const auto plan = std::make_shared<PlanState>(*this);
    plan->with_arrays_ = plan->with_functors_.program = renewed(*with_arrays_);
    if (with_functors_.program != with_arrays_) plan->with_functors_.program = renewed(*with_functors_.program);
    if (!executor.stream) executor.synchronize();
    return plan;
  }

  void run(const Executor& executor, const Arrays& arrays, const TensorView* workspace) const {
    if (arrays.fusion != nullptr && with_functors_.error) std::rethrow_exception(with_functors_.error);
    const auto& program = arrays.fusion != nullptr ? with_functors_.program : with_arrays_;
    if (arrays.fusion == nullptr && whole().problem.sum_type == ElementType::other) {
      fail(ErrorCode::unsupported,
           "plan: it sums in an unusual type, which a Plan<> does not know; keep the type that ",
           "plan_correlate or plan_convolve returned");
    }
    home_.check(executor, program->needs_kokkos);
    require_like(input_, arrays.input, "input");
    require_like(output_, arrays.output, "output");
    check_memory(executor, arrays);
    check_sink(arrays, whole().problem);
    if (program->launches.empty()) return;
    check_overlap(arrays, *program);

    if (program->workspace_bytes == 0) return execute(executor, program, arrays, {});
    if (workspace != nullptr) return execute(executor, program, arrays, borrow(executor, arrays, *workspace));
    const std::scoped_lock lock(*workspace_mutex_);
    execute(executor, program, arrays, workspace_);
    if (!executor.stream) executor.synchronize();  // such a space has no events to order the next execution by
  }

  Index workspace_bytes() const { return workspace_bytes_; }
  const Halo& halo() const { return halo_; }
  const std::string& describe() const { return description_; }

 private:
  void check_overlap(const Arrays& arrays, const Program& program) const {
    if (program.serves_any_overlap || distance_ == distance_between(arrays)) return;
    if (may_overlap(whole(), arrays)) {
      reject("plan: input and output overlap, but it was made for arrays that ",
             distance_ ? "overlap in another way" : "do not");
    }
  }

  Allocation borrow(const Executor& executor, const Arrays& arrays, const TensorView& workspace) const {
    if (may_overlap(workspace, arrays.input) || may_overlap(workspace, arrays.output)) {
      reject("workspace: it overlaps the input or the output");
    }
    return borrow_workspace(executor, workspace, workspace_bytes_, alignment_);
  }

  const Node& whole() const { return graph_.nodes.front(); }

  // The call, but for its weights. Its addresses tell only how the arrays were aligned, and how they overlapped.
  Operation operation_;
  TensorView input_;
  TensorView output_;
  std::optional<AbsentFunctors> functors_;
  Options options_;
  Graph graph_;
  Digest choices_{};  ///< for the weights that it was first made with
  Home home_;
  std::optional<Index> distance_;  ///< from the input to the output that it was made for, if they overlap
  Halo halo_;
  std::shared_ptr<const Program> with_arrays_;
  Attempt with_functors_;
  std::string description_;
  Index workspace_bytes_ = 0;
  int alignment_ = 1;  ///< of the workspace
  Allocation workspace_;
  std::shared_ptr<std::mutex> workspace_mutex_ = std::make_shared<std::mutex>();
};

std::shared_ptr<const PlanState> make_plan(const Executor& executor, const Call& call) {
  return make_plan_of(executor, call, canonicalize(executor, call));
}

std::shared_ptr<const PlanState> make_plan_of(const Executor& executor, const Call& call, const Canonical& canonical) {
  return std::make_shared<const PlanState>(executor, call, canonical);
}

void run_plan(const PlanState* plan, const Executor& executor, const Arrays& arrays, const TensorView* workspace) {
  existing(plan).run(executor, arrays, workspace);
}

std::shared_ptr<const PlanState> with_weights(const PlanState* plan, const Executor& executor,
                                              const FilterView& filter) {
  const MarkedReleases releases(executor.stream);
  return existing(plan).with_weights(executor, filter);
}

std::size_t plan_workspace_bytes(const PlanState* plan) { return existing(plan).workspace_bytes(); }

Halo plan_halo(const PlanState* plan) { return existing(plan).halo(); }

std::string describe_plan(const PlanState* plan) { return existing(plan).describe(); }

}  // namespace faltung::detail
