// The gradient of a waveform misfit by the speed of sound, as in seismic inversion. A pulse crosses a medium with a
// fast lens to a line of receivers, and the pullback of a time step carries their misfit back through time.
#include <cmath>
#include <cstdio>
#include <vector>

#include <faltung/faltung.hpp>

#include "picture.hpp"

using namespace faltung;
using Field = Tensor<double>;

constexpr int n = 96;
constexpr int steps = 220;
constexpr double second_difference[] = {1, -2, 1};

Expr bump(const Expr& like, double row, double column, double width) {
  const Expr y = position(like, 0) - row, x = position(like, 1) - column;
  return exp(-(x * x + y * y) / (width * width));
}

/// The next two fields, and the misfit of the newer one. c is the square of the speed, in cells a step.
std::tuple<Expr, Expr, Expr> step(const Expr& u, const Expr& previous, const Expr& c, const Expr& observed) {
  const auto arm = tensor(second_difference, 3);
  const Expr next = 2 * u - previous + c * correlate(u, star(arm, arm), {.boundary = Boundary::reflect});
  const Expr miss = where(position(u, 1) == n - 12, next - observed, 0);
  return {next, u, reduce(miss * miss, Reduction::sum)};
}

int main() try {
  const Stream stream(Device::gpu_count() > 0 ? Device::gpu(0) : Device::host());
  const auto field = [&] { return tensor(Buffer<double>::zeroed(stream, std::size_t{n} * n), {n, n}); };
  const Field c = field();
  std::vector<Field> u, observed;
  for (int t = 0; t < steps + 2; ++t) u.push_back(field()), observed.push_back(field());
  const auto misfits = Buffer<double>::pinned(stream.device(), steps);
  const auto one = [&](int t) { return tensor(misfits.slice(t, 1), {}); };
  const StepPlan forward = plan_evaluate(stream, step, {u[1], u[0], c, observed[2]}, {u[2], nullptr, one(0)});

  /// Runs the pulse through a lens of some strength, and returns the misfit.
  const auto simulate = [&](const std::vector<Field>& fields, double lens) {
    const auto start = [&](const Expr& like) {
      return std::tuple{bump(like, n / 2.0, 12, 4), bump(like, n / 2.0, 12, 4),
                        0.2 + lens * bump(like, n / 2.0, n / 2.0, 12)};
    };
    evaluate(stream, start, {c}, {fields[0], fields[1], c});
    for (int t = 0; t < steps; ++t)
      forward(stream, {fields[t + 1], fields[t], c, observed[t + 2]}, {fields[t + 2], nullptr, one(t)});
    stream.synchronize();
    double misfit = 0;
    for (int t = 0; t < steps; ++t) misfit += misfits.data()[t];
    return misfit;
  };
  simulate(observed, 0.03);
  const double expected = (simulate(u, 1e-6) - simulate(u, -1e-6)) / 2e-6;
  std::printf("Without the lens, the misfit is %.4f.\n", simulate(u, 0));

  // The cotangents of the two fields go back, and the gradient adds up.
  const auto back = [](const std::vector<Expr>& x) {
    const std::vector<Expr> gradients = pullback(step)(x[0], x[1], x[2], x[3], x[4], x[5], 1);
    return std::tuple{gradients[0], gradients[1], x[6] + gradients[2]};
  };
  const Field newer = field(), older = field(), gradient = field();
  const StepPlan backward =
      plan_evaluate(stream, back, {u[1], u[0], c, observed[2], newer, older, gradient}, {newer, older, gradient});
  for (int t = steps - 1; t >= 0; --t)
    backward(stream, {u[t + 1], u[t], c, observed[t + 2], newer, older, gradient}, {newer, older, gradient});

  evaluate(stream, [](const Expr& g) { return reduce(g * bump(g, n / 2.0, n / 2.0, 12), Reduction::sum); }, {gradient},
           {one(0)});
  std::vector<double> picture(gradient.buffer().size());
  stream.copy(picture, gradient.buffer()).synchronize();
  const double found = misfits.data()[0];
  std::printf("Its derivative by the lens's strength is %.6f, and by finite differences %.6f.\n", found, expected);
  draw("misfit.png", 4 * n, 4 * n, -0.6, 0.6, [&](int i, int j) { return picture[i / 4 * n + j / 4]; });
  return found < 0 && std::abs(found - expected) < 1e-6 * std::abs(expected) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-misfit: %s\n", error.what());
  return 1;
}
