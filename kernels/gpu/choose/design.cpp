#include "kernels/gpu/choose/design.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

#include "kernels/gpu/choose/search.hpp"
#include "kernels/gpu/choose/walks/walk.hpp"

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

/// On Hopper, a list is level at about 66 rows of floats or 44 of doubles, and far behind at twice that. A long row
/// costs it less. With a stride, each piece loads samples that it skips.
bool is_faster_in_pieces(const Spec& spec) {
  const int words = spec.sum_bytes / 4;
  return greater(spec.step_y, spec.step_x) <= 2 && (spec.taps_y * (1 + words) > 132 || spec.taps_x * words > 200);
}

std::optional<Design> from_table(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                 int spare_registers) {
  std::array outlines{outline_design(problem, hints, false), outline_design(problem, hints, true)};
  if (!outlines[0] && !outlines[1]) return std::nullopt;
  const Design& outline = outlines[1] ? *outlines[1] : *outlines[0];
  const bool is_wide = outline.mapping.width() * outline.mapping.y.output_extent > Index{4096} * device.multiprocessors;
  Kind kind = kind_of(outline, is_wide ? Niche::wide : Niche::none);
  if (outline.cost.operations > 2 && kind.walk == Walk::dense) {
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
  if (const TuningRow* other = row->choice.streams ? nullptr : row_to_stream(table, problem, outline)) row = other;
  const bool is_measured = row->kind == kind && !outline.spec.has_middle && outline.cost.operations == 1;
  Choice choice = completed(row->choice, outline.spec);
  if (!is_measured) choice.chunk = longest_chunk;  // a short one suits only the taps that it was measured with
  // The nearer the Problem is to what the row was measured on, the more the model must promise. It knows no samples of
  // under four bytes.
  const bool is_near =
      outline.spec.staged_bytes < 4 || (is_measured && (!choice.streams || outline.spec.load_bytes == 16));
  const Margins margins = is_near ? Margins{0.06, 0.15} : Margins{0.015, 0.04};

  for (auto& each : outlines) {
    if (each) each->cost.spare_registers = spare_registers;
  }
  // Streaming is for a filter whose z fits in the registers, and a single tile for one whose y fits in the block. The
  // taps of a sparse filter may be too many runs for a list in one of the two ways, and not in the other.
  const auto& first = outlines.at(choice.streams ? 1 : 0);
  const auto& second = outlines.at(choice.streams ? 0 : 1);
  const bool has_walk = first && (first->spec.walk == Walk::listed || kind.walk != Walk::listed);
  const auto design = has_walk ? fastest_tile(*first, device, choice, margins) : std::nullopt;
  return design || !second ? design : fastest_tile(*second, device);
}

}  // namespace

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    int spare_registers) {
  auto pieces = outline_design(problem, hints, false, TileSource::in_pieces);
  if (pieces) pieces->cost.spare_registers = spare_registers;
  const bool pieces_first = pieces && is_faster_in_pieces(pieces->spec);
  auto design = pieces_first ? fastest_tile(*pieces, device) : std::nullopt;
  if (!design) design = from_table(problem, hints, device, spare_registers);
  if (!design && pieces && !pieces_first) design = fastest_tile(*pieces, device);
  return design;
}

std::optional<Design> design_masked(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  const auto outline = outline_design(problem, hints, false, TileSource::fixed);
  if (!outline) return std::nullopt;
  const bool is_line = outline->spec.taps_y == 1;
  return fastest_tile(*outline, device,
                      Choice{.threads_x = is_line ? 128 : 8, .threads_y = 16, .stages = 2, .along_x = true},
                      {.block = 0.04});
}

Choice completed(Choice choice, const Spec& spec) {
  const bool halves = spec.sum_bytes == 16 || (spec.step_x % 2 == 0 && choice.columns * spec.sum_bytes >= 48);
  if (halves) choice.columns = greater(choice.columns / 2, 1);  // a thread's samples stay as many
  choice.along_x = choice.threads_y == 1;
  choice.stages = greater(choice.stages, choice.streams ? 1 : 2);
  // Otherwise each thread filters all the rows that its outputs need, as its neighbours above and below do too.
  choice.shares_x_pass = (spec.taps_y - 1) * spec.taps_x / choice.items >= 20;
  return choice;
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
