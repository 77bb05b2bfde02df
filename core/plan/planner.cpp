#include "core/plan/planner.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include <faltung/detail/model/chains.hpp>

#include "backends/modules/embedded.hpp"
#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/kokkos/portable/engine.hpp"
#include "core/plan/lower/fft.hpp"
#include "core/plan/lower/functors.hpp"
#include "core/plan/lower/parts.hpp"
#include "core/plan/lower/passes.hpp"
#include "kernels/fft/engine.hpp"
#include "kernels/gpu/device/spec.hpp"
#include "kernels/gpu/engine.hpp"
#include "kernels/host/engine.hpp"
#include "kernels/host/instruction_set.hpp"

namespace faltung::detail {
namespace {

void check_choices(const Options& options) {
  if (options.engine < Engine::automatic || options.engine > Engine::portable) reject("engine: the value is no Engine");
  if (options.method < Method::automatic || options.method > Method::fft) reject("method: the value is no Method");
  if (options.specialize < Specialize::automatic || options.specialize > Specialize::never) {
    reject("specialize: the value is no Specialize");
  }
}

std::pair<Engine, const char*> choose_engine(const Request& request) {
  const Executor& executor = request.executor;
  if (request.options.engine == Engine::portable) {
    if (executor.space == nullptr) {
      fail(ErrorCode::unsupported, "engine: portable needs a Kokkos execution space, but the call is on a stream");
    }
    return {Engine::portable, "it was asked for"};
  }
  const char* obstacle = request.fused      ? "functors and unusual element types are compiled in the caller's file"
                         : !executor.stream ? "the space is neither the host nor this build's GPU"
                                            : nullptr;
  if (obstacle == nullptr) return {Engine::native, executor.on_host() ? "it runs on the host" : "it runs on the GPU"};
  if (request.options.engine == Engine::native) {
    fail(ErrorCode::unsupported, "engine: native cannot serve this call, since ", obstacle);
  }
  return {Engine::portable, obstacle};
}

gpu::Compilation compilation_for(const Request& request) {
  if (request.options.specialize == Specialize::never) return gpu::Compilation::never;
  if (request.options.specialize == Specialize::always) return gpu::Compilation::always;
  return request.for_plan ? gpu::Compilation::if_available : gpu::Compilation::once_it_pays;
}

/// A launch whose gate is closed takes a few percent of the time that FFT needs for this many outputs.
constexpr Index outputs_a_gated_launch = 1'800'000;

constexpr Index most_searches = 256;

class Scheduler {
 public:
  Scheduler(const Request& request, const Canonical& canonical, const Weights& weights, Schedule& schedule)
      : request_(request),
        sizes_(canonical.sizes),
        weights_(weights),
        schedule_(schedule),
        limit_(request.workspace_limit()) {}

  /// The Steps of the direct method.
  void lay_out(Step whole) {
    if (!request_.fused) whole.merge_batches();
    if (whole.problem.form == Form::separable && !request_.fused && prefers_passes(whole)) {
      auto passes = in_passes(whole, sizes_);
      if (passes && passes->workspace_bytes <= limit_) return adopt(std::move(*passes), "the passes of the factors");
    }
    if (needs_arrays(whole.problem) &&
        stage_on_arrays(request_, whole, sizes_, default_workspace(request_, whole.problem, sizes_), schedule_)) {
      return;
    }
    if (may_overlap(whole, request_.arrays)) return stage_overlap(whole);
    schedule_.steps.push_back(std::move(whole));
  }

  /// Cuts the long chains of the direct Steps, and chooses their kernels.
  void finish() const {
    const auto is_long = [&](const Step& step) {
      return !step.fourier && (!request_.fused || step.on_arrays) && cuts_chains(step.problem);
    };
    if (std::any_of(schedule_.steps.begin(), schedule_.steps.end(), is_long)) {
      const Index offset = round_up(schedule_.workspace_bytes, workspace_alignment);
      for (Step& step : std::exchange(schedule_.steps, {})) {
        const bool has_room = std::ssize(schedule_.steps) < most_steps;
        append(has_room && is_long(step) ? in_parts(step, sizes_, offset, limit_) : std::nullopt, step);
      }
    }
    for (Step& step : schedule_.steps) {
      if (!step.fourier && !step.launcher) prepare(step);
    }
    if (!schedule_.fouriers.empty() && request_.options.method == Method::automatic) add_gates();
  }

