// Chooses between the specialised, the prebuilt and the general kernels.
#include <faltung/kernels/gpu/engine.hpp>

#include <faltung/backends/compiler.hpp>
#include <faltung/kernels/gpu/history.hpp>
#include <faltung/kernels/gpu/launchers.hpp>
#include <faltung/kernels/gpu/spills.hpp>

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

/// Null if there is nothing better than the prebuilt kernels.
std::shared_ptr<const Launcher> by_compiling(Device device, const Problem& problem, const Hints& hints, bool required) {
  if (!required && !compiler_available()) return nullptr;
  const auto local_bytes = [&](const Design& design) {
    return specialised_kernel(device, problem, design).attributes().local_bytes;
  };
  try {
    auto design = design_without_spills(problem, hints, device.properties(), local_bytes);
    if (!design && !find_prebuilt(problem, hints, device.properties())) {
      design = design_masked(problem, hints, device.properties());
    }
    return design ? specialised_launcher(device, problem, *design) : nullptr;
  } catch (const Error& error) {
    // A compiler that is older than the GPU, or newer than the driver, is as good as none.
    if (required || error.code() != ErrorCode::compilation) throw;
    return nullptr;
  }
}

}  // namespace

std::shared_ptr<const Launcher> choose(const StreamRef& stream, const Problem& problem, const Hints& hints,
                                       Compilation compilation) {
  const Device device = stream.device();
  if (compilation != Compilation::never && environment_forbids_compiling()) compilation = Compilation::never;
  const auto record = record_of(device, problem, hints);
  const std::scoped_lock lock(record->mutex);
  if (compilation != Compilation::never) {
    const bool required = compilation == Compilation::always;
    const bool due = compilation != Compilation::once_it_pays || record->seconds >= seconds_to_compile;
    if (!record->specialised && due && (required || !record->has_tried) && !stream.capturing()) {
      record->specialised = by_compiling(device, problem, hints, required);
      record->has_tried = true;
    }
    if (record->specialised) return record->specialised;
  }
  if (!record->prebuilt) record->prebuilt = without_compiling(device, problem, hints);
  record->seconds += seconds_of(problem, *record->prebuilt, device.properties());
  return record->prebuilt;
}

}  // namespace faltung::detail::gpu
