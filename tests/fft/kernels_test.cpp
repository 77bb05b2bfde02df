// The source of the FFT kernels, on the emulator and through the run-time compiler.
#include <cmath>
#include <complex>
#include <numbers>

#include <faltung/kernels/fft/device/block_kernel.hpp>
#include <faltung/kernels/fft/device/plain_kernels.hpp>
#include <faltung/kernels/fft/launch.hpp>
#include <faltung/kernels/fft/tiling.hpp>
#include <faltung/kernels/host/engine.hpp>

#include "gpu/arrays.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using namespace detail::fft;

template <class Real>
using Points = std::vector<Point<Real>>;

void emulate_plain(void (*kernel)(const Arguments&), Arguments arguments, unsigned items, unsigned threads,
                   bool reversed = false) {
  arguments.items = Divisor::of(items);
  emulation::run({items * ceil_div<unsigned>(threads, plain_threads), plain_threads, 32, 0, reversed},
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
  Arguments arguments{problem, operands, tiles, spectra.data(), radices, twiddles.data(), true};
  emulate_plain(spread_kernel<RealOf<Sum>>, arguments, tiles.filters, tiles.points);
  for (const unsigned blocks : {tiles.filters, tiles.total()}) {
    emulation::run({blocks, radices.threads(), 32, radices.shared_points() * sizeof(spectra[0]), reversed},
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
  const Shape shape = cheapest_shape(problem, plain_points, cost, planar);
  if (cost(shape) > 40'000) return false;
  const Tiles tiles = cut(problem, shape);
  Points<RealOf<Sum>> spectra(Index{tiles.filters} * tiles.spectrum);
  Points<RealOf<Sum>> batch(Index{tiles.total()} * tiles.points);
  const Arguments arguments{problem, operands, tiles, spectra.data(), {}, nullptr, false, batch.data()};
  emulate_plain(spread_kernel<RealOf<Sum>>, arguments, tiles.filters, tiles.spectrum);
  transform_each(spectra, tiles.line, -1);
  emulate_plain(batch_kernel<Sum, Stage::gather>, arguments, tiles.total(), tiles.points / plain_points);
  transform_each(batch, tiles.line, -1);
  if (planar) {
    emulate_plain(sum_planes_kernel<RealOf<Sum>>, arguments, tiles.total(), tiles.line * plane_threads, reversed);
  } else {
    emulate_plain(batch_kernel<Sum, Stage::multiply>, arguments, tiles.total(), tiles.points / plain_points);
  }
  transform_each(batch, tiles.line, 1);
  emulate_plain(batch_kernel<Sum, Stage::scatter>, arguments, tiles.total(), tiles.points / plain_points);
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
