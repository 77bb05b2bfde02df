// The part of a Design that follows from the Problem alone.
#include <algorithm>
#include <tuple>
#include <utility>

#include <faltung/kernels/gpu/estimate.hpp>

namespace faltung::detail::gpu {
namespace {

/// Every tap of a list is unrolled, so these bound the time to compile.
constexpr std::size_t most_listed_taps = 352;
constexpr std::size_t most_listed_runs = 96;

bool has_odd_side(const Problem& problem) {
  return std::any_of(problem.axes, problem.axes + problem.rank,
                     [](const Axis& axis) { return is_odd(axis.low) || is_odd(axis.high); });
}

bool has_constant_side(const Problem& problem) {
  return std::any_of(problem.axes, problem.axes + problem.rank, [](const Axis& axis) {
    return axis.filtered && (axis.low == Boundary::constant || axis.high == Boundary::constant);
  });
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
  design.staged = stages_samples_as_given(problem) ? problem.input_type : problem.sum_type;
  spec.staged_bytes = size_of(design.staged);
  spec.sum_bytes = size_of(problem.sum_type);
  spec.weight_bytes = size_of(problem.weight_type);
  spec.output_bytes = size_of(problem.output_type);
  spec.may_fill = has_constant_side(problem);
  spec.may_negate = has_odd_side(problem);
  spec.may_scale = !problem.alpha.is(1);
  spec.may_accumulate = !problem.beta.is(0);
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

void list_star(Design& design) {
  const Mapping& m = design.mapping;
  const ListedTap centre{static_cast<int>(m.z.centre), static_cast<int>(m.y.centre), static_cast<int>(m.x.centre), 0};
  bool has_centre = false;
  for (const auto& [axis, along] : {std::pair(&m.z, &ListedTap::z), {&m.y, &ListedTap::y}, {&m.x, &ListedTap::x}}) {
    for (int k = 0; axis->filtered && k < axis->taps; ++k) {
      if (k == axis->centre && std::exchange(has_centre, true)) continue;
      ListedTap tap = centre;
      tap.*along = k;
      tap.packed = static_cast<int>(axis->first_weight) + k;
      design.taps.push_back(tap);
    }
  }
}

void list_sparse(Design& design, ElementType type, const void* weights) {
  const Spec& spec = design.spec;
  for (int n = 0; n < spec.taps_z * spec.taps_y * spec.taps_x; ++n) {
    if (is_zero(load_as<Complex<double>>(weights, type, n))) continue;
    design.taps.push_back({n / spec.taps_x / spec.taps_y, n / spec.taps_x % spec.taps_y, n % spec.taps_x, n});
  }
}

bool list_taps(Design& design, const Problem& problem, const Hints& hints) {
  if (problem.form == Form::star) {
    list_star(design);
  } else if (hints.host_weights != nullptr) {
    list_sparse(design, problem.weight_type, hints.host_weights);
  } else {
    return false;
  }
  // The oldest sums go first, so that each moves up by its first multiply-add. The many rows of a sparse filter are
  // taken one by one, since they would not all fit in the registers.
  const auto order = [&](const ListedTap& tap) {
    return std::tuple(problem.form == Form::star ? 0 : tap.y, -tap.z, tap.y, tap.x);
  };
  std::sort(design.taps.begin(), design.taps.end(), [&](const auto& a, const auto& b) { return order(a) < order(b); });
  if (!design.spec.weights_in_memory) design.spec.weights = static_cast<int>(design.taps.size());
  std::size_t runs = 0;
  for (std::size_t n = 0; n < design.taps.size(); n = run_at(design, n).end) ++runs;
  return design.taps.size() <= most_listed_taps && runs <= most_listed_runs;
}

bool set_walk(Design& design, const Problem& problem, const Hints& hints) {
  Spec& spec = design.spec;
  if (problem.form == Form::dense) return !spec.has_middle || spec.planes_a_step() == 1;
  if (spec.has_middle) return false;
  if (problem.form != Form::separable) {
    spec.walk = Walk::listed;
    spec.weights_in_memory = hints.host_weights == nullptr;
    if (!list_taps(design, problem, hints)) return false;
    if (spec.weights * spec.weight_bytes > cached_weight_bytes(spec)) {
      spec.weights_in_memory = true;
      spec.weights = static_cast<int>(problem.weight_count());
    }
    return true;
  }
  const auto factor = [](const Axis& axis) { return axis.filtered ? static_cast<int>(axis.first_weight) : -1; };
  spec.walk = Walk::separable;
  spec.factor_z = factor(design.mapping.z);
  spec.factor_y = factor(design.mapping.y);
  spec.factor_x = factor(design.mapping.x);
  design.may_share_x_pass = spec.factor_x >= 0 && spec.taps_y > 1 && !problem.renormalize;
  return true;
}

}  // namespace

bool stages_samples_as_given(const Problem& problem) {
  if (problem.input_type == problem.sum_type) return true;
  if (holds_integers(problem.input_type) && has_odd_side(problem)) return false;
  return !has_constant_side(problem) || with_arithmetic(problem, [&](auto arithmetic) {
    using Sum = typename decltype(arithmetic)::Type::Sum;
    const auto fill = problem.fill.as<Sum>();
    return with_type(problem.input_type, [&](auto input) {
      const auto kept = convert<Sum>(convert<typename decltype(input)::Type>(fill));
      if constexpr (is_complex<Sum>) {
        return kept.real == fill.real && kept.imag == fill.imag;
      } else {
        return kept == fill || (is_nan(kept) && is_nan(fill));
      }
    });
  });
}

std::optional<Design> outline_design(const Problem& problem, const Hints& hints, bool streams, bool masked) {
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
      hints.host_weights == nullptr || problem.is_bank() ||
      spec.weights * spec.weight_bytes > (masked ? inline_weight_bytes : cached_weight_bytes(spec));
  if (masked) {
    spec.walk = Walk::masked;
    if (spec.load_bytes < 16) spec.load_bytes = spec.skew = 0;  // it is compiled for these widths alone
    spec.store_bytes = 16;
    if (problem.form == Form::separable || problem.renormalize || spec.step_x != 1 || !spec.unit_stride)
      return std::nullopt;
  } else if (!set_walk(design, problem, hints)) {
    return std::nullopt;
  }
  design.intensity = intensity_of(design, cost_of(problem));
  return design;
}

TapRunBounds run_at(const Design& design, std::size_t n) {
  constexpr int most_samples = 40;
  constexpr std::size_t most_taps = 64;
  const std::vector<ListedTap>& taps = design.taps;
  int low = taps[n].x;
  int high = low;
  std::size_t end = n + 1;
  for (; end < lesser(taps.size(), n + most_taps) && taps[end].y == taps[n].y; ++end) {
    if ((greater(high, taps[end].x) - lesser(low, taps[end].x)) * design.spec.dilation_x > most_samples) break;
    low = lesser(low, taps[end].x);
    high = greater(high, taps[end].x);
  }
  return {end, low, high - low + 1};
}

}  // namespace faltung::detail::gpu
