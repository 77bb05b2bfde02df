// Finds a streaming kernel among those that were compiled ahead of time.
#include "kernels/gpu/choose/design.hpp"

#include <tuple>

#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/launch/order.hpp"

namespace faltung::detail::gpu {
namespace {

struct Entry {
  const char* name;
  ElementType type;
  Spec spec;
};

#define FALTUNG_ENTRY(name, S) {#name, element_type<S::Input>(), S::spec()},
constexpr Entry entries[] = {FALTUNG_PREBUILT_KERNELS(FALTUNG_ENTRY)};

auto shape_of(const Spec& s) {
  return std::tie(s.walk, s.streams, s.has_middle, s.taps_z, s.taps_y, s.taps_x, s.step_z, s.step_y, s.step_x,
                  s.dilation_x, s.group, s.weights_in_memory, s.skips_zeros, s.unit_stride, s.folds_again, s.factor_z,
                  s.factor_y, s.factor_x);
}

/// A listed kernel has the taps of a star whose arms cross in the middle.
bool has_taps_of(const Design& design, const Problem& problem) {
  const auto centred = [](const Axis& axis) { return axis.centre == axis.taps / 2; };
  return design.spec.walk != Walk::listed || (problem.form == Form::star && centred(design.mapping.x) &&
                                              centred(design.mapping.y) && centred(design.mapping.z));
}

/// The tile is fixed, so it is left to the masked kernel if most of it would hang over the array.
bool fills_tile(const Design& design) {
  const Frame frame = frame_of(design.spec);
  return design.mapping.width() * 2 > frame.outputs_x && design.mapping.y.output_extent * 4 > frame.outputs_y;
}

}  // namespace

std::optional<Prebuilt> find_prebuilt(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  const ElementType type = problem.sum_type;
  if (problem.input_type != type || problem.output_type != type || problem.renormalize) return std::nullopt;
  const auto outline = outline_design(problem, hints, true);
  for (const Entry& entry : entries) {
    if (entry.type != type) continue;
    std::optional<Design> design;
    if (entry.spec.walk == Walk::masked) {
      design = design_masked(problem, hints, device);
    } else if (outline && shape_of(outline->spec) == shape_of(entry.spec) && has_taps_of(*outline, problem)) {
      design = outline;
      design->spec = entry.spec;
      design->choice.chunk = longest_chunk;
      if (!fills_tile(*design) || !fits_a_grid(*design)) continue;
    }
    if (design) return Prebuilt{entry.name, std::move(*design)};
  }
  return std::nullopt;
}

}  // namespace faltung::detail::gpu
