// Richardson-Lucy deconvolution of a field of stars. An iteration is a convolution with a wide point spread
// function and its adjoint, for which the plans take FFTs. A source divides, and a sink multiplies.
#include <cmath>
#include <cstdio>
#include <random>

#include <faltung/faltung.hpp>

#include "picture.hpp"

using namespace faltung;
using Image = Kokkos::View<float**>;
using HostImage = Image::host_mirror_type;

constexpr int n = 256;

/// A sharp core and a wide skirt that lies off centre, so that convolving and correlating differ. It sums to 1.
HostImage point_spread(int radius) {
  HostImage psf("psf", 2 * radius + 1, 2 * radius + 1);
  double total = 0;
  for (int i = -radius; i <= radius; ++i) {
    for (int j = -radius; j <= radius; ++j) {
      const double value = std::exp(-(i * i + j * j) / 18.0) + 0.03 * std::exp(-(i * i + (j - 6) * (j - 6)) / 160.0);
      total += psf(i + radius, j + radius) = static_cast<float>(value);
    }
  }
  for (std::size_t i = 0; i < psf.size(); ++i) psf.data()[i] /= static_cast<float>(total);
  return psf;
}

HostImage stars() {
  HostImage sky("sky", n, n);
  Kokkos::deep_copy(sky, 0.01F);
  std::mt19937 random(1);
  for (int star = 0; star < 120; ++star) {
    const auto row = random() % (n - 4);
    const auto column = random() % (n - 4);
    for (int i = 0; i < 16; ++i) sky(row + i / 4, column + i % 4) += 1;
  }
  return sky;
}

bool deconvolve() {
  const Kokkos::DefaultExecutionSpace exec;
  const HostImage psf = point_spread(24);
  const Options forward{.boundary = Boundary::reflect};
  const Options backward{.boundary = Boundary::reflect, .adjoint = true};
  const Image truth("truth", n, n), observed("observed", n, n), estimate("estimate", n, n), model("model", n, n);
  const HostImage sky = stars();
  Kokkos::deep_copy(truth, sky);
  convolve(exec, truth, psf, observed, forward);

  // Near the sides, some pixels count more than once, and others less.
  Kokkos::deep_copy(exec, model, 1);
  const Image sensitivity = convolve(exec, model, psf, backward);
  Kokkos::deep_copy(exec, estimate, observed);

  const auto ratio = source(
      model, KOKKOS_LAMBDA(Index i, Index j) { return observed(i, j) / model(i, j); });
  const auto correct = sink(
      estimate, KOKKOS_LAMBDA(Index i, Index j, float sum) { estimate(i, j) *= sum / sensitivity(i, j); });
  const auto blur = plan_convolve(exec, estimate, psf, model, forward);
  const auto project_back = plan_convolve(exec, ratio, psf, correct, backward);
  std::printf("%s\n", blur.describe().c_str());

  const HostImage result("result", n, n);
  bool good = true;
  double last_error = INFINITY;
  for (int iteration = 0; iteration <= 40; ++iteration) {
    if (iteration > 0) {
      blur(exec, estimate, model);
      project_back(exec, ratio, correct);
    }
    if (iteration % 10 != 0) continue;
    float least = 0;
    reduce(exec, estimate, Reduction::min, least);
    Kokkos::deep_copy(result, estimate);
    double error = 0;
    for (std::size_t i = 0; i < sky.size(); ++i) error += std::pow(result.data()[i] - sky.data()[i], 2);
    std::printf("iteration %2d: the error is %.2f, and the darkest pixel %.2g\n", iteration, std::sqrt(error), least);
    std::fflush(stdout);
    good = good && error < last_error && least >= 0;
    last_error = error;
  }

  const auto blurred = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), observed);
  draw("deconvolution.png", n, 2 * n, -0.5, 0.5,
       [&](int i, int j) { return j < n ? blurred(i, j) : result(i, j - n); });
  return good;
}

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return deconvolve() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-deconvolution: %s\n", error.what());
  return 1;
}