 private:
  /// Follows each Step of FFT with the direct launches that it may give way to, if they are few and need no workspace.
  void add_gates() const {
    const Index offset = round_up(schedule_.workspace_bytes, workspace_alignment);
    for (Step& step : std::exchange(schedule_.steps, {})) {
      const bool may = step.fourier && step.problem.beta.is(0) && offset + fft::gate_bytes <= limit_ &&
                       step.fourier->convolver->may_give_way(step.problem);
      std::vector<Step> direct = may ? tiled_launches(step) : std::vector<Step>();
      direct.insert(direct.begin(), std::move(step));
      if (direct.size() > 1) {
        for (Step& each : direct) each.gate_offset = offset;
        if (schedule_.workspace_bytes == 0) schedule_.workspace_use = "the gate between fft and direct sums";
        schedule_.workspace_bytes = offset + fft::gate_bytes;
      }
      schedule_.steps.insert(schedule_.steps.end(), direct.begin(), direct.end());
    }
  }

  std::vector<Step> tiled_launches(Step step) const {
    step.fourier = nullptr;
    step.problem.is_gated = true;
    std::vector<Step> steps =
        cuts_chains(step.problem) ? in_parts(step, sizes_, 0, 0).value_or(Stages()).steps : std::vector{step};
    if (std::ssize(steps) > step.problem.output_count() / outputs_a_gated_launch ||
        schedule_.engine == Engine::portable)
      return {};
    for (Step& part : steps) {
      prepare(part);
      if (part.launcher->is_general()) return {};
    }
    return steps;
  }

  void append(const std::optional<Stages>& parts, const Step& step) const {
    if (!parts) return schedule_.steps.push_back(step);
    schedule_.steps.insert(schedule_.steps.end(), parts->steps.begin(), parts->steps.end());
    if (schedule_.workspace_bytes == 0 && parts->workspace_bytes > 0)
      schedule_.workspace_use = "the total of the parts";
    schedule_.workspace_bytes = greater(schedule_.workspace_bytes, parts->workspace_bytes);
  }

  /// The parts of a long filter cannot fuse functors. A plan that was made with arrays keeps no room for any.
  bool needs_arrays(const Problem& problem) const {
    return request_.arrays.fusion != nullptr && problem.form == Form::dense && !problem.renormalize &&
           cuts_chains(problem);
  }

  void prepare(Step& step) const {
    if (schedule_.engine == Engine::portable) return;
    if (request_.executor.on_host()) {
      static_cast<void>(host::instruction_set());  // a wrong FALTUNG_HOST_ISA is an error before anything runs
      return;
    }
    const auto* on_host = static_cast<const std::byte*>(weights_.on_host().data);
    const auto base = step.problem.staged_input ? 0 : reinterpret_cast<std::uintptr_t>(request_.arrays.input.data);
    const gpu::Hints hints{on_host == nullptr ? nullptr : on_host + step.weight_offset,
                           static_cast<int>((base + step.input_offset) % gpu::sector_bytes)};
    // The search for the best tile of each of hundreds of parts would take longer than anyone waits for a plan.
    const bool is_one_of_many = std::ssize(schedule_.steps) > most_searches && step.problem.weight_count() > 256 &&
                                request_.options.specialize == Specialize::automatic;
    const auto compilation = is_one_of_many ? gpu::Compilation::once_it_pays : compilation_for(request_);
    step.launcher = gpu::choose(*request_.executor.stream, step.problem, hints, compilation,
                                request_.for_plan ? &schedule_.fallbacks : nullptr);
  }

  bool prefers_passes(Step& whole) const {
    if (whole.problem.sum_type == ElementType::int1024) return false;  // the workspace would dwarf the arrays
    if (cuts_chains(whole.problem)) return true;
    if (schedule_.engine == Engine::portable)
      return portable::prefers_passes(whole.problem, request_.executor.on_host());
    if (request_.executor.on_host()) return host::prefers_passes(whole.problem);
    if (whole.problem.weight_count() > gpu::most_fused_taps) return true;
    prepare(whole);
    return whole.launcher->is_general();
  }

