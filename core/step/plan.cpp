// `evaluate` and its plans.
#include <algorithm>
#include <mutex>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"
#include "core/step/cache.hpp"
#include "core/step/checks.hpp"
#include "core/step/halo.hpp"
#include "core/step/schedule.hpp"

namespace faltung::detail::step {
namespace {

std::shared_ptr<const Schedule> schedule_for(const Executor& executor, const Function& function,
                                             const Arguments& arguments, const Options& options, bool is_for_plan) {
  check_call(executor, arguments, options);
  Recorded recorded = record(executor, function, arguments.inputs, is_for_plan);
  check_results(recorded, arguments.outputs);
  return std::make_shared<Schedule>(executor, std::move(recorded), arguments, options, is_for_plan);
}

}  // namespace

class State {
 public:
  State(const Executor& executor, std::shared_ptr<const Schedule> stages, const Arguments& arguments)
      : schedule(std::move(stages)),
        halos(halos_of(schedule->recorded(), arguments.inputs.size())),
        home_(executor),
        inputs_(arguments.inputs.begin(), arguments.inputs.end()),
        outputs_(arguments.outputs.begin(), arguments.outputs.end()),
        workspace_(schedule->prime(executor)) {
    executor.synchronize();
  }

  void run(const Executor& executor, const Arguments& arguments, const TensorView* workspace) const {
    home_.check(executor, schedule->needs_kokkos());
    check_like(inputs_, arguments.inputs, "input");
    check_like(outputs_, arguments.outputs, "output");
    check_memory(executor, arguments);
    check_overlaps(arguments);

    if (schedule->workspace_bytes() == 0) return schedule->run(executor, arguments, {});
    if (workspace != nullptr)
      return schedule->run(executor, arguments, borrow(executor, arguments, *workspace, schedule->workspace_bytes()));
    const std::scoped_lock lock(workspace_mutex_);
    schedule->run(executor, arguments, workspace_);
    if (!executor.stream) executor.synchronize();  // such a space has no events to order the next execution by
  }

  const std::shared_ptr<const Schedule> schedule;
  const std::vector<Halo> halos;

 private:
  void check_overlaps(const Arguments& arguments) const {
    for (std::size_t n = 0; n < outputs_.size(); ++n) {
      const auto meets = [&](const Planned& other, const Argument& given) {
        return outputs_[n].meets(arguments.outputs[n], other, given);
      };
      for (std::size_t other = 0; other < n; ++other) {
        if (meets(outputs_[other], arguments.outputs[other])) require_apart(arguments, n, other);
      }
      for (std::size_t input = 0; input < inputs_.size(); ++input) {
        if (!meets(inputs_[input], arguments.inputs[input]) || schedule->serves(arguments, n, input)) continue;
        reject(name_of("output", n), ": it overlaps ", name_of("input", input),
               ", but the plan was made for arrays that do not, or that overlap in another way");
      }
    }
  }

  Home home_;
  std::vector<Planned> inputs_;
  std::vector<Planned> outputs_;
  Allocation workspace_;
  mutable std::mutex workspace_mutex_;
};

void run_once(const Executor& executor, const Function& function, const Arguments& arguments, const Options& options) {
  const MarkedReleases releases(executor.stream);
  const auto schedule = schedule_for(executor, function, arguments, options, false);
  schedule->run(executor, arguments, schedule->prime(executor));
}

std::shared_ptr<const State> make_plan(const Executor& executor, const Function& function, const Arguments& arguments,
                                       const Options& options) {
  return std::make_shared<const State>(executor, schedule_for(executor, function, arguments, options, true), arguments);
}

std::shared_ptr<const State> make_plan(const Executor& executor, const Recorded& recorded, const Arguments& arguments,
                                       const Options& options) {
  check_call(executor, arguments, options);
  check_results(recorded, arguments.outputs);
  return std::make_shared<const State>(
      executor, std::make_shared<Schedule>(executor, recorded, arguments, options, true), arguments);
}

void run_plan(const State* plan, const Executor& executor, const Arguments& arguments, const TensorView* workspace) {
  existing(plan).run(executor, arguments, workspace);
}

std::size_t workspace_bytes(const State* plan) { return existing(plan).schedule->workspace_bytes(); }

Halo halo(const State* plan, std::optional<Index> input) { return halo_among(existing(plan).halos, input); }

std::string describe(const State* plan) { return existing(plan).schedule->description(); }

}  // namespace faltung::detail::step
