// `evaluate` and its plans: the checks of their arguments, and their workspace.
#include <algorithm>
#include <bit>
#include <mutex>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"
#include "core/step/halo.hpp"
#include "core/step/schedule.hpp"

namespace faltung::detail::step {
namespace {

void check_array(const Executor& executor, const TensorView& array) {
  if (array.type == ElementType::other) fail(ErrorCode::unsupported, ": an expression needs standard element types");
  require_reachable(executor, array, "");
}

/// What differs between the runs of a plan, but for overlaps.
void check_memory(const Executor& executor, const Arguments& arguments) {
  check_each(arguments.inputs, "input", [&](const Argument& input, std::size_t /*n*/) {
    if (!input.number) check_array(executor, input.array);
  });
  check_each(arguments.outputs, "output", [&](const Argument& output, std::size_t /*n*/) {
    if (output.number) reject(": it is a number; expected a View or a tensor");
    if (!output.array.writable) reject(": its elements are const");
    check_array(executor, output.array);
  });
}

void require_apart(const Arguments& arguments, std::size_t output, std::size_t other) {
  if (may_overlap(arguments.outputs[output].array, arguments.outputs[other].array))
    reject(name_of("output", output), ": it overlaps ", name_of("output", other));
}

void check_arguments(const Executor& executor, const Arguments& arguments) {
  const auto is_array = [](const Argument& argument) { return !argument.number; };
  const auto arrays =
      std::count_if(arguments.inputs.begin(), arguments.inputs.end(), is_array) + std::ssize(arguments.outputs);
  if (arrays > most_arrays)
    reject("inputs and outputs: there are ", arrays, " arrays, but a step takes at most ", most_arrays);
  if (arguments.inputs.size() > most_nodes) reject("inputs: there are more than ", most_nodes);
  check_memory(executor, arguments);
  check_each(arguments.outputs, "output",
             [](const Argument& output, std::size_t /*n*/) { require_distinct(output.array, ""); });
  for (std::size_t n = 0; n < arguments.outputs.size(); ++n) {
    for (std::size_t other = 0; other < n; ++other) require_apart(arguments, n, other);
  }
}

void check_options(const Options& given) {
  check_choices(given);
  const Options usual;
  const auto is_one = [](const Indices& list) { return list.empty() || list == Indices(1); };
  const auto is = [](const Scalar& number, double value) { return number.real() == value && number.imag() == 0; };
  if (!given.axes.empty() || given.extent != usual.extent || given.boundary != usual.boundary || !is(given.fill, 0) ||
      !given.anchor.empty() || !is_one(given.stride) || !is_one(given.dilation) || !given.window.empty() ||
      !is(given.alpha, 1) || !is(given.beta, 0) || !given.conjugate || given.missing != usual.missing ||
      given.method != usual.method) {
    reject("options: a step takes only engine, specialize and workspace_limit; give the others to its filters");
  }
}

std::shared_ptr<const Schedule> schedule_for(const Executor& executor, const Function& function,
                                             const Arguments& arguments, const Options& options, bool is_for_plan) {
  check_options(options);
  check_arguments(executor, arguments);
  return std::make_shared<Schedule>(executor, record(executor, function, arguments, is_for_plan), arguments, options,
                                    is_for_plan);
}

Allocation primed_workspace(const Executor& executor, const Schedule& schedule) {
  Allocation workspace = schedule.workspace_bytes() > 0 ? executor.allocate(schedule.workspace_bytes()) : Allocation{};
  schedule.prime(executor, workspace);
  return workspace;
}

/// An argument without its memory.
struct Planned : Argument {
  explicit Planned(const Argument& argument) : Argument(argument) {
    array = layout_of(array);
    if (number || array.empty()) return;
    first = bounds_of(array).lowest * array.element_bytes;
    bytes = (bounds_of(array).highest + 1) * array.element_bytes - first;
  }

  /// Whether the bytes of two arguments like these are interleaved, which is far quicker to tell than an overlap.
  bool meets(const Argument& given, const Planned& other, const Argument& other_given) const {
    const Index gap =
        std::bit_cast<Index>(given.array.data) - std::bit_cast<Index>(other_given.array.data) + first - other.first;
    return gap < other.bytes && -gap < bytes;
  }

  Index first = 0;
  Index bytes = 0;
};

void check_like(const std::vector<Planned>& planned, std::span<const Argument> given, const char* word) {
  if (given.size() != planned.size())
    reject(word, "s: there are ", given.size(), ", but the plan was made for ", planned.size());
  check_each(given, word, [&](const Argument& argument, std::size_t n) {
    if (argument.number.has_value() != planned[n].number.has_value())
      reject(argument.number ? ": it is a number, but the plan was made for an array"
                             : ": it is an array, but the plan was made for a number");
    require_like(planned[n].array, argument.array, "");
  });
}

}  // namespace

class State {
 public:
  State(const Executor& executor, const Function& function, const Arguments& arguments, const Options& options)
      : schedule(schedule_for(executor, function, arguments, options, true)),
        halos(halos_of(schedule->recorded(), arguments.inputs.size())),
        home_(executor),
        inputs_(arguments.inputs.begin(), arguments.inputs.end()),
        outputs_(arguments.outputs.begin(), arguments.outputs.end()),
        workspace_(primed_workspace(executor, *schedule)) {
    executor.synchronize();
  }

  void run(const Executor& executor, const Arguments& arguments, const TensorView* workspace) const {
    home_.check(executor, schedule->needs_kokkos());
    check_like(inputs_, arguments.inputs, "input");
    check_like(outputs_, arguments.outputs, "output");
    check_memory(executor, arguments);
    check_overlaps(arguments);

    if (schedule->workspace_bytes() == 0) return schedule->run(executor, arguments, {});
    if (workspace != nullptr) return schedule->run(executor, arguments, borrow(executor, arguments, *workspace));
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

  Allocation borrow(const Executor& executor, const Arguments& arguments, const TensorView& workspace) const {
    for (const auto& list : {arguments.inputs, arguments.outputs}) {
      for (const Argument& argument : list) {
        if (!argument.number && may_overlap(workspace, argument.array))
          reject("workspace: it overlaps an input or an output");
      }
    }
    return borrow_workspace(executor, workspace, schedule->workspace_bytes(), alignof(Word));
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
  schedule->run(executor, arguments, primed_workspace(executor, *schedule));
}

std::shared_ptr<const State> make_plan(const Executor& executor, const Function& function, const Arguments& arguments,
                                       const Options& options) {
  return std::make_shared<const State>(executor, function, arguments, options);
}

void run_plan(const State* plan, const Executor& executor, const Arguments& arguments, const TensorView* workspace) {
  existing(plan).run(executor, arguments, workspace);
}

std::size_t workspace_bytes(const State* plan) { return existing(plan).schedule->workspace_bytes(); }

Halo halo(const State* plan, std::optional<Index> input) {
  const std::vector<Halo>& halos = existing(plan).halos;
  if (input && (*input < 0 || *input >= std::ssize(halos)))
    reject("halo: it is asked of input ", Ordinal{*input}, ", but there are ", halos.size());
  if (input) return halos[*input];
  Halo widest;
  for (Halo each : halos) {
    if (each.low.size() > widest.low.size()) std::swap(each, widest);
    widen(widest, each);
  }
  return widest;
}

std::string describe(const State* plan) { return existing(plan).schedule->description(); }

}  // namespace faltung::detail::step