  void stage_overlap(const Step& whole) {
    Stages stages = through_temporary(whole, sizes_);
    if (stages.workspace_bytes <= limit_) return adopt(std::move(stages), "the sums, since input and output overlap");
    schedule_.overlap_distance = distance_between(request_.arrays);
    auto slabs = in_slabs(whole, sizes_, *schedule_.overlap_distance, limit_);
    if (!slabs) {
      fail(ErrorCode::out_of_memory, "workspace_limit: input and output overlap, which takes ", stages.workspace_bytes,
           " bytes of workspace, and no tiling fits in the limit of ", limit_);
    }
    adopt(std::move(*slabs), "slabs of sums, since input and output overlap");
  }

  void adopt(Stages stages, const char* workspace_use) {
    for (Step& step : stages.steps) {
      if (!request_.fused) step.merge_batches();
      step.launcher = nullptr;
    }
    static_cast<Stages&>(schedule_) = std::move(stages);
    schedule_.workspace_use = workspace_use;
    schedule_.serves_overlap = true;
  }

  const Request& request_;
  const Sizes& sizes_;
  const Weights& weights_;
  Schedule& schedule_;
  Index limit_;
};

std::string describe_kernel(const Schedule& schedule, const Executor& executor, const Fusion* fusion) {
  if (schedule.steps.empty()) return "kernel: none\ntile: none, since there are no outputs\n";
  if (!schedule.fouriers.empty()) return schedule.fouriers.front()->convolver->describe();
  const Step& step = *std::find_if(schedule.steps.begin(), schedule.steps.end(),
                                   [](const Step& each) { return each.problem.form != Form::copy; });
  std::string lines;
  if (schedule.engine == Engine::portable) {
    lines =
        fusion != nullptr && !step.on_arrays ? fusion->describe(step.problem) : executor.space->describe(step.problem);
  } else {
    lines = step.launcher ? step.launcher->describe() : host::describe(step.problem);
  }
  return lines.ends_with('\n') ? lines : lines + '\n';
}

}  // namespace

Index Request::workspace_limit() const {
  return static_cast<Index>(std::min<std::size_t>(options.workspace_limit, std::numeric_limits<Index>::max()));
}

bool Schedule::needs_weights_in_memory() const {
  return std::any_of(steps.begin(), steps.end(),
                     [](const Step& step) { return !step.launcher || step.launcher->needs_weights_in_memory(); });
}

int Schedule::alignment(ElementType type) const {
  if (type == ElementType::other) return 16;
  int bytes = size_of(type);
  for (const Step& step : steps) {
    if (step.problem.staged_output) bytes = greater(bytes, size_of(step.problem.output_type));
  }
  return holds_integers(type) ? 8 : bytes;
}

Schedule make_schedule(const Request& request, const Canonical& canonical, const Weights& weights) {
  check_choices(request.options);
  Schedule schedule;
  std::tie(schedule.engine, schedule.why) = choose_engine(request);
  if (canonical.empty()) return schedule;
  Scheduler scheduler(request, canonical, weights, schedule);
  if (!schedule_fft(request, canonical, compilation_for(request), schedule)) scheduler.lay_out(canonical.whole);
  scheduler.finish();
  return schedule;
}

std::string describe(const Schedule& schedule, const Executor& executor, const Fusion* fusion) {
  const bool native = schedule.engine == Engine::native;
  gpu::Fallbacks fallbacks = schedule.fallbacks;
  if (executor.on_gpu()) fallbacks.add("compiled at run time", embedded_fallback(executor.stream->device()));
  return join({"engine: ",
               native ? "native" : "portable",
               "\n",  //
               "why: ",
               schedule.why,
               "\n",  //
               "device: ",
               native ? executor.place() : executor.space->name(),
               "\n",                                                              //
               schedule.fouriers.empty() ? "method: direct\n" : "method: fft\n",  //
               describe_kernel(schedule, executor, fusion),                       //
               fallbacks.lines(),
               "launches: ",
               schedule.steps.size(),
               "\n",  //
               "workspace: ",
               schedule.workspace_bytes,
               " bytes",  //
               schedule.workspace_bytes > 0 ? " for " : "",
               schedule.workspace_use,
               "\n"});
}

}  // namespace faltung::detail
