#include <faltung/kernels/gpu/design.hpp>

#include <algorithm>
#include <utility>

#include <faltung/kernels/gpu/fitting.hpp>
#include <faltung/kernels/gpu/search.hpp>

namespace faltung::detail::gpu {

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    const Choice& choice) {
  const auto design = fit_tile(problem, hints, device, choice);
  return design ? std::optional(finished(*design, choice.unrolled, cost_of(problem), device)) : std::nullopt;
}

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  auto outline = outline_design(problem, hints, true, false);
  if (!outline) outline = outline_design(problem, hints, false, false);
  if (!outline) return std::nullopt;
  Kind kind = kind_of(*outline);
  if (cost_of(problem).operations > 2 && kind.walk == Walk::dense) {
    // A tap that takes several instructions is tiled as a larger filter is.
    kind.taps_y += kind.taps_y / 2;
    kind.taps_x += kind.taps_x / 2;
  }
  Choice choice = nearest_choice(tuning_table(device.architecture), kind);
  const bool is_nvidia = device.architecture.starts_with("sm_");
  if (is_nvidia && kind.taps_z > 0 && kind.step == 1 && outline->spec.load_bytes < 16 && !outline->spec.has_middle &&
      outline->work() <= 110) {
    // Narrow loads cost more than the sums, so a wide tile with more rows a thread, and less halo, is worth its
    // registers.
    choice.threads_x = 32;
    choice.threads_y = 4;
    choice.items *= 2;
    choice.steps = 1;
  }
  if (const auto design = fit_tile(problem, hints, device, choice)) {
    const bool is_modelled = is_nvidia && design->spec.streams && design->spec.staged_bytes >= 4;
    return is_modelled ? fastest_stream(*design, choice.unrolled, cost_of(problem), device)
                       : finished(*design, choice.unrolled, cost_of(problem), device);
  }

  // Streaming is for filters whose z fits in the registers, and a single tile for those whose y fits in the block.
  const int columns = greater(16 / outline->spec.sum_bytes, 2);
  choice = choice.streams ? Choice{false, 16, 8, columns, 4, 1, 1, 1, 1024}
                          : Choice{true, 32, 4, columns, 1, 1, 2, 256, 1024};
  return design_kernel(problem, hints, device, choice);
}

Kind kind_of(const Design& design) {
  const Spec& spec = design.spec;
  std::vector<int> taps;  // of the filtered axes besides x, fastest first
  if (design.mapping.y.filtered) taps.push_back(spec.taps_y);
  if (spec.has_middle && !design.mapping.z.filtered) taps.push_back(spec.middle_taps);
  if (design.mapping.z.filtered) taps.push_back(spec.taps_z);
  return {spec.walk,
          spec.staged_bytes,
          spec.sum_bytes,
          taps.size() > 1 ? taps.back() : 0,
          taps.empty() ? 0 : taps.front(),
          spec.taps_x,
          std::max({spec.step_z, spec.step_y, spec.step_x})};
}

int Design::work() const {
  if (spec.walk == Walk::listed) return static_cast<int>(taps.size());
  if (spec.walk == Walk::separable) return spec.taps_z + spec.taps_y + spec.taps_x;
  return spec.taps_z * spec.middle_taps * spec.taps_y * spec.taps_x;
}

double Design::blocks_a_chunk() const {
  const Frame frame = frame_of(spec);
  const Index phases = phases_of(mapping.y);
  double blocks = static_cast<double>(ceil_div<Index>(mapping.width(), frame.outputs_x)) *
                  static_cast<double>(phases * ceil_div(mapping.y.output_extent, phases * frame.outputs_y)) *
                  static_cast<double>(phases_of(mapping.z));
  int tile = spec.tiling.layers;
  for (const Axis& axis : mapping.outer) {
    blocks *= static_cast<double>(ceil_div<Index>(axis.output_extent, std::exchange(tile, 1)));
  }
  return blocks;
}

}  // namespace faltung::detail::gpu
