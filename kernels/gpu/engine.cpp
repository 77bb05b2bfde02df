// Chooses between the specialised, the prebuilt and the general kernels.
#include "kernels/gpu/engine.hpp"

#include <algorithm>

#include "kernels/gpu/choose/candidates.hpp"
#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/formula/kernel.hpp"
#include "kernels/gpu/history.hpp"
#include "kernels/gpu/launch/kernels.hpp"
#include "kernels/model/upsampling.hpp"

namespace faltung::detail::gpu {
namespace {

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
  for (int a = 0; a < problem.rank && !problem.has_factors(); ++a)
    taps *= static_cast<double>(ceil_div(problem.axes[a].taps, problem.axes[a].upsample));
  const double instructions = (30 + taps * (is_general ? 20 : 2)) * size_of(problem.sum_type) / 4;
  return instructions * static_cast<double>(problem.output_count()) / (2e11 * device.multiprocessors);
}

void load_prebuilt(Record& record, Device device, const Problem& problem, const Hints& hints) {
  if (problem.upsamples()) return static_cast<void>(record.prebuilt = prepare_upsampling(device, problem, false));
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
    if (problem.upsamples()) {
      record.specialised = prepare_upsampling(device, problem, true);
      record.obstacle = record.specialised ? "" : "its phases have too many taps";
      return;
    }
    const Candidates candidates(problem, hints, device.properties());
    if (!candidates.gathers.empty()) {
      record.specialised = prepare_gathered(device, problem, hints, candidates.gathers);
      return;
    }
    auto design = design_without_spills(problem, hints, device.properties(), local_bytes);
    if (!design && !find_prebuilt(problem, hints, device.properties())) design = candidates.design;
    if (design) {
      record.specialised = prepare_specialised(device, problem, *design);
    } else {
      record.obstacle = "no specialised kernel takes this call";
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
      if (conditions.may_decline && !record->is_slow)
        record->is_slow = is_faster_apart(problem, hints, device.properties());
      if (!conditions.may_decline || !record->is_slow) specialise(*record, device, problem, hints, required);
    }
    if (conditions.may_decline && record->is_slow) return Offer::declined("no kernel takes it well");
    if (record->specialised) return {with_workspace(record->specialised, conditions.wanted_bytes)};
  }
  if (!record->prebuilt) load_prebuilt(*record, device, problem, hints);
  record->seconds += seconds_of(problem, record->is_general, device.properties());
  if (record->is_general && conditions.may_decline) return Offer::declined("no tile takes the filter");
  if (wanted && conditions.is_for_plan() && problem.form != Form::copy) {
    conditions.note("not specialised", allowed && !record->obstacle.empty() ? record->obstacle : why_not_now(stream));
  }
  return {record->prebuilt};
}

class GpuEngine final : public ComputeEngine {
 public:
  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    if (problem.weighing != Weighing::none) return {prepare_weighing(conditions.site.stream->device(), problem)};
    if (problem.chore != Chore::none) return {prepare_chore(conditions.site.stream->device(), problem)};
    if (conditions.may_decline && has_long_factors(problem)) return Offer::declined("its factors are long");
    // The vendor's copy would wait for pageable memory.
    if (is_plain_copy(problem) && !conditions.site.stream->device().properties().reads_pageable_memory)
      return {std::make_shared<PlainCopy>()};
    // A thread that gathers would load its weights again for every few outputs.
    if (problem.has_varying_weights() && problem.filtered_rank() > 1 &&
        32 * problem.filter_count() <= problem.output_count()) {
      if (auto kernel = prepare_as_formula(problem, {}, conditions)) return {std::move(kernel)};
    }
    const auto misalignment = static_cast<int>(conditions.input_address % sector_bytes);
    return choose({state_of(conditions.site.stream->device()), without_values(problem),
                   hints_for(problem, conditions.host_weights, misalignment)},
                  conditions);
  }

  bool fuses(const Problem& problem, bool /*on_host*/) const override {
    const auto mapping = map_axes(problem, true);
    return !has_long_factors(problem) && mapping && mapping->width() >= 64 && !problem.renormalize &&
           std::ranges::none_of(mapping->outer, &Axis::filtered);
  }

  /// Many taps in few phases are faster in tiles, a phase at a time.
  Offer prepare_compound(const Problem& problem, std::span<const Walls> walls,
                         const Conditions& conditions) const override {
    if (!walls.empty()) return {prepare_as_formula(problem, walls, conditions)};
    double phases = 1;
    for (const Axis& axis : problem.axes) phases *= static_cast<double>(axis.upsample);
    const bool suits_tiles = conditions.compilation >= Compilation::if_available && phases <= 32 &&
                             static_cast<double>(problem.weight_count()) > 64 * phases;
    if (suits_tiles || upsampling_shape(problem).threads == 0) return {};
    // The slabs of an adjoint would each wait for the compiler.
    Conditions own = conditions;
    if (problem.output_count() < 1 << 20 && own.compilation == Compilation::if_available)
      own.compilation = Compilation::once_it_pays;
    return choose({state_of(conditions.site.stream->device()), without_values(problem), {}}, own);
  }

  double picoseconds(const formula::Formula& formula, const Conditions& conditions) const override {
    return picoseconds_fused(formula, conditions);
  }

  formula::Offer fuse(const formula::Formula& formula, const Conditions& conditions) const override {
    return fused(formula, conditions);
  }

  /// An H100 does 27 taps a picosecond, or 23 in a volume, and one thread takes 9 ns for a tap of all its outputs. With
  /// a large step along the lanes, those read from the same bank.
  Cost cost(const Problem& problem, Device /*device*/) const override {
    const double conflicts = std::clamp(static_cast<double>(problem.axes[problem.rank - 1].step) / 3, 1.0, 20.0);
    const double rate = problem.filtered_rank() > 2 ? 23 : 27;
    return {cost_of_taps(problem, conflicts / rate), 9e3 * static_cast<double>(problem.weight_count())};
  }
};

}  // namespace

const ComputeEngine& engine() {
  static constexpr GpuEngine instance;
  return instance;
}

}  // namespace faltung::detail::gpu
