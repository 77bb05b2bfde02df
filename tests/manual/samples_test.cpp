// The samples that use Kokkos, in one file so that it is parsed once.
#include <cmath>
#include <iomanip>
#include <sstream>

#include "fft/available.hpp"
#include "interface/kokkos_fixture.hpp"

namespace faltung::test {
namespace {

using Row = Kokkos::View<double*>;
using Plane = Kokkos::View<double**>;
using Field = Kokkos::View<double***>;

/// Small integers without any symmetry.
Array irregular(const Indices& extents) {
  Array array(Type::float64, extents);
  for (Index i = 0; i < array.size(); ++i) array.set(i, static_cast<long double>((i * i + 3 * i) % 17 - 5));
  return array;
}

/// "extents : elements", for twin.py.
std::string text_of(const Array& array) {
  std::ostringstream text;
  for (const Index extent : array.extents()) text << extent << ' ';
  text << ':' << std::setprecision(17);
  for (Index i = 0; i < array.size(); ++i) text << ' ' << array[i].real();
  return text.str();
}

}  // namespace

/// Not a member of the test, and not in an anonymous namespace, since it has device lambdas.
void run_interface_samples() {
#include "interface.inc"

  EXPECT_EQ(extents, (Indices{22, 22, 22}));
  EXPECT_TRUE(equal(contents(inner), Array(Type::float64, extents, 27)));
  EXPECT_NE(report.find("kernel: "), std::string::npos);
  EXPECT_TRUE(equal(contents(v), Array(Type::float64, {n, n, n}, 27 * 2 * 15 * 0.25)));
  EXPECT_EQ(contents(energy)[0], Value(4));
  EXPECT_EQ(contents(energy)[n * n + n + 1], Value(13.5));
  EXPECT_EQ(blurred[0], 112.5);
  EXPECT_EQ(blurred[65], 200);
}

#define MANUAL FALTUNG_KOKKOS_SUITE(Manual)
class MANUAL : public WithKokkos {};

TEST_F(MANUAL, Interface) { run_interface_samples(); }

TEST_F(MANUAL, Readme) {
  const Field u = filled(Field("u", 5, 6, 7), irregular({5, 6, 7})), v("v", 5, 6, 7);
  const Row g = filled(Row("g", 4), Array::line({1, -2, 4, 8}, Type::float64));
#include "readme.inc"

  const Field expected("expected", 5, 6, 7), before("before", 5, 6, 7);
  convolve(exec, u, g, expected, {.axes = 2, .boundary = Boundary::wrap});
  for (int n = 0; n < 100; ++n) {
    Kokkos::deep_copy(exec, before, expected);
    correlate(exec, before, star(g, g, g), expected, {.alpha = 1e-4, .beta = 1});
  }
  EXPECT_TRUE(equal(contents(v), contents(expected), 1e-10));

  RecordProperty("u", text_of(contents(u)));
  RecordProperty("g", text_of(contents(g)));
  RecordProperty("v", text_of(contents(v)));
}

TEST_F(MANUAL, ComingFrom) {
  const Exec exec;
  const Plane image("image", 20, 20), blurred("blurred", 20, 20);
  Kokkos::deep_copy(Kokkos::subview(image, 0, 0), 1.0);
#include "coming_from.inc"

  // What scipy.ndimage.gaussian_filter gives.
  const Array result = contents(blurred);
  EXPECT_LT(std::abs(result[0] - Value(0.22937565536233956)), 1e-14);
  EXPECT_LT(std::abs(result[6] - Value(4.273080572440699e-05)), 1e-14);
  EXPECT_EQ(result[7], Value(0));
}

TEST_F(MANUAL, LargeFilters) {
  const bool on_gpu = !Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;
  if (!has_full_fft(on_gpu)) GTEST_SKIP() << "this build has no FFT library for the device";
  const Exec exec;
  const Plane image("image", 40, 40), psf("psf", 21, 21), blurred("blurred", 40, 40);
  const Row signal("signal", 1000), pattern("pattern", 200), score("score", 1000);
  Kokkos::deep_copy(image, 2.0);
  Kokkos::deep_copy(psf, 1.0);
  Kokkos::deep_copy(signal, 3.0);
  Kokkos::deep_copy(pattern, 1.0);
#include "fft.inc"

  EXPECT_TRUE(equal(contents(blurred), Array(Type::float64, {40, 40}, 2 * 21 * 21), 1e-12));
  EXPECT_LT(std::abs(contents(score)[0] - Value(300)), 1e-9);
  EXPECT_LT(std::abs(contents(score)[500] - Value(600)), 1e-9);
}

TEST_F(MANUAL, OwnGhostCells) {
  const Exec exec;
  const Row block("block", 3), result("result", 3);
  const Row filter = filled(Row("filter", 4), Array::line({1, 10, 100, 1000}, Type::float64));
  const Row padded = filled(Row("padded", 6), Array::line({1, 2, 3, 4, 5, 6}, Type::float64));
#include "mpi_ghost_cells.inc"

  EXPECT_EQ(halo, (Halo{.low = 2, .high = 1}));
  EXPECT_TRUE(equal(contents(result), Array::line({4321, 5432, 6543}, Type::float64)));
}

TEST_F(MANUAL, Reductions) {
  const Exec exec;
  const Row u = filled(Row("u", 2), Array::line({3, 4}, Type::float64));
  const Stream stream(Device::host());
  const int h = 2, w = 3;
  const std::vector<float> samples{1, 5, -9, 7, 2, 0};
  const Buffer<float> x(stream, samples.size()), largest(stream, 1);
  stream.copy(x, samples);
#include "reduce.inc"

  EXPECT_EQ(norm, 5);
  stream.synchronize();
  EXPECT_EQ(*largest.data(), 7);
}

TEST_F(MANUAL, Expressions) {
  const Exec exec;
  const Plane u = filled(Plane("u", 4, 5), Array(Type::float64, {4, 5}, 1));
  const Plane previous("previous", 4, 5);
  const Kokkos::View<double> largest("largest");
#include "expressions.inc"

  double found = 0;
  Kokkos::deep_copy(found, largest);
  EXPECT_EQ(found, 1);
  EXPECT_TRUE(equal(contents(u), Array(Type::float64, {4, 5}, 3)));
}

TEST_F(MANUAL, Loops) {
  const Exec exec;
  const Plane u = filled(Plane("u", 4, 5), Array(Type::float64, {4, 5}, 1));
  const Plane previous("previous", 4, 5);
#include "loops.inc"

  EXPECT_TRUE(equal(contents(u), Array(Type::float64, {4, 5}, 228)));
  EXPECT_TRUE(equal(contents(previous), Array(Type::float64, {4, 5}, 227)));
}

TEST_F(MANUAL, WallsBanksAndAdjoints) {
#include "solvers.inc"

  EXPECT_TRUE(equal(contents(fine), Array(Type::float64, {31, 31})));
  EXPECT_TRUE(equal(contents(coarse), Array(Type::float64, {8, 8})));
  EXPECT_TRUE(equal(contents(du), Array(Type::float64, {n, n})));
}

}  // namespace faltung::test
