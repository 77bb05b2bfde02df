#include "core/step/schedule.hpp"

#include <algorithm>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"
#include "kernels/reduce/engine.hpp"

namespace faltung::detail::step {
namespace {

Index bytes_of(const TensorView& temporary) {
  return temporary.empty()
             ? 0
             : round_up((bounds_of(temporary).highest + 1) * temporary.element_bytes, workspace_alignment);
}

std::string describe(const Stage& stage) {
  if (const auto* fused = std::get_if<Fused>(&stage.work)) return fused->kernel->describe();
  const auto* lone = std::get_if<Lone>(&stage.work);
  if (lone == nullptr) return "reduce";
  const std::size_t launches = lone->program->launches.size();
  const std::string name = lone->program->launches[0].kernel->name();
  return join({"filter", name.empty() ? "" : ", ", name, launches > 1 ? join({" and ", launches - 1, " more"}) : ""});
}

/// What a run fills in. Each thread keeps one, so that a run allocates nothing.
struct Binding {
  std::vector<void*> addresses;
  std::vector<Word> numbers;
  std::vector<Touch> touches;
};

}  // namespace

Schedule::Schedule(const Executor& executor, Recorded recorded, const Arguments& arguments, const Options& options,
                   bool is_for_plan, const ComputeEngine* engine, Index runs)
    : recorded_(std::move(recorded)), inputs_(arguments.inputs.size()), outputs_(arguments.outputs.size()) {
  recorded_.results.resize(outputs_);
  for (std::size_t n = 0; n < outputs_; ++n) {
    if (arguments.outputs[n].is_omitted) recorded_.results[n] = -1;
  }
  const Engines engines = engines_for(executor, options.engine, false);
  needs_kokkos_ = engines.why_kokkos != nullptr;
  Reasons reasons;
  const Conditions conditions{.site = site_of(executor, nullptr),
                              .compilation = compilation_for(options.specialize, is_for_plan),
                              .fallbacks = is_for_plan ? &reasons.fallbacks : nullptr,
                              .runs = runs};
  // Most steps can write their outputs at once. Those outputs that turn out not to are staged in another attempt.
  std::vector<bool> is_staged(outputs_);
  for (bool is_settled = false; !std::exchange(is_settled, true);) {
    stages_ =
        cut_into_stages(recorded_, arguments, is_staged, engine != nullptr ? *engine : *engines.on_arrays, conditions);
    find_sharing();
    for (std::size_t n = 0; n < sharing_.size(); ++n) {
      if (serves(arguments, n / inputs_, n % inputs_)) continue;
      is_staged[n / inputs_] = true;
      is_settled = false;
    }
  }
  place_temporaries();
  plan_filters(executor, options, is_for_plan ? &reasons : nullptr);
  if (static_cast<std::size_t>(workspace_bytes_) > options.workspace_limit) {
    fail(ErrorCode::out_of_memory, "workspace_limit: the step needs ", workspace_bytes_, " bytes, but the limit is ",
         options.workspace_limit);
  }
  for (TensorView& array : stages_.arrays) array.storage = nullptr;
  if (!is_for_plan) return;
  description_ = join({engines.describe(executor), reasons.fallbacks.lines(), stages_.cuts, reasons.cuts,
                       "launches: ", stages_.list.size(), "\n"});
  for (const Stage& stage : stages_.list) description_ += join({"launch: ", describe(stage), "\n"});
  description_ += join({"workspace: ", workspace_bytes_, " bytes\n"});
}

void Schedule::find_sharing() {
  sharing_.assign(outputs_ * inputs_, Sharing::anything);
  std::vector<std::size_t> written;
  for (const Stage& stage : stages_.list) {
    const std::size_t before = written.size();
    for (const std::size_t array : stage.writes) {
      if (array < inputs_ + outputs_) written.push_back(array - inputs_);
    }
    for (const auto [array, is_pointwise] : stage.reads) {
      for (std::size_t n = 0; n < written.size() && static_cast<std::size_t>(array) < inputs_; ++n) {
        Sharing& sharing = sharing_[written[n] * inputs_ + array];
        sharing = greater(sharing, n >= before && is_pointwise ? Sharing::every_element : Sharing::nothing);
      }
    }
  }
}

bool Schedule::serves(const Arguments& arguments, std::size_t output, std::size_t input) const {
  const Sharing sharing = sharing_[output * inputs_ + input];
  const TensorView& written = arguments.outputs[output].array;
  const TensorView& read = arguments.inputs[input].array;
  return sharing == Sharing::anything || (sharing == Sharing::every_element && are_the_same(written, read)) ||
         !may_overlap(written, read);
}

/// Each takes the first gap between those that are still to be read.
void Schedule::place_temporaries() {
  const std::size_t first = inputs_ + outputs_;
  std::vector<std::size_t> last_read(stages_.arrays.size());
  for (std::size_t n = 0; n < stages_.list.size(); ++n) {
    for (const Stage::Read& read : stages_.list[n].reads) last_read[read.array] = n;
  }
  offsets_.assign(stages_.arrays.size() - first, 0);
  std::map<Index, int> live;
  for (std::size_t n = 0; n < stages_.list.size(); ++n) {
    std::erase_if(live, [&](const auto& placed) { return last_read[placed.second] < n; });
    for (const int array : stages_.list[n].writes) {
      if (static_cast<std::size_t>(array) < first) continue;
      const Index bytes = bytes_of(stages_.arrays[array]);
      Index& offset = offsets_[array - first];
      for (const auto& [begin, other] : live) {
        if (begin >= offset + bytes) break;
        offset = begin + bytes_of(stages_.arrays[other]);
      }
      if (offset + bytes > most_workspace)
        fail(ErrorCode::out_of_memory, "evaluate: no memory holds the step's workspace");
      live[offset] = array;
      own_offset_ = greater(own_offset_, offset + bytes);
    }
  }
  workspace_bytes_ = own_offset_;
}

void Schedule::plan_filters(const Executor& executor, const Options& options, Reasons* reasons) {
  const Recording& recording = *recorded_.recording;
  const std::size_t left = options.workspace_limit - lesser<std::size_t>(own_offset_, options.workspace_limit);
  for (Stage& stage : stages_.list) {
    if (!executor.stream && std::holds_alternative<Reducing>(stage.work))
      workspace_bytes_ = greater(workspace_bytes_, own_offset_ + reduction::portable_bytes);
    auto* const lone = std::get_if<Lone>(&stage.work);
    if (lone == nullptr) continue;
    const Filter& filter = recording.filters[recording.nodes[lone->node].index];
    Options own = filter.options;
    if (own.engine == Engine::automatic) own.engine = options.engine;
    if (own.specialize == Specialize::automatic) own.specialize = options.specialize;
    own.workspace_limit = lesser(own.workspace_limit, left);

    // No address is given for the output, since the stages keep it apart from the input.
    TensorView input = recording.layout_of(recording.nodes[lone->node].operands[0]);
    input.data = stages_.arrays[stage.reads[0].array].data;
    const TensorView output = layout_of(stages_.arrays[stage.writes[0]]);
    Graph graph = filter.canonical.graph;
    Problem& problem = graph.nodes[0].problem;
    for (Axis& axis : std::span(problem.axes, problem.rank)) {
      axis.input_stride = input.strides[axis.user_axis];
      axis.output_stride = output.strides[axis.user_axis];
    }
    const Arrays arrays{input, output};
    lone->program = program_for(
        {executor, arrays, own, engines_for(executor, own.engine, false), filter.canonical.outputs, reasons},
        std::move(graph), filter.weights);
    const Program& program = *lone->program;
    needs_kokkos_ |= program.needs_kokkos;
    workspace_bytes_ = greater(workspace_bytes_, own_offset_ + program.workspace_bytes);
    weights_.push_back({nullptr, program.weights.on_device().storage, Access::read});
    for (const Launch& primer : program.primers)
      weights_.push_back({nullptr, primer.kernel->primed_memory(), Access::read});
  }
}

Allocation Schedule::prime(const Executor& executor) const {
  Allocation workspace = new_workspace(executor);
  for (const Stage& stage : stages_.list) {
    const auto* const lone = std::get_if<Lone>(&stage.work);
    if (lone != nullptr) detail::prime(executor, lone->program, workspace);
  }
  return workspace;
}

void Schedule::run(const Executor& executor, const Arguments& arguments, const Allocation& workspace) const {
  thread_local Binding binding;
  auto& [addresses, numbers, touches] = binding;
  numbers = recorded_.recording->numbers;
  recorded_.recording->bind(arguments.inputs, numbers);
  addresses.clear();
  touches = weights_;
  for (const auto& [list, access] : {std::pair{arguments.inputs, Access::read}, {arguments.outputs, Access::write}}) {
    for (const Argument& argument : list) {
      addresses.push_back(argument.array.data);
      touches.push_back({nullptr, argument.array.storage.get(), access});
    }
  }
  touches.push_back({nullptr, workspace.storage, Access::write});
  auto* const memory = static_cast<std::byte*>(workspace.data);
  for (const Index offset : offsets_) addresses.push_back(memory == nullptr ? nullptr : memory + offset);
  std::byte* const own = memory == nullptr ? nullptr : memory + own_offset_;

  if (!executor.stream) return run_now(executor, {addresses.data(), numbers.data()}, own);
  const Uses uses(*executor.stream, touches);
  if (!executor.defers_on_host()) return run_now(executor, {addresses.data(), numbers.data()}, own);
  executor.stream->then([self = shared_from_this(), kept = binding, own] {
    self->run_now({calling_thread()}, {kept.addresses.data(), kept.numbers.data()}, own);
  });
}

void Schedule::run_now(const Executor& executor, const formula::Values& values, std::byte* own_workspace) const {
  const Site site = site_of(executor, nullptr);
  for (const Stage& stage : stages_.list) {
    if (const auto* fused = std::get_if<Fused>(&stage.work)) {
      const ToolRegion region(executor, [&] { return fused->name; });
      fused->kernel->run(values, site);
      continue;
    }
    auto* const input = static_cast<std::byte*>(values.addresses[stage.reads[0].array]);
    void* const output = values.addresses[stage.writes[0]];
    if (const auto* lone = std::get_if<Lone>(&stage.work)) {
      launch_all(executor, *lone->program, input, output, own_workspace);
      continue;
    }
    auto [job, offset] = std::get<Reducing>(stage.work);
    job.data = offset == 0 ? input : input + offset;
    job.result = output;
    const ToolRegion region(executor, [] { return "reduce"; });
    if (!executor.stream) {
      executor.space->reduce(job, own_workspace);
    } else {
      executor.on_host() ? reduction::run_on_host(job, site.threads) : reduction::run_on_gpu(job, *executor.stream);
    }
  }
}

}  // namespace faltung::detail::step
