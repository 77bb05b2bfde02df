// The source of the FFT kernels, on the emulator and through the run-time compiler.
#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>

#include "kernels/fft/device/batch_kernels.hpp"
#include "kernels/fft/device/block_kernel.hpp"
#include "kernels/fft/gpu/batch_launches.hpp"
#include "kernels/fft/gpu/launch.hpp"
#include "kernels/fft/tiles/tiling.hpp"
#include "kernels/host/sums.hpp"

#include "gpu/arrays.hpp"
#include "hostile.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using namespace detail::fft;

template <class Real>
using Points = std::vector<Point<Real>>;

void emulate_plain(void (*kernel)(const Arguments&), Arguments arguments, unsigned items, unsigned threads,
                   bool reversed = false) {
  arguments.items = Divisor::of(items);
  emulation::run(
      {items * ceil_div<unsigned>(threads, plain_threads), plain_threads, 32, guard_bytes(plain_threads), reversed},
      [&] { kernel(arguments); });
}

/// Returns false if the filter does not fit in a block.
template <class Sum, int first, int second, int third>
bool in_blocks(const Problem& problem, const Operands& operands, bool reversed) {
  constexpr Radices radices{first, second, third};
  const auto shape = shape_of_size(problem, radices.points(), first);
  if (!shape || transform_count(problem, *shape) > 16) return false;
  const Tiles tiles = cut(problem, *shape);
  Points<RealOf<Sum>> spectra(Index{tiles.filters} * tiles.points);
  Points<RealOf<Sum>> twiddles(radices.twiddles());
  std::vector<FilterTraits> traits(tiles.filters);
  // Transforms that cost nothing take every level, and dear ones leave most to direct sums.
  const Footprint footprint = footprint_of(problem, tiles, 8, reversed ? 0 : 200.0 * tiles.points);
  Arguments arguments{problem,
                      operands,
                      tiles,
                      spectra.data(),
                      traits.data(),
                      footprint,
                      Divisor::of(shape->extents[shape->lead] / first),
                      radices,
                      twiddles.data(),
                      0,
                      true};
  emulate_plain(spread_kernel<RealOf<Sum>>, arguments, tiles.filters, tiles.points);
  for (const unsigned turns : {tiles.filters, tiles.total()}) {
    arguments.turns = turns;
    const unsigned blocks = ceil_div(turns, 4U);
    emulation::run(
        {blocks, radices.threads(), 32, static_cast<std::size_t>(radices.shared_bytes(sizeof(spectra[0]))), reversed},
        [&] { BlockKernel<Types<Sum, Sum, Sum, true>, first, second, third>{arguments}(); });
    arguments.makes_spectra = false;
  }
  return true;
}

using Line = std::vector<std::complex<double>>;

Line transformed(const Line& x, double sign) {
  const std::size_t n = x.size();
  if (n == 1) return x;
  std::size_t radix = 2;
  while (n % radix != 0) ++radix;
  Line result(n);
  for (std::size_t r = 0; r < radix; ++r) {
    Line part;
    for (std::size_t i = r; i < n; i += radix) part.push_back(x[i]);
    part = transformed(part, sign);
    const double angle = sign * 2 * std::numbers::pi * static_cast<double>(r) / static_cast<double>(n);
    for (std::size_t k = 0; k < n; ++k)
      result[k] += part[k % part.size()] * std::polar(1.0, angle * static_cast<double>(k));
  }
  return result;
}

/// Stands in for the vendor's library.
template <class Real>
void transform_each(Points<Real>& batch, std::size_t points, double sign) {
  for (std::size_t first = 0; first < batch.size(); first += points) {
    Line line(points);
    for (std::size_t n = 0; n < points; ++n) line[n] = {batch[first + n].value.real, batch[first + n].value.imag};
    line = transformed(line, sign);
    for (std::size_t n = 0; n < points; ++n) batch[first + n] = {{Real(line[n].real()), Real(line[n].imag())}};
  }
}

