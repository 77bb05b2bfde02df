#include "kernels/gpu/formula/kernel.hpp"

#include <algorithm>
#include <cstring>

#include <faltung/runtime/kernel_cache.hpp>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/formula/coordinates.hpp"
#include "kernels/gpu/formula/time_model.hpp"
#include "kernels/gpu/history.hpp"
#include "kernels/gpu/launch/kernels.hpp"
#include "kernels/model/interpreted.hpp"

namespace faltung::detail::gpu {
namespace {

using formula::Formula;

std::vector<RatedBlocking> blockings_on(Device device, const Formula& formula) {
  return blockings_for(formula, device.properties().multiprocessors, device.properties().shared_bytes_per_block);
}

double time_of(const RatedBlocking& blocking, const Formula& formula) {
  return a_launch + blocking.picoseconds * static_cast<double>(formula.size());
}

/// Transcendental functions keep a table in local memory, which is no spill.
formula::Offer generate(Device device, const Formula& formula, double& picoseconds) {
  const bool has_tables = std::any_of(formula.terms.begin(), formula.terms.end(), [](const formula::Term& term) {
    return is_transcendental(term.op) || (holds_integers(term.type) && (term.op == Op::multiply || term.op == Op::fma));
  });
  std::shared_ptr<GeneratedKernel> best;
  std::size_t attempts = 0;
  for (const RatedBlocking& blocking : blockings_on(device, formula)) {
    auto code = write_code(formula, blocking);
    if (!code || code->shared_bytes > device.properties().shared_bytes_per_block) continue;
    const auto kernel = std::make_shared<GeneratedKernel>(device, formula, blocking, std::move(*code));
    if (!best || kernel->spills() < best->spills()) best = kernel, picoseconds = time_of(blocking, formula);
    // A small array has all registers at once, and spills cost it less than further launches would.
    if (best->spills() <= (has_tables ? 128 : 0) + (blocking.exchanges ? harmless_spills : 0) ||
        (blocking.blocks == 1 && !blocking.exchanges))
      return {best};
    if (++attempts == most_formula_attempts) break;
  }
  if (best && best->spills() > 256 && !formula.passes.empty())
    return {nullptr, "one kernel would need too many registers"};
  return {best, best ? "" : "one kernel would be too long, or compute too much twice"};
}

/// A launch and a pass over memory for each filter, and the interpreter for the rest.
double seconds_apart(const Formula& formula, const DeviceProperties& device) {
  const auto launches = static_cast<double>(formula.passes.size() + 1);
  const double each = (launches + static_cast<double>(formula.terms.size())) * 5e-10 / device.multiprocessors;
  return launches * 5e-6 + each * static_cast<double>(formula.size());
}

}  // namespace

GeneratedKernel::GeneratedKernel(Device device, const Formula& formula, const FormulaBlocking& blocking,
                                 FormulaCode code)
    : blocking_(blocking), code_(std::move(code)) {
  const Module module = KernelCache::instance().get(device, source_of(code_, blocking));
  code_.text = {};
  kernels_.emplace_back(module, "faltung_packed");
  kernels_.emplace_back(module, code_.alignments.empty() ? "faltung_packed" : "faltung_unpacked");
  const Index resident = greater(kernels_[0].blocks_per_multiprocessor(blocking.threads(), code_.shared_bytes), 1);
  blocks_ = cut_into_chunks(code_, formula, blocking, resident * device.properties().multiprocessors);
}

void GeneratedKernel::run(const formula::Values& values, const Site& site) const {
  FormulaParameter parameter;
  void* pointer = &parameter;
  const bool packs = fill_in(code_, values, parameter);
  launch(*site.stream, kernels_[packs ? 0 : 1],
         {static_cast<unsigned>(blocks_), static_cast<unsigned>(blocking_.threads()), code_.shared_bytes}, &pointer);
}

std::string GeneratedKernel::describe() const {
  return text_of(blocking_.exchanges ? "exchanging, "
                 : blocking_.z < 0   ? "inlined, "
                                     : "marching, ",
                 blocking_.rows, " x ", blocking_.columns, " outputs a thread; ", blocks_, " blocks of ",
                 blocking_.threads_y, " x ", blocking_.threads_x, " threads, ", kernels_[0].attributes().registers,
                 " registers", spills() > 0 ? text_of(", ", spills(), " bytes of spills") : "");
}

formula::Offer fused(const Formula& formula, const Conditions& conditions) {
  const StreamRef& stream = *conditions.site.stream;
  const Device device = stream.device();
  std::string obstacle = "no kernel is to be compiled";
  if (conditions.compilation != Compilation::never && !environment_forbids_compiling()) {
    const auto record = record_of(state_of(device), formula);
    const std::scoped_lock lock(record->mutex);
    formula::Offer& generated = record->generated;
    const bool required = conditions.compilation == Compilation::always;
    const double apart = seconds_apart(formula, device.properties());
    const double ahead = apart * static_cast<double>(conditions.runs - 1);
    const bool due =
        conditions.compilation != Compilation::once_it_pays || record->seconds + ahead >= seconds_to_compile;
    if (!generated.kernel && due && (required || generated.reason.empty()) && !stream.capturing()) {
      try {
        generated = generate(device, formula, record->picoseconds);
      } catch (const Error& error) {
        if (required || !blames_the_compiler(error.code())) throw;
        generated.reason = "the compiler failed";
        conditions.note("not specialised", error.what());
      }
    }
    if (generated.kernel) return generated;
    record->seconds += apart + ahead;
    obstacle = generated.reason.empty() ? why_not_now(stream) : generated.reason;
  }
  const formula::Offer offer = interpreted(formula, interpret);
  if (!offer.kernel) return {nullptr, obstacle};
  // Loading it takes an allocation, which a run must not make.
  static_cast<void>(prebuilt_kernel(device, Image::interpreter, "faltung_interpret"));
  return offer;
}

double picoseconds_fused(const Formula& formula, const Conditions& conditions) {
  const StreamRef& stream = *conditions.site.stream;
  const Device device = stream.device();
  if (conditions.compilation == Compilation::never || environment_forbids_compiling() || stream.capturing())
    return unbounded_cost;
  // A loop has a kernel for each of a few depths.
  const double worth = conditions.compilation == Compilation::once_it_pays ? 2 * seconds_to_compile : 0;
  const auto runs = static_cast<double>(conditions.runs);
  if (runs * seconds_apart(formula, device.properties()) < worth) return unbounded_cost;
  const auto record = record_of(state_of(device), formula);
  const std::scoped_lock lock(record->mutex);
  if (record->picoseconds == 0) {
    const std::vector<RatedBlocking> rated = blockings_on(device, formula);
    record->picoseconds = rated.empty() ? unbounded_cost : time_of(rated[0], formula);
  }
  return 1e-12 * runs * record->picoseconds < worth ? unbounded_cost : record->picoseconds;
}

}  // namespace faltung::detail::gpu
