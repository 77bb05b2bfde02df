// Corrects the estimate of a tile's registers by what the compiler made of it.
#include "kernels/gpu/choose/design.hpp"

#include "kernels/gpu/choose/registers.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr int most_attempts = 4;

/// The registers that the estimate was short by, and a margin, since the next tile errs by another amount.
int spare_after(const Design& design, std::size_t spilled_bytes, const DeviceProperties& device) {
  constexpr int margin = 16;
  const auto spilled = static_cast<int>(lesser<std::size_t>(spilled_bytes / 4, 48));
  return granted_registers(design.spec, device) + spilled + margin - registers_of(design) + design.cost.spare_registers;
}

}  // namespace

std::optional<Design> design_without_spills(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                            const LocalBytes& local_bytes) {
  std::optional<Design> best;
  std::size_t fewest = 0;
  int spare = 0;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const auto design = design_kernel(problem, hints, device, spare);
    // A filter that no longer fits the registers when it streams would lose far more than its spills cost.
    if (!design || (best && best->spec.streams && !design->spec.streams)) break;
    const std::size_t bytes = local_bytes(*design);
    if (!best || bytes < fewest) {
      best = design;
      fewest = bytes;
    }
    if (bytes == 0) break;
    spare = spare_after(*design, bytes, device);
  }
  return best;
}

}  // namespace faltung::detail::gpu
