#include "kernels/gpu/choose/walks/tap_list.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace faltung::detail::gpu {
namespace {

/// Every tap of a list is unrolled, so these bound the time to compile.
constexpr Index most_taps = 352;
constexpr std::size_t most_runs = 96;

/// One axis of a star. A step along it adds `unit` to one coordinate of a tap.
struct Direction {
  const Axis* axis;
  int ListedTap::*along;
  int unit = 1;
};

std::vector<ListedTap> taps_of_star(const Mapping& m) {
  std::vector<Direction> all{{&m.z, &ListedTap::z}, {&m.y, &ListedTap::y}, {&m.x, &ListedTap::x}};
  int unit = 1;
  for (const Axis& axis : m.outer) {
    all.insert(all.begin() + 1, {&axis, &ListedTap::middle, unit});
    unit *= static_cast<int>(axis.taps);
  }
  std::erase_if(all, [](const Direction& direction) { return !direction.axis->filtered; });
  ListedTap centre{};
  for (const auto& [axis, along, step] : all) centre.*along += static_cast<int>(axis->centre) * step;

  std::vector<ListedTap> taps;
  for (Arm arm{0, static_cast<int>(all.size()) - 1}; arm.exists(); ++arm.number) {
    const auto& [axis, along, step] = all[arm.axis()];
    for (Index k = arm.begin(*axis); k < arm.end(*axis); ++k) {
      ListedTap& tap = taps.emplace_back(centre);
      tap.*along += static_cast<int>(k - axis->centre) * step;
      tap.packed = static_cast<int>(axis->first_weight + k);
    }
  }
  return taps;
}

std::vector<ListedTap> taps_of_sparse(const Problem& problem, const Mapping& m, const std::vector<Index>& nonzero) {
  const auto count = static_cast<int>(problem.weight_count());
  const auto width = static_cast<int>(m.x.taps);
  const auto height = static_cast<int>(m.y.taps);
  const int tiles = count / width / height / static_cast<int>(m.z.taps);
  std::vector<ListedTap> taps;
  for (const Index place : nonzero) {
    const auto n = static_cast<int>(place);
    const int tile = n / width / height;
    taps.push_back({tile / tiles, tile % tiles, n / width % height, n % width, n});
  }
  return taps;
}

/// A sparse filter that fills a good part of its box loses little if the dense walk takes it, so the bound is lower for
/// that. Without planes to share them, its many reads compile more slowly, and each plane of a step has its own copy.
/// Taps along a middle axis, and taps or outputs that lie apart along x, have more reads still.
Index most_sparse_taps(const Problem& problem, const Mapping& mapping, Index taps) {
  if (taps * 6 < problem.weight_count()) return most_taps;
  const bool has_middle = mapping.z.taps * mapping.y.taps * mapping.x.taps < problem.weight_count();
  const Index planes = lesser<Index>(mapping.z.taps, phase_step(mapping.z));
  const Index most = has_middle ? 160 : problem.filtered_rank() > 2 ? 300 / planes : 200;
  const Index spread = lesser<Index>(mapping.x.dilation * mapping.group * mapping.x.step, 5);
  return (holds_complex(problem.weight_type) ? most * 2 / 3 : most) * 4 / (3 + spread);
}

ListedRun run_at(const std::vector<ListedTap>& taps, std::size_t n, int dilation) {
  constexpr int most_samples = 40;
  constexpr std::size_t longest = 64;
  int low = taps[n].x;
  int high = low;
  std::size_t end = n + 1;
  for (; end < lesser(taps.size(), n + longest); ++end) {
    if (taps[end].middle != taps[n].middle || taps[end].y != taps[n].y) break;
    if ((greater(high, taps[end].x) - lesser(low, taps[end].x)) * dilation > most_samples) break;
    low = lesser(low, taps[end].x);
    high = greater(high, taps[end].x);
  }
  return {end, low, high - low + 1};
}

}  // namespace

std::optional<Listing> list_taps(const Problem& problem, const Hints& hints, const Mapping& mapping) {
  const bool is_star = problem.form == Form::star;
  if (!is_star && !hints.knows_weights) return std::nullopt;
  Listing list;
  list.taps = is_star ? taps_of_star(mapping) : taps_of_sparse(problem, mapping, hints.nonzero);
  const Index count = std::ssize(list.taps);
  if (count > (is_star ? most_taps : most_sparse_taps(problem, mapping, count))) return std::nullopt;

  // The oldest sums go first, so that each moves up by its first multiply-add. The many rows of a sparse filter are
  // taken one by one, since they would not all fit in the registers.
  const auto order = [&](const ListedTap& tap) {
    return std::tuple(is_star ? -tap.z : 0, tap.middle, tap.y, -tap.z, tap.x);
  };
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
