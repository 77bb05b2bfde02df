#include "kernels/fft/tiles/footprint.hpp"

#include <cmath>
#include <numeric>

namespace faltung::detail::fft {
namespace {

void set_pitches(Footprint& footprint, const Problem& problem, const Tiles& tiles) {
  unsigned pitch = 1;
  unsigned weight_pitch = 1;
  for (int a = problem.rank - 1; a >= 0; --a) {
    const Axis& axis = problem.axes[a];
    const unsigned extent = tiles.extents[a].value;
    footprint.pitches[a] = a == tiles.lead ? tiles.points / extent : pitch;
    pitch *= a == tiles.lead ? 1 : extent;
    footprint.taps[a] = Divisor::of(axis.taps);
    footprint.tap_pitches[a] = axis.taps == 1 ? 0 : static_cast<unsigned>(axis.dilation) * footprint.pitches[a];
    footprint.dilations[a] = Divisor::of(axis.taps == 1 ? 1 : axis.dilation);
    if (a == tiles.lead) footprint.plane = Divisor::of(footprint.pitches[a]);
    if (a != tiles.lead) footprint.plane_reach += static_cast<unsigned>(axis.taps - 1) * footprint.tap_pitches[a];
    footprint.weight_pitches[a] = problem.has_factors() ? 1 : weight_pitch;
    weight_pitch *= static_cast<unsigned>(axis.taps);
  }
}

/// As few steps as the radix allows, which each join about as many marks.
void add_widenings(Footprint& footprint, Index taps, Index pitch, int radix) {
  int left = 0;
  for (Index covered = 1; covered < taps; covered *= radix) ++left;
  for (Index covered = 1; covered < taps; --left) {
    const double ratio = static_cast<double>(taps) / static_cast<double>(covered);
    const Index next =
        left == 1 ? taps : lesser(covered * static_cast<Index>(std::ceil(std::pow(ratio, 1.0 / left))), taps);
    footprint.widenings[footprint.steps++] = {static_cast<unsigned>(covered * pitch),
                                              static_cast<unsigned>((next - covered) * pitch)};
    covered = next;
  }
}

/// Steps of irrational parts of the axes cover the taps evenly.
void set_witnesses(Footprint& footprint, const Problem& problem) {
  constexpr double primes[max_rank] = {5, 2, 3, 7, 11, 13, 17, 19};
  constexpr int neighbours = 12;
  int last = problem.rank - 1;
  while (!problem.axes[last].filtered) --last;
  for (int n = 0; n < most_witnesses; ++n) {
    for (int a = 0; a < problem.rank; ++a) {
      const Axis& axis = problem.axes[a];
      Index step = static_cast<Index>(std::fmod(n * std::sqrt(primes[a]), 1) * static_cast<double>(axis.taps));
      if (n < lesser<Index>(neighbours, problem.axes[last].taps))
        step = a != last ? 0 : n % 2 == 0 ? n / 2 : axis.taps - (n + 1) / 2;
      footprint.witnesses[n] += static_cast<unsigned>((axis.centre + step) % axis.taps) * footprint.tap_pitches[a];
    }
  }
}

void set_strips(Footprint& footprint, const Problem& problem, double taps) {
  // A strip along the last axis makes neighbouring threads store far apart, so that needs twice the taps.
  const auto merit = [&](int a) {
    return problem.axes[a].filtered ? problem.axes[a].taps * (a + 1 < problem.rank ? 2 : 1) : 0;
  };
  for (int a = 1; a < problem.rank; ++a) footprint.axis = merit(a) > merit(footprint.axis) ? a : footprint.axis;
  const Axis& along = problem.axes[footprint.axis];
  const Index common = std::gcd(along.step, along.dilation);
  footprint.phases = static_cast<unsigned>(lesser<Index>(along.dilation / common, 1 << 27));
  footprint.classes = Divisor::of(lesser(along.step / common, along.taps));
  footprint.spacing = footprint.phases * static_cast<unsigned>(along.step) * footprint.pitches[footprint.axis];
  footprint.runs = static_cast<unsigned>(taps / static_cast<double>(along.taps)) * footprint.classes.value;
  footprint.most_shares = static_cast<unsigned>(std::sqrt(taps / 6)) + 1;
}

}  // namespace

Footprint footprint_of(const Problem& problem, const Tiles& tiles, int radix, double multiply_adds) {
  Footprint footprint;
  set_pitches(footprint, problem, tiles);
  double taps = 1;
  for (int a = 0; a < problem.rank; ++a) {
    add_widenings(footprint, problem.axes[a].taps, footprint.tap_pitches[a], radix);
    taps *= static_cast<double>(problem.axes[a].taps);
  }
  set_witnesses(footprint, problem);
  set_strips(footprint, problem, taps);
  footprint.transform_cost = static_cast<float>(multiply_adds / taps);
  return footprint;
}

}  // namespace faltung::detail::fft
