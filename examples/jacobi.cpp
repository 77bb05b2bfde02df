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

  const double neighbours[] = {0.25, 0, 0.25};
  const auto arm = tensor(neighbours, 3);
  const auto relax = [&](const Expr& x, const Expr& f) { return f + correlate(x, star(arm, arm)); };
  const auto residual = [&](const Expr& x, const Expr& f) { return reduce(relax(x, f) - x, Reduction::norm2); };
  const StepPlan sweep = plan_evaluate(stream, relax, {u, b}, {v});
  const StepPlan measure = plan_evaluate(stream, residual, {u, b}, {tensor(norm, {})});

  const auto round = record(stream, [&] {
    for (int done = 0; done < sweeps; done += 2) {
      sweep(stream, {u, b}, {v});
      sweep(stream, {v, b}, {u});
    }
    measure(stream, {u, b}, {tensor(norm, {})});
  });
  for (int rounds = 1; rounds == 1 || (rounds <= 40 && *norm.data() > 1e-11); ++rounds) {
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
