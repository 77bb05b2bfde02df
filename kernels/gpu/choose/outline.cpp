// The part of a Design that follows from the Problem alone.
#include <algorithm>
#include <functional>
#include <utility>

#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {
namespace {

TapCost tap_cost_of(const Problem& problem) {
  const int sum = size_of(problem.sum_type) / 4;
  const int weight = holds_complex(problem.weight_type) ? 2 : 1;
  const int operations =
      holds_integers(problem.sum_type) ? 2 * sum : weight * (holds_complex(problem.sum_type) ? 2 : 1);
  const bool converts = problem.input_type != problem.sum_type || problem.output_type != problem.sum_type;
  if (!problem.renormalize) return {sum, operations, converts};
  return {sum + size_of(problem.weight_type) / 4 + 1, operations + weight * weight + 1, converts};
}

void set_shape(Spec& spec, const Mapping& mapping) {
  spec.streams = mapping.z.filtered || mapping.z.output_extent > 1;
  spec.taps_z = static_cast<int>(mapping.z.taps);
  spec.taps_y = static_cast<int>(mapping.y.taps);
  spec.weight_pitch = spec.taps_x = static_cast<int>(mapping.x.taps);
  for (const Axis& axis : mapping.outer) {
    spec.has_middle = spec.has_middle || axis.filtered;
    spec.middle_taps *= static_cast<int>(axis.taps);
  }
  spec.step_z = phase_step(mapping.z);
  spec.step_y = phase_step(mapping.y);
  spec.step_x = static_cast<int>(mapping.x.step);
  spec.group = mapping.group;
  spec.dilation_x = static_cast<int>(mapping.x.dilation) * mapping.group;
}

void set_memory(Design& design, const Problem& problem, const Hints& hints) {
  Spec& spec = design.spec;
  const Mapping& mapping = design.mapping;
  design.staged = hints.stages_as_given ? problem.input_type : problem.sum_type;
  spec.staged_bytes = size_of(design.staged);
  spec.sum_bytes = size_of(problem.sum_type);
  spec.weight_bytes = size_of(problem.weight_type);
  spec.output_bytes = size_of(problem.output_type);
  spec.may_fill = problem.has_constant_side();
  spec.may_negate = problem.has_odd_side();
  spec.folds_again = !std::all_of(problem.axes, problem.axes + problem.rank, std::mem_fn(&Axis::folds_once));
  spec.may_scale = !problem.alpha.is(1);
  spec.may_accumulate = !problem.beta.is(0);
  spec.is_gated = problem.is_gated;
  spec.unit_stride = mapping.x.input_stride == 1 && mapping.x.output_stride == 1;

  spec.has_gaps = mapping.has_gaps();
  spec.store_bytes = mapping.widest_store(spec.output_bytes);
  const bool as_given = design.staged == problem.input_type && hints.misalignment % spec.staged_bytes == 0;
  spec.load_bytes = as_given ? mapping.widest_load(spec.staged_bytes) : 0;

  const int width = spec.load_width();
  const Index first = mapping.x.origin * mapping.group + hints.misalignment / spec.staged_bytes;
  spec.skew = static_cast<int>(floor_mod<Index>(first, width));
  if (spec.load_bytes < 16) return;
  // A tile that starts before the array is likely to meet a cache line there. Otherwise only the sectors are known.
  constexpr int line_packs = 8;
  constexpr int sector_packs = sector_bytes / 16;
  spec.lead = static_cast<int>(first < 0 ? (spec.skew - first) / width % line_packs : first / width % sector_packs);
}

}  // namespace

std::optional<Design> outline_design(const Problem& problem, const Hints& hints, bool streams, TileSource tiles) {
  auto mapping = map_axes(problem, streams);
  double box = 1;
  for (int a = 0; a < problem.rank; ++a) box *= static_cast<double>(problem.axes[a].taps);
  if (!mapping || problem.weight_count() > most_weights || box > 1 << 24) return std::nullopt;
  Design outline;
  outline.mapping = std::move(*mapping);
  outline.cost = tap_cost_of(problem);
  Spec& spec = outline.spec;
  set_shape(spec, outline.mapping);
  set_memory(outline, problem, hints);
  spec.weights = static_cast<int>(problem.weight_count()) + (problem.renormalize ? 1 : 0);
  spec.weights_in_memory =
      !hints.knows_weights || problem.is_bank() || spec.weights * spec.weight_bytes > cached_weight_bytes(spec);

  return with_walk(outline, problem, hints, tiles);
}

}  // namespace faltung::detail::gpu
