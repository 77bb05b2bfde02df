// Solves Poisson's equation on the unit square by Jacobi sweeps. The grid is small, so on a GPU the launches would cost
// more than the sums: a round of sweeps and its residual are recorded into a graph once, and replayed.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include <faltung/faltung.hpp>

#include "picture.hpp"
#include "replay/replay.hpp"

using namespace faltung;

int main() try {
  constexpr int n = 63;  // the points inside; the boundary is the default fill of 0
  constexpr int sweeps = 1000;
  constexpr double h = 1.0 / (n + 1);

  // Five points give the Laplacian of this solution exactly.
  std::vector<double> solution, forcing;
  for (int i = 1; i <= n; ++i) {
    for (int j = 1; j <= n; ++j) {
      const double x = i * h, y = j * h;
      solution.push_back(x * (1 - x) * (y - y * y * y));
      forcing.push_back(h * h / 4 * (2 * (y - y * y * y) + 6 * y * x * (1 - x)));
    }
  }

  const Device device = Device::gpu_count() > 0 ? Device::gpu(0) : Device::host();
  const Stream stream(device);
  const auto field = [&] { return tensor(Buffer<double>::zeroed(stream, solution.size()), {n, n}); };
  const auto b = field(), u = field(), v = field();
  const auto norm = Buffer<double>::pinned(device, 1);
  stream.copy(b.buffer(), forcing);

  // With beta = 1, each plan adds its sums to a copy of b.
  const double neighbours[] = {0.25, 0, 0.25};
  const double laplacian[] = {0.25, -0.5, 0.25};
  const auto plan_for = [&](const double* arm) {
    return plan_correlate(stream, u, star(tensor(arm, {3}), tensor(arm, {3})), v, {.beta = 1});
  };
  const auto average = plan_for(neighbours);
  const auto residual = plan_for(laplacian);
  const auto measure = [&] {
    residual(stream.copy(v.buffer(), b.buffer()), u, v);
    reduce(stream, v, Reduction::norm2, norm);
  };
  measure();
  stream.synchronize();
  const double goal = 1e-9 * *norm.data();

  const auto round = record(stream, [&] {
    for (int sweep = 0; sweep < sweeps; sweep += 2) {
      average(stream.copy(v.buffer(), b.buffer()), u, v);
      average(stream.copy(u.buffer(), b.buffer()), v, u);
    }
    measure();
  });
  for (int rounds = 1; rounds <= 40 && *norm.data() > goal; ++rounds) {
    round();
    stream.synchronize();
    std::fprintf(stderr, "sweep %5d: the residual is %.2e\n", rounds * sweeps, *norm.data());
  }

  std::vector<double> result(solution.size());
  stream.copy(result, u.buffer()).synchronize();
  double error = 0;
  for (std::size_t i = 0; i < result.size(); ++i) error = std::hypot(error, result[i] - solution[i]);
  std::printf("The distance from the known solution is %.1e.\n", error);
  draw("jacobi.png", 4 * n, 4 * n, -0.1, 0.1, [&](int i, int j) { return result[i / 4 * n + j / 4]; });
  return error < 1e-8 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-jacobi: %s\n", error.what());
  return 1;
}
