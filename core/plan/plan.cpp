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

namespace faltung::detail {
namespace {

/// A Program, or the reason why there is none.
struct Attempt {
  std::shared_ptr<const Program> program;
  std::exception_ptr error;
};

}  // namespace

/// A plan that is made with arrays may be run with functors, and the other way round, so it prepares for both.
class PlanState {
 public:
  PlanState(const Executor& executor, const Call& call, const Canonical& canonical)
      : input_(layout_of(call.arrays.input)), output_(layout_of(call.arrays.output)), home_(executor) {
    Weights weights;
    if (!canonical.empty()) {
      weights = Weights(executor, call, canonical);
      weights.read_back(executor);
      weights.upload(executor);
    }
    whole_ = canonical.whole();
    halo_ = halo_of(canonical, weights.on_host().data);
    if (!canonical.empty() && may_overlap(whole_, call.arrays)) distance_ = distance_between(call.arrays);

    Reasons reasons;
    const auto settled = [&](bool has_functors) {
      std::pair own(canonical, weights);
      own.first.whole().problem.has_functors = has_functors;
      own.second.settle_types(own.first);
      if (!canonical.empty()) own.second.upload(executor);
      return own;
    };
    const auto prepare = [&](const Engines& engines, const std::pair<Canonical, Weights>& sums) {
      const auto& [own, packed] = sums;
      auto program =
          program_for({executor, call.arrays, call.options, engines, own.outputs, &reasons}, own.graph, packed);
      alignment_ = std::max(alignment_, program->alignment(own.whole().problem.sum_type));
      workspace_bytes_ = std::max(workspace_bytes_, program->workspace_bytes);
      return program;
    };
    const Engines engines = engines_for(executor, call.options.engine, whole_.problem.has_functors);
    const auto program = prepare(engines, settled(whole_.problem.has_functors));
    reasons.engine = engines.describe(executor);
    if (executor.on_gpu()) reasons.fallbacks.add("compiled at run time", embedded_fallback(executor.stream->device()));
    description_ = detail::describe(*program, reasons);
    // Without functors, the portable engine runs the same launches.
    with_arrays_ = with_functors_.program = program;
    if (!whole_.problem.has_functors && engines.with_functors != nullptr) {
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

  void run(const Executor& executor, const Arrays& arrays, const TensorView* workspace) const {
    if (arrays.fusion != nullptr && with_functors_.error) std::rethrow_exception(with_functors_.error);
    const auto& program = arrays.fusion != nullptr ? with_functors_.program : with_arrays_;
    if (arrays.fusion == nullptr && whole_.problem.sum_type == ElementType::other) {
      fail(ErrorCode::unsupported,
           "plan: it sums in an unusual type, which a Plan<> does not know; keep the type that ",
           "plan_correlate or plan_convolve returned");
    }
    home_.check(executor, program->needs_kokkos);
    require_like(input_, arrays.input, "input");
    require_like(output_, arrays.output, "output");
    check_memory(executor, arrays);
    check_sink(arrays, whole_.problem);
    if (program->launches.empty()) return;
    check_overlap(arrays, *program);

    if (program->workspace_bytes == 0) return execute(executor, program, arrays, {});
    if (workspace != nullptr) return execute(executor, program, arrays, borrow(executor, arrays, *workspace));
    const std::scoped_lock lock(workspace_mutex_);
    execute(executor, program, arrays, workspace_);
    if (!executor.stream) executor.synchronize();  // such a space has no events to order the next execution by
  }

  Index workspace_bytes() const { return workspace_bytes_; }
  const Halo& halo() const { return halo_; }
  const std::string& describe() const { return description_; }

 private:
  void check_overlap(const Arrays& arrays, const Program& program) const {
    if (program.serves_any_overlap || distance_ == distance_between(arrays)) return;
    if (may_overlap(whole_, arrays)) {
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

  TensorView input_;
  TensorView output_;
  Home home_;
  Node whole_;
  std::optional<Index> distance_;  ///< from the input to the output that it was made for, if they overlap
  Halo halo_;
  std::shared_ptr<const Program> with_arrays_;
  Attempt with_functors_;
  std::string description_;
  Index workspace_bytes_ = 0;
  int alignment_ = 1;  ///< of the workspace
  Allocation workspace_;
  mutable std::mutex workspace_mutex_;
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

std::size_t plan_workspace_bytes(const PlanState* plan) { return existing(plan).workspace_bytes(); }

Halo plan_halo(const PlanState* plan) { return existing(plan).halo(); }

std::string describe_plan(const PlanState* plan) { return existing(plan).describe(); }

}  // namespace faltung::detail
