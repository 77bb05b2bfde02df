#include "kernels/fft/host/transform.hpp"

#include <algorithm>
#include <vector>

#include <faltung/detail/model/chains.hpp>

#include "kernels/fft/host/leftovers.hpp"

namespace faltung::detail::fft {
namespace {

/// Adds each Outlier, times each weight, to the point that is that tap's distance before it.
template <class Sum>
void add_outliers(const Bench& bench, unsigned transform, const std::vector<Outlier<Sum>>& outliers) {
  constexpr int parts = tiles_per_transform<Sum>;
  const Problem& problem = bench.problem;
  const Footprint& footprint = bench.footprint;
  const Index points = bench.tiles.points;
  int last = problem.rank - 1;
  while (!problem.axes[last].filtered) --last;
  for (unsigned line = 0;; ++line) {
    TapWeight<RealOf<Sum>> first{problem, footprint, bench.operands.weights,
                                 bench.tiles.first_weight(problem, transform)};
    Index distance = 0;
    unsigned rest = line;
    for (int a = last - 1; a >= 0; --a) {
      const unsigned tap = footprint.taps[a].take_from(rest);
      first.move(a, tap);
      distance += tap * footprint.tap_pitches[a];
    }
    if (rest > 0) return;
    for (unsigned tap = 0; tap < footprint.taps[last].value; ++tap, distance += footprint.tap_pitches[last]) {
      auto along = first;
      along.move(last, tap);
      const auto weight = along.value();
      for (const Outlier<Sum>& outlier : outliers) {
        const int part = outlier.point >= points ? 1 : 0;
        const Index point = outlier.point - part * points - distance;
        if (point < 0) continue;
        Sum& sum = static_cast<Sum*>(bench.samples)[point * parts + part];
        sum = add_weighted(problem, weight, outlier.sample, sum);
      }
    }
  }
}

template <class Sum>
float convolve_as(const Bench& bench, unsigned transform, const void* spectrum, const FilterTraits& traits,
                  double allowance) {
  using Point = Complex<RealOf<Sum>>;
  constexpr int parts = tiles_per_transform<Sum>;
  const Index points = bench.tiles.points;
  HostGuard<Sum> guard(bench.problem, bench.footprint, traits, points, bench.guard);
  const Tile<Sum> tiles[2] = {{bench, transform, 0, guard.verdicts(0)},
                              {bench, transform, parts - 1, guard.verdicts(parts - 1)}};
  for (int part = 0; part < parts; ++part) tiles[part].open();
  while (guard.has_open()) {
    for (int part = 0; part < parts; ++part) tiles[part].load(points);
    const bool transforms = guard.next(static_cast<Sum*>(bench.spare), static_cast<Sum*>(bench.samples));
    if (spectrum == nullptr) continue;
    if (transforms) {
      std::fill_n(static_cast<Point*>(bench.samples) + points, bench.twiddles.points() - points, Point{});
      bench.twiddles.correlate(bench.samples, spectrum);
    }
    const bool has_outliers = !guard.outliers().empty();
    for (int part = 0; part < parts && has_outliers; ++part) tiles[part].resolve(guard.unit(part));
    if (has_outliers) add_outliers(bench, transform, guard.outliers());
    for (int part = 0; part < parts; ++part) tiles[part].store(has_outliers ? 1 : guard.unit(part));
  }
  // Direct sums on small boxes are slower than on the whole array, and more so on their way through the points.
  const float cost = guard.cost(can_be_overwritten(bench.problem) ? 1.5F : 2.5F);
  for (int part = 0; part < parts && spectrum != nullptr && cost <= allowance; ++part)
    Leftovers<Sum>(bench, tiles[part])(points);
  return cost;
}

template <class Real>
FilterTraits transform_as(const Bench& bench, unsigned filter, void* spectrum) {
  const Tiles& tiles = bench.tiles;
  auto* const points = static_cast<Complex<Real>*>(spectrum);
  std::fill_n(points, bench.twiddles.points(), Complex<Real>{});
  const Index used = (bench.problem.axes[tiles.lead].reach() + 1) * (tiles.points / tiles.extents[tiles.lead].value);
  FilterTraits traits{};
  for (unsigned n = 0; n < used; ++n) {
    points[n] = spread_weight<Real>(bench.problem, tiles, bench.operands.weights, filter, n);
    traits.note(points[n]);
  }
  bench.twiddles.correlate(spectrum, nullptr);
  return traits;
}

}  // namespace

bool can_be_overwritten(const Problem& problem) {
  return problem.beta.is(0) && (problem.output_type == problem.sum_type || !cuts_chains(problem));
}

FilterTraits transform_filter(const Bench& bench, unsigned filter, void* spectrum) {
  if (holds_doubles(bench.problem.sum_type)) return transform_as<double>(bench, filter, spectrum);
  return transform_as<float>(bench, filter, spectrum);
}

float convolve_tiles(const Bench& bench, unsigned transform, const void* spectrum, const FilterTraits& traits,
                     double allowance) {
  switch (bench.problem.sum_type) {
    case ElementType::float32: return convolve_as<float>(bench, transform, spectrum, traits, allowance);
    case ElementType::float64: return convolve_as<double>(bench, transform, spectrum, traits, allowance);
    case ElementType::complex64: return convolve_as<Complex<float>>(bench, transform, spectrum, traits, allowance);
    default: return convolve_as<Complex<double>>(bench, transform, spectrum, traits, allowance);
  }
}

}  // namespace faltung::detail::fft