template <class Sum, bool planar = false>
bool in_batches(const Problem& problem, const Operands& operands, bool reversed) {
  if (planar && problem.filtered_rank() == 1) return false;
  const auto cost = [&](const Shape& shape) { return (transform_count(problem, shape) + 1) * (shape.points() + 2000); };
  const Shape shape = cheapest_shape(problem, cost, planar);
  if (cost(shape) > 40'000) return false;
  const Tiles tiles = cut(problem, shape);
  Points<RealOf<Sum>> spectra(Index{tiles.filters} * tiles.spectrum);
  Points<RealOf<Sum>> batch(Index{tiles.total()} * tiles.points);
  std::vector<FilterTraits> traits(tiles.filters);
  std::vector<TileRecord> records(tiles.total());
  std::vector<Marks> marks(batch.size() / plain_points);
  std::vector<Outlier<Sum>> outliers(Index{tiles.total()} * most_outliers(problem));
  std::vector<Marks> widened_marks(2 * marks.size());
  const Arguments arguments{.problem = problem,
                            .operands = operands,
                            .tiles = tiles,
                            .spectra = spectra.data(),
                            .traits = traits.data(),
                            .footprint = footprint_of(problem, tiles, 16, 0),
                            .batch = batch.data(),
                            .records = records.data(),
                            .outliers = outliers.data(),
                            .most_outliers = most_outliers(problem),
                            .marks = marks.data(),
                            .widened_marks = widened_marks.data()};
  using Real = RealOf<Sum>;
  emulate_plain(spread_kernel<Real>, arguments, tiles.filters, tiles.spectrum);
  transform_each(spectra, tiles.line, -1);
  const std::map<Stage, void (*)(const Arguments&)> kernels{
      {Stage::survey, survey_kernel<Sum>},
      {Stage::choose, choose_kernel<Real>},
      {Stage::gather, gather_kernel<Sum>},
      {Stage::settle, settle_kernel<Sum>},
      {Stage::judge, judge_kernel<Sum>},
      {Stage::widen, widen_kernel},
      {Stage::scatter, scatter_kernel<Sum>},
      {Stage::multiply, planar ? sum_planes_kernel<Real> : multiply_kernel<Real>},
      {Stage::regather, regather_kernel<Sum>},
      {Stage::direct, direct_kernel<Sum>}};
  for_each_stage(arguments, tiles.total(), [&](Stage stage, const Arguments& given, Index threads) {
    if (kernels.contains(stage)) return emulate_plain(kernels.at(stage), given, tiles.total(), threads, reversed);
    transform_each(batch, tiles.line, stage == Stage::forward ? -1 : 1);
  });
  return true;
}

/// The relative error in norm; infinite unless the same outputs are finite.
double error_of(const Problem& problem, const void* actual, const void* expected) {
  double error = 0;
  double norm = 1e-300;
  for (Index n = 0; n < problem.output_count(); ++n) {
    const Index offset = output_offset(problem, output_position(problem, n));
    const auto a = load_as<Complex<double>>(actual, problem.output_type, offset);
    const auto e = load_as<Complex<double>>(expected, problem.output_type, offset);
    if (std::isfinite(a.real + a.imag) != std::isfinite(e.real + e.imag)) return INFINITY;
    if (!std::isfinite(e.real + e.imag)) continue;
    error += std::norm(std::complex(a.real - e.real, a.imag - e.imag));
    norm += std::norm(std::complex(e.real, e.imag));
  }
  return std::sqrt(error / norm);
}

using Runner = bool (*)(const Problem&, const Operands&, bool);

/// Runs `count` random Problems that have sums of `type`. Every third gets an infinite sample, or a huge one.
void check(ElementType type, int count, Runner runner) {
  for (unsigned seed = 0; count > 0; ++seed) {
    const Example example = random_example(seed, holds_complex(type) || seed % 4 == 0);
    const Problem& problem = example.problem;
    const bool served = problem.form == Form::dense || problem.form == Form::separable;
    if (!served || problem.sum_type != type || problem.output_type < ElementType::float32) continue;
    if (problem.output_count() * problem.weight_count() > 1'000'000) continue;
    Arrays actual(example, 1);
    Arrays expected(example, 1);
    for (Arrays* arrays : {&actual, &expected}) {
      if (count % 3 != 0 || problem.input_type != ElementType::float32) continue;
      *static_cast<float*>(const_cast<void*>(arrays->operands().input)) = count % 2 == 0 ? INFINITY : 1e30F;
    }
    if (!runner(problem, actual.operands(), count % 2 == 0)) continue;
    host::run(problem, expected.operands(), {});
    const bool doubles = holds_doubles(type) && holds_doubles(problem.output_type);
    // Renormalising divides by sums of weights that may nearly cancel.
    const double tolerance = (doubles ? 1e-13 : 1e-5) * (problem.renormalize ? 1000 : 1);
    EXPECT_LE(error_of(problem, actual.operands().output, expected.operands().output), tolerance) << "seed " << seed;
    --count;
  }
}

/// The largest magnitude among the samples of a chain, and whether any is negative.
template <class SumType>
struct Extremes : Plain<SumType> {
  using Term = Complex<double>;
  static constexpr bool rounds = false;

  static Term term(const SumType& x) {
    return {is_nan(x) ? INFINITY : size_of_number(x), convert<double>(x) < 0 ? 1.0 : 0.0};
  }
  static Term add(const SumType& /*w*/, const Term& x, const Term& sum) {
    return {greater(x.real, sum.real), greater(x.imag, sum.imag)};
  }
  static SumType finish(const Term& sum, const SumType& /*total*/) { return sum; }
};

/// Checks each output of hostile samples against its own footprint.
template <class Real>
void check_footprints(const std::vector<Index>& extents, const std::vector<Index>& taps, unsigned count,
                      Runner runner) {
  for (unsigned seed = 0; seed < count; ++seed) {
    Example example = plain_example(element_type<Real>(), Form::dense, extents, taps,
                                    seed % 3 == 0 ? Boundary::constant : Boundary::reflect);
    const Problem& problem = example.problem;
    auto* const weights = reinterpret_cast<Real*>(example.weights.data());
    std::vector<double> exact_weights(problem.weight_count());
    double weight = 0;
    for (Index n = 0; n < problem.weight_count(); ++n) {
      weight += exact_weights[n] = weights[n] = n % 5 == 0 ? std::abs(weights[n]) : Real{0x1p-40};
    }
    std::vector<Real> input(problem.output_count());
    test::HostileSamples samples(seed, problem.output_count() / extents.back(), extents.back(), is_same<Real, double>);
    std::generate(input.begin(), input.end(), [&] { return static_cast<Real>(samples.next()); });
    std::vector<Real> output(input.size(), -7);
    ASSERT_TRUE(runner(problem, {input.data(), output.data(), weights}, seed % 2 == 0));

    Problem wide = problem;
    wide.sum_type = wide.weight_type = wide.output_type = ElementType::float64;
    std::vector<double> exact(input.size());
    host::run(wide, {input.data(), exact.data(), exact_weights.data()}, {});
    using Pair = Complex<double>;
    const std::vector<Pair> unused(problem.weight_count());
    const ArrayReader<Pair> reader{input.data()};
    for (Index n = 0; n < problem.output_count(); ++n) {
      const Pair found = GeneralSum<Extremes<Pair>, ArrayReader<Pair>>(problem, reader, unused.data(), {},
                                                                       output_position(problem, n))();
      const bool is_close =
          test::keeps_bound(output[n], exact[n], (is_same<Real, float> ? 1e-4 : 1e-11) * weight * found.real);
      ASSERT_TRUE(is_close && (found.imag != 0 || !(output[n] < 0)))
          << "seed " << seed << ": output " << n << " is " << output[n] << " and not " << exact[n];
    }
  }
}

TEST(FftBlocks, KeepToTheFootprintsInImages) {
  check_footprints<float>({70, 100}, {9, 11}, 16, in_blocks<float, 16, 16, 16>);
}
TEST(FftBlocks, KeepToTheFootprintsInSignals) {
  check_footprints<double>({5000}, {130}, 8, in_blocks<double, 16, 16, 8>);
}
TEST(FftBatches, KeepToTheFootprintsInImages) { check_footprints<float>({50, 70}, {18, 7}, 12, in_batches<float>); }
TEST(FftBatches, KeepToTheFootprintsInPlanes) {
  check_footprints<double>({12, 20, 24}, {3, 5, 7}, 6, in_batches<double, true>);
}

TEST(FftBlocks, Of2048ComplexPoints) { check(ElementType::complex64, 8, in_blocks<Complex<float>, 16, 16, 8>); }
TEST(FftBlocks, Of4096Points) { check(ElementType::float32, 24, in_blocks<float, 16, 16, 16>); }
TEST(FftBlocks, Of8192PointsInDouble) { check(ElementType::float64, 8, in_blocks<double, 32, 16, 16>); }
TEST(FftBlocks, Of16384Points) { check(ElementType::float32, 6, in_blocks<float, 32, 32, 16>); }
TEST(FftBatches, OfRealTiles) { check(ElementType::float32, 9, in_batches<float>); }
TEST(FftBatches, OfComplexTiles) { check(ElementType::complex128, 4, in_batches<Complex<double>>); }
TEST(FftBatches, OfRealPlanes) { check(ElementType::float32, 12, in_batches<float, true>); }
TEST(FftBatches, OfComplexPlanes) { check(ElementType::complex128, 4, in_batches<Complex<double>, true>); }

TEST(FftBlocks, CompileAtRunTime) {
  if (!compiler_available()) GTEST_SKIP() << "there is no run-time compiler";
  Problem problem;
  problem.input_type = ElementType::uint8;
  problem.sum_type = ElementType::complex64;
  problem.output_type = ElementType::complex128;
  const char* architecture = compiler_version().starts_with("NVRTC") ? "sm_75" : "gfx90a";
  EXPECT_FALSE(compile(block_source(problem, {16, 16, 8}), architecture).binary.empty());
}

}  // namespace
}  // namespace faltung::testing
