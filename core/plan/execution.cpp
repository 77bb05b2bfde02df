// Enqueues a Program.
#include "core/plan/program.hpp"

#include <list>

#include "core/plan/engines.hpp"

namespace faltung::detail {
namespace {

void* advanced(void* data, Index bytes) { return data == nullptr ? nullptr : static_cast<std::byte*>(data) + bytes; }

/// Where the arrays of a Graph are. That of a functor is null.
struct Addresses {
  void* input;
  void* output;
  void* workspace;
  void* gate = nullptr;  ///< of the whole Program

  void* of(const Location& at) const {
    return advanced(at.array == Array::input ? input : at.array == Array::output ? output : workspace, at.offset);
  }
};

void* gate_of(const Launch& launch, const Addresses& addresses) {
  return launch.gate ? advanced(addresses.workspace, *launch.gate) : addresses.gate;
}

Operands operands_of(const Executor& executor, const Launch& launch, const Weights& weights,
                     const Addresses& addresses) {
  const Node& node = launch.node;
  return {addresses.of(node.input), addresses.of(node.output),
          advanced((executor.on_host() ? weights.on_host() : weights.on_device()).data, node.weights.offset),
          advanced(weights.on_host().data, node.weights.offset),
          static_cast<const unsigned*>(gate_of(launch, addresses))};
}

LaunchContext context_of(const Site& site, const Launch& launch, const Addresses& addresses) {
  return {site, advanced(addresses.workspace, launch.own_workspace), launch.first_filter, gate_of(launch, addresses)};
}

void prime_now(const Executor& executor, const Program& program, const Launch& primer, void* workspace) {
  const Addresses addresses{nullptr, nullptr, workspace};
  const ToolRegion region(executor, [] { return "spectrum"; });
  primer.kernel->prime(primer.node.problem, operands_of(executor, primer, program.weights, addresses).weights,
                       context_of(site_of(executor, nullptr), primer, addresses));
}

void run_now(const Executor& executor, const Program& program, const Addresses& addresses, const Fusion* fusion) {
  const Site site = site_of(executor, fusion);
  for (const Launch& launch : program.launches) {
    const auto* const gate = static_cast<const unsigned*>(gate_of(launch, addresses));
    if (launch.node.problem.is_gated && executor.on_host() && *gate == 0) continue;
    const ToolRegion region(executor, [&] { return launch.kernel->name(); });
    launch.kernel->run(launch.node.problem, operands_of(executor, launch, program.weights, addresses),
                       context_of(site, launch, addresses));
  }
}

}  // namespace

void prime(const Executor& executor, const std::shared_ptr<const Program>& program, const Allocation& workspace) {
  for (const Launch& primer : program->primers) {
    const StreamRef& stream = *executor.stream;
    const StorageUse weights(stream, program->weights.on_device().storage, Access::read);
    const StorageUse primed(stream, primer.kernel->primed_memory(), Access::write);
    const StorageUse scratch(stream, workspace.storage, Access::write);
    if (executor.defers_on_host()) {
      stream.then([program, &primer, data = workspace.data] { prime_now({calling_thread()}, *program, primer, data); });
    } else {
      prime_now(executor, *program, primer, workspace.data);
    }
  }
}

void launch_all(const Executor& executor, const Program& program, void* input, void* output, void* workspace) {
  run_now(executor, program, {input, output, workspace}, nullptr);
}

void execute(const Executor& executor, const std::shared_ptr<const Program>& program, const Arrays& arrays,
             const Allocation& workspace, void* gate) {
  const Addresses addresses{arrays.has_source() ? nullptr : arrays.input.data,
                            arrays.has_sink() ? nullptr : arrays.output.data, workspace.data, gate};
  if (!executor.stream) return run_now(executor, *program, addresses, arrays.fusion);

  const StreamRef& stream = *executor.stream;
  const bool reads_weights = program->needs_weights_in_memory();
  const StorageUse input(stream, arrays.input.storage.get(), Access::read);
  const StorageUse output(stream, arrays.output.storage.get(), Access::write);
  const StorageUse weights(stream, reads_weights ? program->weights.on_device().storage : nullptr, Access::read);
  std::list<StorageUse> primed;
  for (const Launch& primer : program->primers)
    primed.emplace_back(stream, primer.kernel->primed_memory(), Access::read);
  const StorageUse scratch(stream, workspace.storage, Access::write);
  if (executor.defers_on_host()) {
    stream.then([program, addresses] { run_now({calling_thread()}, *program, addresses, nullptr); });
  } else {
    run_now(executor, *program, addresses, arrays.fusion);
  }
}

}  // namespace faltung::detail
