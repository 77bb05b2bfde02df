#include "kernels/gpu/choose/design.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "kernels/gpu/choose/fitting.hpp"
#include "kernels/gpu/choose/search.hpp"
#include "kernels/gpu/choose/walks/piecewise.hpp"

namespace faltung::detail::gpu {
namespace {

int columns_of(const Spec& spec) { return greater(spec.sums_a_piece(), 2); }

/// A tile for the 2-D filters that are faster if they stream, although others of their Kind are not.
std::optional<Choice> streaming_instead(const Problem& problem, const Design& outline) {
  const Mapping& m = outline.mapping;
  if (!m.z.filtered || m.y.filtered) return std::nullopt;
  // Each row is tested for missing samples once, and not by each thread that has outputs on it.
  if (problem.renormalize && outline.spec.walk == Walk::dense && m.z.taps <= 8) {
    return Choice{true, 128, 1, columns_of(outline.spec), 1, 8, 2, longest_chunk, 1200};
  }
  // With a batch axis between the two, a single tile takes rows that are far apart. If they are short, it loses much at
  // their ends, which it shares with blocks that run much later.
  const bool has_batch_inside = m.y.output_extent > 1 && std::abs(m.y.output_stride) < std::abs(m.z.output_stride);
  if (has_batch_inside && m.width() * outline.spec.output_bytes < 8192 && m.z.taps <= 24) {
    return Choice{true, 64, 2, columns_of(outline.spec), 2, 2, 2, longest_chunk, 1200};
  }
  return std::nullopt;
}

/// What to try in turn for a filter that does not fit `choice`. Streaming is for those whose z fits in the registers,
/// and a single tile for those whose y fits in the block. A separable filter repeats its pass along x on the halo, so a
/// tall tile suits it better.
std::vector<Choice> other_ways(const Choice& choice, const Spec& spec) {
  const int columns = columns_of(spec);
  if (!choice.streams) return {{true, 32, 4, columns, 1, 1, 2, longest_chunk, 1024}};
  const Choice usual{false, 16, 8, columns, 4, 1, 1, 1, 1024};
  const Choice tall{false, 8, 32, columns, 8, 1, 1, 1, 1024};
  return spec.walk == Walk::separable ? std::vector{tall, usual} : std::vector{usual};
}

std::optional<Design> with_choice(const Problem& problem, const Hints& hints, Cost cost, const DeviceProperties& device,
                                  const Choice& choice) {
  const auto design = fit_tile(problem, hints, cost, device, choice);
  return design ? std::optional(finished(*design, choice.unrolled, cost, device)) : std::nullopt;
}

std::optional<Design> from_table(const Problem& problem, const Hints& hints, Cost cost,
                                 const DeviceProperties& device) {
  auto outline = outline_design(problem, hints, true, false);
  if (!outline) outline = outline_design(problem, hints, false, false);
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
  const auto pieces = outline_in_pieces(problem, hints);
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

int Design::work() const {
  if (spec.walk == Walk::listed) return static_cast<int>(list.taps.size());
  if (spec.in_pieces()) return spec.taps_y + spec.taps_x;
  if (spec.walk == Walk::separable) {
    return spec.taps_z + spec.middle_taps * (spec.taps_y + spec.taps_x + (spec.has_middle ? 1 : 0));
  }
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
