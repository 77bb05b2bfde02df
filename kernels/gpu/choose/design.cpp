#include "kernels/gpu/choose/design.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "kernels/gpu/choose/fitting.hpp"
#include "kernels/gpu/choose/walks/pieces.hpp"

namespace faltung::detail::gpu {
namespace {

/// A tile for the 2-D filters that are faster if they stream, although others of their Kind are not.
std::optional<Choice> streaming_instead(const Problem& problem, const Design& outline) {
  const Mapping& m = outline.mapping;
  if (!m.z.filtered || m.y.filtered) return std::nullopt;
  const int columns = outline.spec.shortest_run();
  // Each row is tested for missing samples once, and not by each thread that has outputs on it.
  if (problem.renormalize && outline.spec.walk == Walk::dense && m.z.taps <= 8) {
    return Choice{.streams = true,
                  .threads_x = 128,
                  .threads_y = 1,
                  .columns = columns,
                  .steps = 8,
                  .stages = 2,
                  .unrolled = 1200};
  }
  // With a batch axis between the two, a single tile takes rows that are far apart. If they are short, it loses much at
  // their ends, which it shares with blocks that run much later.
  const bool has_batch_inside = m.y.output_extent > 1 && std::abs(m.y.output_stride) < std::abs(m.z.output_stride);
  if (has_batch_inside && m.width() * outline.spec.output_bytes < 8192 && m.z.taps <= 24) {
    return Choice{.streams = true,
                  .threads_x = 64,
                  .threads_y = 2,
                  .columns = columns,
                  .items = 2,
                  .steps = 2,
                  .stages = 2,
                  .unrolled = 1200};
  }
  return std::nullopt;
}

/// What to try in turn for a filter that does not fit `choice`. Streaming is for those whose z fits in the registers,
/// and a single tile for those whose y fits in the block.
std::vector<Choice> other_ways(const Choice& choice, const Spec& spec) {
  if (choice.streams) return rules_of(spec.walk).single_tiles(spec);
  return {{.streams = true, .columns = spec.shortest_run(), .stages = 2, .chunk = longest_chunk, .unrolled = 1024}};
}

std::optional<Design> with_choice(const Problem& problem, const Hints& hints, Cost cost, const DeviceProperties& device,
                                  const Choice& choice) {
  const auto design = fit_tile(problem, hints, cost, device, choice);
  return design ? std::optional(finished(*design, choice.unrolled, cost, device)) : std::nullopt;
}

std::optional<Design> from_table(const Problem& problem, const Hints& hints, Cost cost,
                                 const DeviceProperties& device) {
  auto outline = outline_design(problem, hints, true);
  if (!outline) outline = outline_design(problem, hints, false);
  if (!outline) return std::nullopt;
  Kind kind = kind_of(*outline);
  kind.wide = outline->mapping.width() * outline->mapping.y.output_extent > Index{4096} * device.multiprocessors;
  if (cost.operations > 2 && kind.walk == Walk::dense) {
    // A tap that takes several instructions is tiled as a larger filter is.
    kind.taps_y += kind.taps_y / 2;
    kind.taps_x += kind.taps_x / 2;
  }
  const TuningRow& row = nearest_row(tuning_table(device.architecture), kind);
  kind.wide = row.kind.wide;  // a kind with one row has it for planes of any size
  const auto instead = row.choice.streams ? std::nullopt : streaming_instead(problem, *outline);
  const bool is_measured = row.kind == kind && !instead && !outline->spec.has_middle && cost.operations == 1;
  Choice choice = instead.value_or(row.choice);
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
  return with_choice(problem, hints, cost_of(problem), device, choice);
}

std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    int spare_registers) {
  Cost cost = cost_of(problem);
  cost.spare_registers = spare_registers;
  const auto pieces = outline_design(problem, hints, false, TileSource::in_pieces);
  const bool pieces_first = pieces && is_faster_in_pieces(*pieces);
  auto design = pieces_first ? fastest_in_pieces(*pieces, cost, device) : std::nullopt;
  if (!design) design = from_table(problem, hints, cost, device);
  if (!design && pieces && !pieces_first) design = fastest_in_pieces(*pieces, cost, device);
  return design;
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
