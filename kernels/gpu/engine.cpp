// Chooses between the specialised, the prebuilt and the general kernels.
#include "kernels/gpu/engine.hpp"

#include "kernels/gpu/choose/design.hpp"
#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/formula/kernel.hpp"
#include "kernels/gpu/history.hpp"
#include "kernels/gpu/launch/kernels.hpp"

namespace faltung::detail::gpu {
namespace {

/// With more taps, one kernel spends longer on its halos than a pass for each factor does on memory.
bool is_faster_in_passes(const Problem& problem) {
  const int factors = problem.filtered_rank();
  return problem.form == Form::separable && factors > 1 && problem.weight_count() > (factors == 2 ? 90 : 57);
}

bool is_plain_copy(const Problem& problem) {
  const Axis& axis = problem.axes[0];
  return problem.form == Form::copy && problem.rank == 1 && axis.input_stride == 1 && axis.output_stride == 1 &&
         problem.input_type == problem.output_type && problem.alpha.is(1) && problem.beta.is(0) && !problem.is_gated;
}

struct PlainCopy final : PreparedKernel {
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    context.site.stream->copy_bytes(operands.output, operands.input,
                                    problem.output_count() * size_of(problem.input_type));
  }
  std::string name() const override { return "copy"; }
  std::string describe() const override { return "kernel: copy\ntile: none; the arrays are contiguous\n"; }
  bool needs_weights_in_memory() const override { return false; }
};

/// A rough time for one call, from the typical rates of a multiprocessor. A tile takes two instructions for a tap, and
/// the general kernel twenty.
double seconds_of(const Problem& problem, bool is_general, const DeviceProperties& device) {
  double taps = problem.has_factors() ? static_cast<double>(problem.weight_count()) : 1;
  for (int a = 0; a < problem.rank && !problem.has_factors(); ++a) taps *= static_cast<double>(problem.axes[a].taps);
  const double instructions = (30 + taps * (is_general ? 20 : 2)) * size_of(problem.sum_type) / 4;
  return instructions * static_cast<double>(problem.output_count()) / (2e11 * device.multiprocessors);
}

void load_prebuilt(Record& record, Device device, const Problem& problem, const Hints& hints) {
  const auto prebuilt = find_prebuilt(problem, hints, device.properties());
  record.prebuilt = prebuilt ? prepare_prebuilt(device, problem, *prebuilt) : prepare_general(device, problem, hints);
  record.is_general = !prebuilt;
}

/// Gives the Record a specialised kernel, or the reason why it has none.
void specialise(Record& record, Device device, const Problem& problem, const Hints& hints, bool required) {
  const auto local_bytes = [&](const Design& design) {
    return specialised_kernel(device, problem, design).attributes().local_bytes;
  };
  try {
    auto design = design_without_spills(problem, hints, device.properties(), local_bytes);
    if (!design && !find_prebuilt(problem, hints, device.properties())) {
      design = design_masked(problem, hints, device.properties());
    }
    if (design) {
      record.specialised = prepare_specialised(device, problem, *design);
    } else {
      record.obstacle = "no tile of a specialised kernel takes this call";
    }
  } catch (const Error& error) {
    if (required || !blames_the_compiler(error.code())) throw;
    record.obstacle = error.what();
  }
}

Offer choose(const Query& query, const Conditions& conditions) {
  const auto& [context, problem, hints] = query;
  const StreamRef& stream = *conditions.site.stream;
  const Device device = stream.device();
  const bool wanted = conditions.compilation != Compilation::never;
  const bool allowed = wanted && !environment_forbids_compiling();
  const auto record = record_of(query);
  const std::scoped_lock lock(record->mutex);
  if (allowed) {
    const bool required = conditions.compilation == Compilation::always;
    const bool due = conditions.compilation != Compilation::once_it_pays || record->seconds >= seconds_to_compile;
    if (!record->specialised && due && (required || record->obstacle.empty()) && !stream.capturing()) {
      specialise(*record, device, problem, hints, required);
    }
    if (record->specialised) return {record->specialised};
  }
  if (!record->prebuilt) load_prebuilt(*record, device, problem, hints);
  record->seconds += seconds_of(problem, record->is_general, device.properties());
  if (wanted && conditions.is_for_plan() && problem.form != Form::copy) {
    conditions.note("not specialised", allowed && !record->obstacle.empty() ? record->obstacle : why_not_now(stream));
  }
  return record->is_general && conditions.may_decline ? Offer::declined("no tile takes the filter")
                                                      : Offer{record->prebuilt};
}

class GpuEngine final : public ComputeEngine {
 public:
  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    if (conditions.may_decline && !problem.is_gated && is_faster_in_passes(problem))
      return Offer::declined("its factors are long");
    // The vendor's copy would wait for pageable memory.
    if (is_plain_copy(problem) && !conditions.site.stream->device().properties().reads_pageable_memory)
      return {std::make_shared<PlainCopy>()};
    const auto misalignment = static_cast<int>(conditions.input_address % sector_bytes);
    return choose({state_of(conditions.site.stream->device()), without_values(problem),
                   hints_for(problem, conditions.host_weights, misalignment)},
                  conditions);
  }

  formula::Offer fuse(const formula::Formula& formula, const Conditions& conditions) const override {
    return fused(formula, conditions);
  }

  /// An H100 does 27 taps a picosecond, and one thread takes 9 ns for a tap of all its outputs.
  Cost cost(const Problem& problem, Device /*device*/) const override {
    return {cost_of_taps(problem, 1.0 / 27), 9e3 * static_cast<double>(problem.weight_count())};
  }
};

}  // namespace

const ComputeEngine& engine() {
  static constexpr GpuEngine instance;
  return instance;
}

}  // namespace faltung::detail::gpu
