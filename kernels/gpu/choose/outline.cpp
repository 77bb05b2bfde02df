// The part of a Design that follows from the Problem alone.
#include <algorithm>
#include <utility>

#include "kernels/gpu/choose/estimate.hpp"

namespace faltung::detail::gpu {
namespace {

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
  spec.may_fill = has_constant_side(problem);
  spec.may_negate = has_odd_side(problem);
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
  spec.skew = static_cast<int>((first % width + width) % width);
  if (spec.load_bytes < 16) return;
  // A tile that starts before the array is likely to meet a cache line there. Otherwise only the sectors are known.
  constexpr int line_pieces = 8;
  constexpr int sector_pieces = sector_bytes / 16;
  spec.lead = static_cast<int>(first < 0 ? (spec.skew - first) / width % line_pieces : first / width % sector_pieces);
}

std::optional<Design> without_walk(const Problem& problem, const Hints& hints, bool streams, bool masked) {
  auto mapping = map_axes(problem, streams && !masked);
  double box = 1;
  for (int a = 0; a < problem.rank; ++a) box *= static_cast<double>(problem.axes[a].taps);
  if (!mapping || problem.weight_count() > most_weights || box > 1 << 24) return std::nullopt;
  Design design;
  design.mapping = std::move(*mapping);
  Spec& spec = design.spec;
  set_shape(spec, design.mapping);
  set_memory(design, problem, hints);
  spec.weights = static_cast<int>(problem.weight_count()) + (problem.renormalize ? 1 : 0);
  spec.weights_in_memory =
      !hints.knows_weights || problem.is_bank() ||
      spec.weights * spec.weight_bytes > (masked ? inline_weight_bytes : cached_weight_bytes(spec));
  return design;
}

/// As parameters, only the weights of the listed taps are passed.
void set_list(Design& design, Listing list, bool knows_weights) {
  Spec& spec = design.spec;
  const auto taps = static_cast<int>(list.taps.size());
  spec.walk = Walk::listed;
  spec.weights_in_memory = !knows_weights || taps * spec.weight_bytes > cached_weight_bytes(spec);
  if (!spec.weights_in_memory) spec.weights = taps;
  design.list = std::move(list);
}

/// Whether one stage can hold the tiles of all middle taps.
bool can_stack_middle(const Spec& spec) {
  return spec.streams && spec.planes_a_step() == 1 && spec.middle_taps <= most_stacked_taps;
}

/// A separable filter repeats its passes along x and y for each tap of a middle axis. If that is more than about 80
/// multiply-adds, passes through memory are faster. A small filter is fused even so, to spare their workspace.
bool fuses_middle(const Spec& spec) {
  const bool is_cheap = spec.middle_taps * (spec.taps_y + spec.taps_x) <= 80;
  const bool is_small = spec.weight_rows() * spec.taps_x <= 350;
  return can_stack_middle(spec) && (is_cheap || is_small);
}

bool set_factors(Design& design, const Problem& problem) {
  Spec& spec = design.spec;
  const auto factor = [](const Axis& axis) { return axis.filtered ? static_cast<int>(axis.first_weight) : -1; };
  for (const Axis& axis : design.mapping.outer) {
    if (!axis.filtered) continue;
    if (spec.factor_middle >= 0 || !fuses_middle(spec)) return false;
    spec.factor_middle = factor(axis);
  }
  spec.walk = Walk::separable;
  spec.factor_z = factor(design.mapping.z);
  spec.factor_y = factor(design.mapping.y);
  spec.factor_x = factor(design.mapping.x);
  design.may_share_x_pass = spec.factor_x >= 0 && spec.taps_y > 1 && !problem.renormalize;
  return true;
}

bool set_walk(Design& design, const Problem& problem, const Hints& hints) {
  Spec& spec = design.spec;
  if ((!spec.has_middle || can_stack_middle(spec)) && (problem.form == Form::star || problem.form == Form::sparse)) {
    if (auto list = list_taps(problem, hints, design.mapping)) {
      set_list(design, std::move(*list), hints.knows_weights);
      return true;
    }
  }
  spec.skips_zeros = problem.form == Form::sparse;
  if (problem.form == Form::dense || spec.skips_zeros) return !spec.has_middle || spec.planes_a_step() == 1;
  return problem.form == Form::separable && set_factors(design, problem);
}

}  // namespace

std::optional<Design> outline_design(const Problem& problem, const Hints& hints, bool streams, bool masked) {
  auto design = without_walk(problem, hints, streams, masked);
  if (!design) return std::nullopt;
  Spec& spec = design->spec;
  if (masked) {
    spec.walk = Walk::masked;
    if (spec.load_bytes < 16) spec.load_bytes = spec.skew = 0;  // it is compiled for these widths alone
    spec.store_bytes = 16;
    if (problem.form == Form::separable || problem.renormalize || spec.step_x != 1 || !spec.unit_stride)
      return std::nullopt;
  } else if (!set_walk(*design, problem, hints)) {
    return std::nullopt;
  }
  design->intensity = intensity_of(*design, cost_of(problem));
  return design;
}

std::optional<Design> outline_in_pieces(const Problem& problem, const Hints& hints) {
  if (!problem.has_factors() || problem.filtered_rank() != 2 || problem.renormalize) return std::nullopt;
  auto design = without_walk(problem, hints, false, false);
  if (!design || !design->mapping.x.filtered) return std::nullopt;
  Spec& spec = design->spec;
  const Mapping& mapping = design->mapping;
  spec.walk = problem.form == Form::star ? Walk::cross : Walk::two_pass;
  spec.factor_y = static_cast<int>(mapping.y.first_weight);
  spec.factor_x = static_cast<int>(mapping.x.first_weight);
  if (spec.walk == Walk::cross) {
    spec.centre_y = static_cast<int>(mapping.y.centre);
    spec.centre_x = static_cast<int>(mapping.x.centre);
    spec.compact_loads = true;  // each arm has a loader
  }
  design->intensity = intensity_of(*design, cost_of(problem));
  return design;
}

}  // namespace faltung::detail::gpu
