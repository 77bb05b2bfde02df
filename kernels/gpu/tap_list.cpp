#include <faltung/kernels/gpu/tap_list.hpp>

#include <algorithm>
#include <tuple>
#include <utility>

namespace faltung::detail::gpu {
namespace {

/// Every tap of a list is unrolled, so these bound the time to compile.
constexpr Index most_taps = 352;
constexpr std::size_t most_runs = 96;

std::vector<ListedTap> taps_of_star(const Mapping& m) {
  const ListedTap centre{static_cast<int>(m.z.centre), static_cast<int>(m.y.centre), static_cast<int>(m.x.centre), 0};
  std::vector<ListedTap> taps;
  bool has_centre = false;
  for (const auto& [axis, along] : {std::pair(&m.z, &ListedTap::z), {&m.y, &ListedTap::y}, {&m.x, &ListedTap::x}}) {
    for (int k = 0; axis->filtered && k < axis->taps; ++k) {
      if (k == axis->centre && std::exchange(has_centre, true)) continue;
      ListedTap tap = centre;
      tap.*along = k;
      tap.packed = static_cast<int>(axis->first_weight) + k;
      taps.push_back(tap);
    }
  }
  return taps;
}

std::vector<ListedTap> taps_of_sparse(const Mapping& m, ElementType type, const void* weights) {
  const auto width = static_cast<int>(m.x.taps);
  const auto height = static_cast<int>(m.y.taps);
  std::vector<ListedTap> taps;
  for (int n = 0; n < m.z.taps * height * width; ++n) {
    if (is_zero(load_as<Complex<double>>(weights, type, n))) continue;
    taps.push_back({n / width / height, n / width % height, n % width, n});
  }
  return taps;
}

/// A sparse filter that fills a good part of its box loses little if the dense walk takes it, so the bound is lower for
/// that. Without planes to share them, its many reads compile more slowly, and each plane of a step has its own copy.
/// Taps or outputs that lie apart along x have more reads still.
Index most_sparse_taps(const Problem& problem, const Mapping& mapping, Index taps) {
  if (taps * 6 < problem.weight_count()) return most_taps;
  const Index most = problem.filtered_rank() > 2 ? 300 / lesser<Index>(mapping.z.taps, phase_step(mapping.z)) : 200;
  const Index spread = lesser<Index>(mapping.x.dilation * mapping.group * mapping.x.step, 5);
  return (holds_complex(problem.weight_type) ? most * 2 / 3 : most) * 4 / (3 + spread);
}

ListedRun run_at(const std::vector<ListedTap>& taps, std::size_t n, int dilation) {
  constexpr int most_samples = 40;
  constexpr std::size_t longest = 64;
  int low = taps[n].x;
  int high = low;
  std::size_t end = n + 1;
  for (; end < lesser(taps.size(), n + longest) && taps[end].y == taps[n].y; ++end) {
    if ((greater(high, taps[end].x) - lesser(low, taps[end].x)) * dilation > most_samples) break;
    low = lesser(low, taps[end].x);
    high = greater(high, taps[end].x);
  }
  return {end, low, high - low + 1};
}

}  // namespace

std::optional<Listing> list_taps(const Problem& problem, const Hints& hints, const Mapping& mapping) {
  const bool is_star = problem.form == Form::star;
  if (!is_star && hints.host_weights == nullptr) return std::nullopt;
  Listing list;
  list.taps = is_star ? taps_of_star(mapping) : taps_of_sparse(mapping, problem.weight_type, hints.host_weights);
  const Index count = std::ssize(list.taps);
  if (count > (is_star ? most_taps : most_sparse_taps(problem, mapping, count))) return std::nullopt;

  // The oldest sums go first, so that each moves up by its first multiply-add. The many rows of a sparse filter are
  // taken one by one, since they would not all fit in the registers.
  const auto order = [&](const ListedTap& tap) { return std::tuple(is_star ? 0 : tap.y, -tap.z, tap.y, tap.x); };
  std::sort(list.taps.begin(), list.taps.end(), [&](const auto& a, const auto& b) { return order(a) < order(b); });

  const int dilation = static_cast<int>(mapping.x.dilation) * mapping.group;
  int reach = 0;
  for (std::size_t n = 0; n < list.taps.size(); n = list.runs.back().end) {
    list.runs.push_back(run_at(list.taps, n, dilation));
    reach += (list.runs.back().length - 1) * dilation;
  }
  if (list.runs.size() > most_runs) return std::nullopt;
  list.mean_reach = reach / greater(static_cast<int>(list.runs.size()), 1);
  return list;
}

}  // namespace faltung::detail::gpu
