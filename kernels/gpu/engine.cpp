// Chooses between the specialised, the prebuilt and the general kernels.
#include "kernels/gpu/engine.hpp"

#include "kernels/gpu/compile/spills.hpp"
#include "kernels/gpu/history.hpp"
#include "kernels/gpu/launch/launchers.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr double seconds_to_compile = 0.5;

/// A rough time for one call, from the typical rates of a multiprocessor. A tile takes two instructions for a tap, and
/// the general kernel twenty.
double seconds_of(const Problem& problem, const Launcher& launcher, const DeviceProperties& device) {
  double taps = problem.has_factors() ? static_cast<double>(problem.weight_count()) : 1;
  for (int a = 0; a < problem.rank && !problem.has_factors(); ++a) taps *= static_cast<double>(problem.axes[a].taps);
  const double instructions = (30 + taps * (launcher.is_general() ? 20 : 2)) * size_of(problem.sum_type) / 4;
  return instructions * static_cast<double>(problem.output_count()) / (2e11 * device.multiprocessors);
}

std::shared_ptr<const Launcher> without_compiling(Device device, const Problem& problem, const Hints& hints) {
  const auto prebuilt = find_prebuilt(problem, hints, device.properties());
  return prebuilt ? prebuilt_launcher(device, problem, *prebuilt) : general_launcher(device, problem, hints);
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
      record.specialised = specialised_launcher(device, problem, *design);
    } else {
      record.obstacle = "no tile of a specialised kernel takes this call";
    }
  } catch (const Error& error) {
    if (required || !blames_the_compiler(error)) throw;
    record.obstacle = error.what();
  }
}

}  // namespace

std::shared_ptr<const Launcher> choose(const StreamRef& stream, const Problem& problem, const Hints& hints,
                                       Compilation compilation, Fallbacks* fallbacks) {
  const Device device = stream.device();
  const bool wanted = compilation != Compilation::never;
  const bool allowed = wanted && !environment_forbids_compiling();
  const auto record = record_of(device, problem, hints);
  const std::scoped_lock lock(record->mutex);
  if (allowed) {
    const bool required = compilation == Compilation::always;
    const bool due = compilation != Compilation::once_it_pays || record->seconds >= seconds_to_compile;
    if (!record->specialised && due && (required || record->obstacle.empty()) && !stream.capturing()) {
      specialise(*record, device, problem, hints, required);
    }
    if (record->specialised) return record->specialised;
  }
  if (!record->prebuilt) record->prebuilt = without_compiling(device, problem, hints);
  record->seconds += seconds_of(problem, *record->prebuilt, device.properties());
  if (wanted && fallbacks != nullptr && problem.form != Form::copy) {
    fallbacks->add("not specialised", allowed && !record->obstacle.empty() ? record->obstacle : why_not_now(stream));
  }
  return record->prebuilt;
}

}  // namespace faltung::detail::gpu
