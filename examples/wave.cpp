// Sound in a periodic square. The Laplacian is a star of eighth order, and a whole leapfrog step is one pass over
// memory.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <utility>

#include <faltung/faltung.hpp>

#include "picture.hpp"

using namespace faltung;
using std::numbers::pi;
using Field = Kokkos::View<double**>;

namespace {

/// `value(x, y)` on n x n points of the unit square.
template <class Value>
Field sampled(int n, const Value& value) {
  Field field("field", n, n);
  const auto host = Kokkos::create_mirror_view(field);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) host(i, j) = value(1.0 * j / n, 1.0 * i / n);
  }
  Kokkos::deep_copy(field, host);
  return field;
}

/// Returns the pressure after some steps, on the host.
auto simulate(Field now, Field previous, const Field& courant_squared, int steps) {
  const double taps[] = {-1.0 / 560, 8.0 / 315, -0.2, 1.6, -205.0 / 72, 1.6, -0.2, 8.0 / 315, -1.0 / 560};
  const auto d2 = tensor(taps, 9);
  const auto leapfrog = [&](const Expr& u, const Expr& before, const Expr& c) {
    return 2 * u - before + c * correlate(u, star(d2, d2), {.boundary = Boundary::wrap});
  };

  const Kokkos::DefaultExecutionSpace exec;
  const StepPlan plan = plan_evaluate(exec, leapfrog, {now, previous, courant_squared}, {previous});
  for (int step = 1; step <= steps; ++step) {
    plan(exec, {now, previous, courant_squared}, {previous});
    std::swap(now, previous);
    if (step % 200 == 0) std::fprintf(stderr, "step %d of %d\n", step, steps);
  }
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), now);
}

/// The error in a standing wave. Its frequency is the one that leapfrog gives with an exact Laplacian, which leaves the
/// error of the star alone.
double error_on(int n) {
  const int steps = 50;
  const double dt = 0.002;
  const double turn = 2 * std::asin(2 * pi * std::hypot(1, 2) * dt / 2);
  const auto mode_at = [&](int step) {
    return [=](double x, double y) { return std::cos(turn * step) * std::cos(2 * pi * x) * std::cos(4 * pi * y); };
  };
  const Field speed = sampled(n, [&](double, double) { return dt * n * dt * n; });
  const auto pressure = simulate(sampled(n, mode_at(0)), sampled(n, mode_at(-1)), speed, steps);
  return std::abs(pressure(0, 0) - mode_at(steps)(0, 0));
}

void draw_pulse_through_lens(int n) {
  const auto pulse = [](double x, double y) { return std::exp(-std::pow(std::hypot(x - 0.4, y - 0.5) / 0.012, 2)); };
  const auto lens = [](double x, double y) { return std::hypot(x - 0.6, y - 0.5) < 0.12 ? 0.02 : 0.06; };
  const auto pressure = simulate(sampled(n, pulse), sampled(n, pulse), sampled(n, lens), 3 * n / 2);
  draw("wave.png", n, n, -0.06, 0.06, pressure);
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const double coarse = error_on(32);
  const double fine = error_on(64);
  const double order = std::log2(coarse / fine);
  std::printf("The error is %.2e on 32^2 points and %.2e on 64^2: order %.2f.\n", coarse, fine, order);
  draw_pulse_through_lens(400);
  return std::abs(order - 8) < 0.2 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-wave: %s\n", error.what());
  return 1;
}
