// A source that squares and a sink that accumulates, beside the plain call and a loop that does the same.
#include <algorithm>
#include <stdexcept>

#include <faltung/faltung.hpp>

#include "bench/arrays.hpp"
#include "bench/kokkos_stream.hpp"
#include "parts.hpp"

namespace bench {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Field = Kokkos::View<float***, Kokkos::LayoutRight>;
constexpr double budget_ms = 20;

struct Square {
  Field u;
  Field squares;

  KOKKOS_FUNCTION float operator()(Index i, Index j, Index k) const { return u(i, j, k) * u(i, j, k); }
  KOKKOS_FUNCTION void operator()(int n) const { squares.data()[n] = u.data()[n] * u.data()[n]; }
};

struct Accumulate {
  Field total;
  Field sums;

  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k, float sum) const { total(i, j, k) += sum / 2; }
  KOKKOS_FUNCTION void operator()(int n) const { total.data()[n] += sums.data()[n] / 2; }
};

void measure(const std::string& name, const faltung::Indices& extents, const faltung::Indices& taps) {
  const Exec exec;
  const faltung::StreamRef stream = stream_of(exec);
  const auto field = [&] { return Field("field", extents[0], extents[1], extents[2]); };
  const Field u = field();
  const Field between = field();
  const Field v = field();
  const auto size = static_cast<int>(u.size());
  Kokkos::fence();
  fill_with(stream, u.data(), size, std::vector<float>(input_block().begin(), input_block().end()));
  const std::vector<float> weights(input_block().begin(), input_block().begin() + taps[0] * taps[1] * taps[2]);
  const auto filter = faltung::tensor(weights.data(), taps);
  const faltung::Options options{.boundary = faltung::Boundary::nearest};
  const auto plan = faltung::plan_correlate(exec, u, filter, v, options);
  const auto loop = [&](const auto& body) {
    Kokkos::parallel_for("loop", Kokkos::RangePolicy<Exec, int>(exec, 0, size), body);
  };

  const Stopwatch stopwatch = stopwatch_of(stream);
  const auto compare = [&](const std::string& kind, const Work& fused, const Work& apart) {
    std::vector<float> results[2];
    for (const bool is_fused : {false, true}) {
      stream.fill_bytes(v.data(), 0, size * sizeof(float));
      stopwatch(is_fused ? fused : apart);
      results[is_fused ? 1 : 0] = gather(stream, v.data(), {0, size / 3, size / 2, size - 1});
    }
    const auto is_close = [](float a, float b) { return std::abs(a - b) < 1e-4F; };
    if (!std::ranges::equal(results[0], results[1], is_close))
      throw std::runtime_error("the " + kind + " differs from its loop");
    const auto [ms, ratio] = median_turn(9, [&] {
      const double fused_ms = median_ms(stopwatch, fused, budget_ms);
      return Turn{fused_ms, fused_ms / median_ms(stopwatch, apart, budget_ms)};
    });
    print_line(kind + ", " + name, ms, 0, ratio_text(ratio, "the call and a loop"));
  };
  const Square square{u, between};
  compare(
      "source", [&] { plan(exec, faltung::source(u, square), v); }, [&] { loop(square), plan(exec, between, v); });
  const Accumulate accumulate{v, between};
  compare(
      "sink", [&] { plan(exec, u, faltung::sink(v, accumulate)); }, [&] { plan(exec, u, between), loop(accumulate); });
}

}  // namespace

void measure_functors(Index image, Index field) {
  measure("3 x 3", {1, image, image}, {1, 3, 3});
  measure("9 x 9", {1, image, image}, {1, 9, 9});
  measure("3 x 3 x 3", {field, field, field}, {3, 3, 3});
}

}  // namespace bench
