#include "kernels/gpu/choose/design.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "kernels/gpu/choose/fitting.hpp"
#include "kernels/gpu/choose/walks/pieces.hpp"

namespace faltung::detail::gpu {
namespace {

/// The row for the Niche of a 2-D filter, if it is in one and the table has that.
const TuningRow* row_to_stream(std::span<const TuningRow> table, const Problem& problem, const Design& outline) {
  const Mapping& m = outline.mapping;
  if (!m.z.filtered || m.y.filtered) return nullptr;
  const auto row_for = [&](Niche niche) { return nearest_row(table, kind_of(outline, niche)); };
  const TuningRow* row =
      problem.renormalize && outline.spec.walk == Walk::dense ? row_for(Niche::missing_samples) : nullptr;
  const bool has_batch_inside = m.y.output_extent > 1 && std::abs(m.y.output_stride) < std::abs(m.z.output_stride);
  return !row && has_batch_inside && m.width() * outline.spec.output_bytes < 8192 ? row_for(Niche::batch_inside) : row;
}

/// What to try in turn for a filter that does not fit `choice`. Streaming is for those whose z fits in the registers,
/// and a single tile for those whose y fits in the block.
std::vector<Choice> other_ways(const Choice& choice, const Spec& spec) {
  if (choice.streams) return rules_of(spec.walk).single_tiles(spec);
  return {{.streams = true, .columns = spec.shortest_run(), .stages = 2, .chunk = longest_chunk, .unrolled = 1024}};
}

std::optional<Design> with_choice(const Problem& problem, const Hints& hints, TapCost cost,
                                  const DeviceProperties& device, const Choice& choice) {
  const auto design = fit_tile(problem, hints, cost, device, choice);
  return design ? std::optional(finished(*design, choice.unrolled, cost, device)) : std::nullopt;
}

std::optional<Design> from_table(const Problem& problem, const Hints& hints, TapCost cost,
                                 const DeviceProperties& device) {
  auto outline = outline_design(problem, hints, true);
  if (!outline) outline = outline_design(problem, hints, false);
  if (!outline) return std::nullopt;
  const bool is_wide =
      outline->mapping.width() * outline->mapping.y.output_extent > Index{4096} * device.multiprocessors;
  Kind kind = kind_of(*outline, is_wide ? Niche::wide : Niche::none);
  if (cost.operations > 2 && kind.walk == Walk::dense) {
    // A tap that takes several instructions is tiled as a larger filter is.
    kind.taps_y += kind.taps_y / 2;
    kind.taps_x += kind.taps_x / 2;
  }
  const auto table = tuning_table(device.architecture);
  const TuningRow* row = nearest_row(table, kind);
  if (row == nullptr) {
    kind.niche = Niche::none;  // a kind with one row has it for planes of any size
    row = nearest_row(table, kind);
  }
  if (const TuningRow* other = row->choice.streams ? nullptr : row_to_stream(table, problem, *outline)) row = other;
  const bool is_measured = row->kind == kind && !outline->spec.has_middle && cost.operations == 1;
  Choice choice = row->choice;
  if (!is_measured) choice.chunk = longest_chunk;  // a short one suits only the taps that it was measured with
  // The taps of a sparse filter may be too many runs for a list in one of the two ways, and not in the other.
  const auto design = fit_tile(problem, hints, cost, device, choice);
  if (design && (design->spec.walk == Walk::listed || kind.walk != Walk::listed)) {
    const Spec& spec = design->spec;
    if (!device.architecture.starts_with("sm_") || !spec.streams || spec.staged_bytes < 4) {
      return finished(*design, choice.unrolled, cost, device);
    }
    // The nearer the Problem is to what the row was measured on, the more the model must promise.
    const double margin = spec.load_bytes < 16 || spec.has_middle ? 0.01 : is_measured ? 0.1 : 0.04;
    return fastest_stream(*design, choice.unrolled, margin, cost, device);
  }

  for (const Choice& other : other_ways(choice, outline->spec)) {
    if (auto fitted = with_choice(problem, hints, cost, device, other)) return fitted;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    const Choice& choice) {
  return with_choice(problem, hints, tap_cost_of(problem), device, choice);
}

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    int spare_registers) {
  TapCost cost = tap_cost_of(problem);
  cost.spare_registers = spare_registers;
  const auto pieces = outline_design(problem, hints, false, TileSource::in_pieces);
  const bool pieces_first = pieces && is_faster_in_pieces(*pieces);
  auto design = pieces_first ? fastest_in_pieces(*pieces, cost, device) : std::nullopt;
  if (!design) design = from_table(problem, hints, cost, device);
  if (!design && pieces && !pieces_first) design = fastest_in_pieces(*pieces, cost, device);
  return design;
}

Kind kind_of(const Design& design, Niche niche) {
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
          std::max({spec.step_z, spec.step_y, spec.step_x}),
          niche};
}

int Design::work() const { return rules_of(spec.walk).work(*this); }

double Design::blocks_a_chunk() const {
  const Frame frame = frame_of(spec);
  const Index phases = phases_of(mapping.y);
  double blocks = static_cast<double>(ceil_div<Index>(mapping.width(), frame.outputs_x)) *
                  static_cast<double>(phases * ceil_div(mapping.y.output_extent, phases * frame.outputs_y)) *
                  static_cast<double>(phases_of(mapping.z));
  int tile = spec.blocking.layers;
  for (const Axis& axis : mapping.outer) {
    blocks *= static_cast<double>(ceil_div<Index>(axis.output_extent, std::exchange(tile, 1)));
  }
  return blocks;
}

}  // namespace faltung::detail::gpu
