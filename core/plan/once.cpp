// A one-shot call: it is planned, run and forgotten.
#include <cmath>

#include "core/plan/planner.hpp"
#include "kernels/gpu/engine.hpp"

namespace faltung::detail {
namespace {

Allocation workspace_of(const Executor& executor, Index bytes) {
  return bytes > 0 ? executor.allocate(bytes) : Allocation{};
}

/// Only the GPU can tell whether the weights are tiny. So the call is enqueued both ways, each behind a gate.
void run_either_way(const Request& request, const Call& call, Canonical usual, const Weights& weights) {
  const Executor& executor = request.executor;
  Problem& problem = usual.whole().problem;
  problem.is_gated = true;
  Canonical careful = usual;
  prevent_underflow(careful);
  const auto first = program_for(request, usual.graph, weights);
  const auto second = program_for(request, careful.graph, Weights(executor, call, careful));
  const Allocation workspace = workspace_of(executor, greater(first->workspace_bytes, second->workspace_bytes));

  const double least = std::pow(least_safe_weight(problem), problem.has_factors() ? 1.0 / problem.filtered_rank() : 1);
  const Allocation memory = executor.allocate(2 * sizeof(unsigned));
  const StorageUse use(*executor.stream, memory.storage, Access::write);
  auto* const gates = static_cast<unsigned*>(memory.data);
  gpu::look_for_tiny(*executor.stream, weights.on_device().data, problem.weight_type, usual.packing.size(), least,
                     gates);
  execute(executor, first, call.arrays, workspace, gates);
  execute(executor, second, call.arrays, workspace, gates + 1);
}

}  // namespace

void run_once(const Executor& executor, const Call& call) {
  const MarkedReleases releases(executor.stream);
  Canonical canonical = canonicalize(executor, call);
  const Request request{executor,          call.arrays,
                        call.options,      engines_for(executor, call.options.engine, call.arrays.fusion != nullptr),
                        canonical.outputs, nullptr};
  if (canonical.empty()) return;
  Weights weights = Weights::for_one_call(executor, call, canonical);
  weights.settle_types(canonical);

  const Problem& problem = canonical.whole().problem;
  if (weights.values() == nullptr) {
    const bool has_gates =
        executor.on_gpu() && request.engines.why_kokkos == nullptr && call.options.method != Method::fft;
    if (has_gates && least_safe_weight(problem) > 0) return run_either_way(request, call, canonical, weights);
    weights.assume_the_worst(executor, call, canonical);
  }
  const auto program = program_for(request, std::move(canonical.graph), std::move(weights));
  const Allocation workspace = workspace_of(executor, program->workspace_bytes);
  prime(executor, program, workspace);
  execute(executor, program, call.arrays, workspace);
}

}  // namespace faltung::detail
