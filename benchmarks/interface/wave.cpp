// next = 2 u - previous + c * laplacian(u), with the 25-point Laplacian of eighth order.
#include <cmath>
#include <stdexcept>

#include <faltung/faltung.hpp>

#include "bench/arrays.hpp"
#include "bench/kokkos_stream.hpp"
#include "parts.hpp"

namespace bench {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Field = Kokkos::View<float***, Kokkos::LayoutRight>;
constexpr double budget_ms = 100;

Case wave_case(Index n) {
  Case c;
  c.shape = {n, n, n};
  c.axes = {0, 1, 2};
  c.filter = {9, 9, 9};
  c.form = "star";
  return c;
}

struct Step {
  Field u, previous, c, next;

  KOKKOS_FUNCTION void operator()(faltung::Index i, faltung::Index j, faltung::Index k, float laplacian) const {
    next(i, j, k) = 2 * u(i, j, k) - previous(i, j, k) + c(i, j, k) * laplacian;
  }
};

// The second kernel of the unfused step, at its best: one flat pass.
struct Update {
  Step step;
  Field laplacian;

  KOKKOS_FUNCTION void operator()(int i) const {
    step.next.data()[i] = 2 * step.u.data()[i] - step.previous.data()[i] + step.c.data()[i] * laplacian.data()[i];
  }
};

}  // namespace

void measure_wave(Index n) {
  const Exec exec;
  const faltung::StreamRef stream = stream_of(exec);
  const Step step = {Field("u", n, n, n), Field("previous", n, n, n), Field("c", n, n, n), Field("next", n, n, n)};
  const Field laplacian("laplacian", n, n, n);
  Kokkos::fence();
  std::vector<float> block(input_block().begin(), input_block().end());
  for (const Field& field : {step.u, step.previous, step.c}) {
    fill_with(stream, field.data(), n * n * n, block);
    std::rotate(block.begin(), block.begin() + 1000, block.end());
  }

  // The weights are random, as in the suite, so that its reference checks the Laplacian.
  const Case problem = wave_case(n);
  const Weights weights(problem);
  std::vector<Kokkos::View<float[9], Kokkos::HostSpace>> arms;
  for (const std::vector<double>& factor : weights.factors)
    std::copy_n(factor.begin(), 9, arms.emplace_back("arm").data());
  const auto star = faltung::star(arms[0], arms[1], arms[2]);
  const faltung::Options options = {.boundary = faltung::Boundary::nearest};
  const auto sink = faltung::sink(step.next, step);
  const auto plain = faltung::plan_correlate(exec, step.u, star, laplacian, options);
  const auto fused = faltung::plan_correlate(exec, step.u, star, sink, options);

  const Reference reference(problem, weights);
  const Shape offsets = reference.offsets(problem.output());
  const Stopwatch stopwatch = stopwatch_of(stream);
  std::vector<float> next;
  const auto time = [&](const Work& call) {
    stream.fill_bytes(step.next.data(), 0xff, step.next.span() * sizeof(float));
    stopwatch(call);
    next = gather(stream, step.next.data(), offsets);
    return median_ms(stopwatch, call, budget_ms);
  };

  const double unfused_ms = time([&] {
    plain(exec, step.u, laplacian);
    Kokkos::parallel_for("update", Kokkos::RangePolicy<Exec, int>(exec, 0, n * n * n), Update{step, laplacian});
  });
  const std::vector<float> sums = gather(stream, laplacian.data(), offsets);
  reference.check({sums.begin(), sums.end()});
  const std::vector<float> expected = next;
  const double fused_ms = time([&] { fused(exec, step.u, sink); });
  for (std::size_t i = 0; i < next.size(); ++i) {
    if (!(std::abs(next[i] - expected[i]) < 1e-4F)) throw std::runtime_error("the fused step differs from the unfused");
  }

  // The step reads three arrays and writes one: the bytes of two copies.
  const auto ceilings = Ceilings::of(stream, exec.concurrency());
  const double copy_ms = ceilings->copy_ms(step.next.data(), step.u.data(), step.u.span() * sizeof(float));
  const double floor_ms = std::max(2 * copy_ms, 27.0 * static_cast<double>(n * n * n) / ceilings->fmas_per_ms(false));
  print_line("wave step, unfused", unfused_ms, floor_ms, std::string("on Kokkos::") + Exec::name());
  print_line("wave step, fused", fused_ms, floor_ms, ratio_text(fused_ms / unfused_ms, "the unfused step"));
}

}  // namespace bench
