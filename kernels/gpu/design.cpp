#include <faltung/kernels/gpu/design.hpp>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <faltung/kernels/gpu/fitting.hpp>
#include <faltung/kernels/gpu/search.hpp>

namespace faltung::detail::gpu {
namespace {

/// A tile for the Problems that the table has none for.
Choice plain_choice(bool streams, const Spec& spec) {
  const int columns = greater(16 / spec.sum_bytes, 2);
  return streams ? Choice{true, 32, 4, columns, 1, 1, 2, longest_chunk, 1024}
                 : Choice{false, 16, 8, columns, 4, 1, 1, 1, 1024};
}

/// Whether a batch axis lies between x and z, and its rows are short. A block that streams takes neighbouring rows, and
/// a single tile would take rows that are far apart, and share their ends with blocks that run much later.
bool has_batch_inside(const Design& outline) {
  const Mapping& m = outline.mapping;
  return m.z.filtered && !m.y.filtered && m.y.output_extent > 1 &&
         std::abs(m.y.output_stride) < std::abs(m.z.output_stride) && m.width() * outline.spec.output_bytes < 8192;
}

}  // namespace

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    const Choice& choice) {
  const auto design = fit_tile(problem, hints, device, choice);
  return design ? std::optional(finished(*design, choice.unrolled, cost_of(problem), device)) : std::nullopt;
}

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  auto outline = outline_design(problem, hints, true, false);
  if (!outline) outline = outline_design(problem, hints, false, false);
  if (!outline) return std::nullopt;
  const Cost cost = cost_of(problem);
  Kind kind = kind_of(*outline);
  kind.wide = outline->mapping.width() * outline->mapping.y.output_extent > Index{4096} * device.multiprocessors;
  if (cost.operations > 2 && kind.walk == Walk::dense) {
    // A tap that takes several instructions is tiled as a larger filter is.
    kind.taps_y += kind.taps_y / 2;
    kind.taps_x += kind.taps_x / 2;
  }
  const TuningRow& row = nearest_row(tuning_table(device.architecture), kind);
  kind.wide = row.kind.wide;  // a kind with one row has it for planes of any size
  const bool is_measured = row.kind == kind && !outline->spec.has_middle && cost.operations == 1;
  Choice choice = row.choice;
  const bool is_replaced = !choice.streams && has_batch_inside(*outline) && outline->spec.taps_z <= 24;
  if (is_replaced) choice = plain_choice(true, outline->spec);
  if (!is_measured) choice.chunk = longest_chunk;  // a short one suits only the taps that it was measured with
  if (const auto design = fit_tile(problem, hints, device, choice)) {
    const Spec& spec = design->spec;
    if (!device.architecture.starts_with("sm_") || !spec.streams || spec.staged_bytes < 4) {
      return finished(*design, choice.unrolled, cost, device);
    }
    // The nearer the Problem is to what the row was measured on, the more the model must promise.
    const double margin = spec.load_bytes < 16 || spec.has_middle || is_replaced ? 0.01 : is_measured ? 0.1 : 0.04;
    return fastest_stream(*design, choice.unrolled, margin, cost, device);
  }

  // Streaming is for filters whose z fits in the registers, and a single tile for those whose y fits in the block.
  return design_kernel(problem, hints, device, plain_choice(!choice.streams, outline->spec));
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
