#include "core/plan/execution.hpp"

#include <list>

#include "core/call/messages.hpp"
#include "kernels/fft/engine.hpp"
#include "kernels/gpu/engine.hpp"
#include "kernels/host/engine.hpp"

namespace faltung::detail {
namespace {

/// Null where a functor stands in.
struct Pointers {
  void* input;
  void* output;
  void* workspace;
};

void* advanced(void* data, Index bytes) { return data == nullptr ? nullptr : static_cast<std::byte*>(data) + bytes; }

void* gate_of(const Step& step, void* workspace) {
  return step.gate_offset ? advanced(workspace, *step.gate_offset) : nullptr;
}

Operands operands_of(const Step& step, const Pointers& pointers, const Weights& weights, bool on_host) {
  return {advanced(step.problem.staged_input ? pointers.workspace : pointers.input, step.input_offset),
          advanced(step.problem.staged_output ? pointers.workspace : pointers.output, step.output_offset),
          advanced((on_host ? weights.on_host() : weights.on_device()).data, step.weight_offset),
          advanced(weights.on_host().data, step.weight_offset),
          static_cast<const unsigned*>(gate_of(step, pointers.workspace))};
}

fft::Context context_of(const Executor& executor, const Fourier& fourier, const Step& step, void* workspace) {
  return {*executor.stream,
          executor.threads(),
          fourier.spectra.data,
          advanced(workspace, fourier.workspace_offset),
          (step.weight_offset - fourier.whole.weight_offset) / fourier.filter_bytes,
          gate_of(step, workspace)};
}

void fill_spectra(const Executor& executor, const Program& program, const Fourier& fourier, void* workspace) {
  const Operands operands = operands_of(fourier.whole, {}, program.weights, executor.on_host());
  const ToolRegion region(executor, [] { return "spectrum"; });
  fourier.convolver->transform_filters(fourier.whole.problem, operands.weights,
                                       context_of(executor, fourier, fourier.whole, workspace));
}

void run_steps(const Executor& executor, const Program& program, const Pointers& pointers, const Fusion* fusion) {
  for (const Step& step : program.schedule.steps) {
    const Operands operands = operands_of(step, pointers, program.weights, executor.on_host());
    if (step.fourier) {
      const ToolRegion region(executor, [] { return "fft"; });
      step.fourier->convolver->run(step.problem, operands,
                                   context_of(executor, *step.fourier, step, pointers.workspace));
    } else if (fusion != nullptr && !step.on_arrays) {
      fusion->run(step.problem, operands);
    } else if (program.schedule.engine == Engine::portable) {
      executor.space->run(step.problem, operands);
    } else if (step.launcher) {
      const ToolRegion region(executor, [&] { return step.launcher->name(); });
      step.launcher->launch(*executor.stream, step.problem, operands);
    } else {
      const ToolRegion region(executor, [&] { return host::kernel_name(step.problem); });
      host::run(step.problem, operands, executor.threads());
    }
  }
}

}  // namespace

void check_sink(const Arrays& arrays, const Problem& problem) {
  if (arrays.has_sink() && !problem.beta.is(0)) {
    reject("beta: it must be 0 with a sink, whose functor can read the old output itself");
  }
}

void transform_filters(const Executor& executor, const std::shared_ptr<const Program>& program,
                       const Block& workspace) {
  for (const auto& fourier : program->schedule.fouriers) {
    const StreamRef& stream = *executor.stream;
    const StorageUse weights(stream, program->weights.on_device().storage, Access::read);
    const StorageUse spectra(stream, fourier->spectra.storage, Access::write);
    const StorageUse scratch(stream, workspace.storage, Access::write);
    if (executor.defers_on_host()) {
      stream.then(
          [program, fourier, data = workspace.data] { fill_spectra({calling_thread()}, *program, *fourier, data); });
    } else {
      fill_spectra(executor, *program, *fourier, workspace.data);
    }
  }
}

void execute(const Executor& executor, const std::shared_ptr<const Program>& program, const Arrays& arrays,
             const Block& workspace) {
  const Pointers pointers{arrays.has_source() ? nullptr : arrays.input.data,
                          arrays.has_sink() ? nullptr : arrays.output.data, workspace.data};
  if (!executor.stream) return run_steps(executor, *program, pointers, arrays.fusion);

  const StreamRef& stream = *executor.stream;
  const bool reads_weights = program->schedule.needs_weights_in_memory();
  const StorageUse input(stream, arrays.input.storage.get(), Access::read);
  const StorageUse output(stream, arrays.output.storage.get(), Access::write);
  const StorageUse weights(stream, reads_weights ? program->weights.on_device().storage : nullptr, Access::read);
  std::list<StorageUse> spectra;
  for (const auto& fourier : program->schedule.fouriers)
    spectra.emplace_back(stream, fourier->spectra.storage, Access::read);
  const StorageUse scratch(stream, workspace.storage, Access::write);
  if (executor.defers_on_host()) {
    stream.then([program, pointers] { run_steps({calling_thread()}, *program, pointers, nullptr); });
  } else {
    run_steps(executor, *program, pointers, arrays.fusion);
  }
}

void run_once(const Executor& executor, const Call& call) {
  const MarkedReleases releases(executor.stream);
  Canonical canonical = canonicalize(executor, call);
  check_sink(call.arrays, canonical.whole.problem);
  const auto program = std::make_shared<Program>();
  if (!canonical.empty()) {
    program->weights = Weights::for_one_call(executor, call, canonical);
    program->weights.settle_types(canonical);
  }
  const Request request{executor, call.arrays, call.options, call.arrays.fusion != nullptr, false};
  program->schedule = make_schedule(request, canonical, program->weights);
  if (canonical.empty()) return;

  if (program->schedule.needs_weights_in_memory()) program->weights.upload(executor);
  const Index bytes = program->schedule.workspace_bytes;
  const Block workspace = bytes > 0 ? executor.allocate(bytes) : Block{};
  transform_filters(executor, program, workspace);
  execute(executor, program, call.arrays, workspace);
}

}  // namespace faltung::detail
