// Solves div(k grad u) = f on the cells of the unit square by multigrid V-cycles. u is 0 on one side and 1 on the
// opposite one, and nothing flows through the other two. Prolongation is the adjoint of restriction.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

#include <faltung/faltung.hpp>

#include "picture.hpp"

using namespace faltung;
using Field = Tensor<double>;

constexpr int finest = 256;
constexpr double difference[] = {-1, 1}, mean[] = {0.5, 0.5}, hat[] = {0.125, 0.375, 0.375, 0.125};

/// h^2 div(k grad u). On the coarser grids u is a correction, and so 0 on both walls.
Expr diffusion(const Expr& u, const Expr& k, double high_wall) {
  const Sides sides[] = {{wall(Boundary::odd_reflect, 0), wall(Boundary::odd_reflect, high_wall)}, Boundary::reflect};
  Expr sum;
  for (int a = 0; a < 2; ++a) {
    const Expr flux =
        correlate(k, tensor(mean, 2), {.axes = a, .extent = Extent::full, .boundary = Boundary::nearest}) *
        correlate(u, tensor(difference, 2), {.axes = a, .extent = Extent::full, .boundary = sides[a]});
    sum += correlate(flux, tensor(difference, 2), {.axes = a, .extent = Extent::valid});
  }
  return sum;
}

Expr restriction(const Expr& x, bool adjoint) {
  return correlate(x, separable(tensor(hat, 4), tensor(hat, 4)),
                   {.boundary = {Boundary::odd_reflect, Boundary::reflect},
                    .anchor = 1,
                    .stride = 2,
                    .alpha = 4,
                    .adjoint = adjoint});
}

struct Level {
  Field u, k, f;  // f is times h^2
};

// NOLINTNEXTLINE(misc-no-recursion): one level for each grid
void cycle(const Stream& stream, const std::vector<Level>& levels, std::size_t depth) {
  const Level& own = levels[depth];
  const auto residual = [&](const Expr& u, const Expr& k, const Expr& f) {
    return f - diffusion(u, k, depth == 0 ? 1 : 0);
  };
  const auto relax = [&](const Expr& u, const Expr& k, const Expr& f) { return u - 0.2 * residual(u, k, f) / k; };
  const auto smooth = [&](int sweeps) {
    while (sweeps-- > 0) evaluate(stream, relax, {own.u, own.k, own.f}, {own.u});
  };
  if (depth + 1 == levels.size()) return smooth(100);
  const Level& coarse = levels[depth + 1];
  smooth(3);
  evaluate(stream,
           [&](const Expr& u, const Expr& k, const Expr& f) {
             return std::tuple{restriction(residual(u, k, f), false), 0};
           },
           {own.u, own.k, own.f}, {coarse.f, coarse.u});
  cycle(stream, levels, depth + 1);
  evaluate(stream, [](const Expr& u, const Expr& correction) { return u + restriction(correction, true); },
           {own.u, coarse.u}, {own.u});
  smooth(3);
}

int main() try {
  const Stream stream(Device::gpu_count() > 0 ? Device::gpu(0) : Device::host());
  const auto centres = [](const Expr& like, int axis) { return (position(like, axis) + 0.5) / like.extents()[0]; };
  constexpr double pi = std::numbers::pi;
  const auto solution = [&](const Expr& like) {
    return centres(like, 0) + sin(pi * centres(like, 0)) * cos(pi * centres(like, 1));
  };
  const auto problem = [&](const Expr& u) {
    const Expr x = pi * centres(u, 0), y = pi * centres(u, 1), k = exp((x + y) / pi);
    return std::tuple{k, k * (1 + pi * cos(x + y) - 2 * pi * pi * sin(x) * cos(y)) / (finest * finest)};
  };

  std::vector<Level> levels;
  for (int n = finest; n >= 4; n /= 2) {
    const auto field = [&] { return tensor(Buffer<double>::zeroed(stream, std::size_t{1} * n * n), {n, n}); };
    const Level& level = levels.emplace_back(Level{field(), field(), field()});
    evaluate(stream, problem, {level.u}, {level.k, level.f});
  }

  const Level& top = levels.front();
  const auto norms = [&](const Expr& u, const Expr& k, const Expr& f) {
    return std::tuple{reduce(f - diffusion(u, k, 1), Reduction::norm2), reduce(abs(u - solution(u)), Reduction::max)};
  };
  const auto found = Buffer<double>::pinned(stream.device(), 2);
  double last = INFINITY;
  bool converges = true;
  for (int n = 1; n <= 8; ++n) {
    cycle(stream, levels, 0);
    evaluate(stream, norms, {top.u, top.k, top.f}, {tensor(found.slice(0, 1), {}), tensor(found.slice(1, 1), {})});
    stream.synchronize();
    std::printf("cycle %d: the residual is %.1e, and the error %.1e\n", n, found.data()[0], found.data()[1]);
    converges = converges && found.data()[0] < last / 5;
    last = found.data()[0];
  }

  std::vector<double> u(top.u.buffer().size());
  stream.copy(u, top.u.buffer()).synchronize();
  draw("multigrid.png", finest, finest, -0.7, 1.7, [&](int i, int j) { return u[j * finest + i]; });
  return converges && found.data()[1] < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-multigrid: %s\n", error.what());
  return 1;
}
