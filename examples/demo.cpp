// Smooths a periodic 3-D field, checks the result against the exact answer, and sets the time against that of a copy:
// no filter can be faster than reading and writing the field once.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

#include <faltung/faltung.hpp>

using namespace faltung;

namespace {

/// The least time of several runs of `work` on the stream, in milliseconds.
template <class Work>
double time_ms(const Stream& stream, Work work) {
  double best = INFINITY;
  for (int run = 0; run < 10; ++run) {
    work();  // Keeps the device busy while the timed run is enqueued.
    Timer timer(stream);
    work();
    best = std::min(best, 1e3 * timer.seconds());
  }
  return best;
}

}  // namespace

int main() try {
  const Device device = Device::gpu_count() > 0 ? Device::gpu(0) : Device::host();
  const Index n = device.is_host() ? 256 : 512;
  std::printf("Smoothing %lld^3 floats with a 3 x 3 x 3 filter on %s\n\n", static_cast<long long>(n),
              device.properties().name.c_str());

  // The field is a plane wave, which a symmetric filter only scales.
  const double step = 2 * std::numbers::pi * 20 / static_cast<double>(n);
  std::vector<float> wave(n);
  for (Index i = 0; i < n; ++i) wave[i] = static_cast<float>(std::sin(step * static_cast<double>(i)));
  std::vector<float> field(n * n * n);
  for (Index i = 0; i < n * n * n; ++i) field[i] = wave[(i / (n * n) + i / n + i) % n];

  const float binomial[] = {0.25F, 0.5F, 0.25F};
  std::vector<float> weights(27);
  for (int i = 0; i < 27; ++i) weights[i] = binomial[i / 9] * binomial[i / 3 % 3] * binomial[i % 3];
  const double gain = std::pow(0.5 + 0.5 * std::cos(step), 3);

  const Stream stream(device);
  const Buffer<float> x(stream, field.size());
  const Buffer<float> y(stream, field.size());
  const auto input = tensor(x, {n, n, n});
  const auto output = tensor(y, {n, n, n});
  const auto plan =
      plan_correlate(stream, input, tensor(weights.data(), {3, 3, 3}), output, {.boundary = Boundary::wrap});

  std::vector<float> result(field.size());
  stream.copy(x, field);
  plan(stream, input, output);
  stream.copy(result, y).synchronize();
  std::printf("%s\n", plan.describe().c_str());

  for (std::size_t i = 0; i < field.size(); ++i) {
    if (std::abs(result[i] - gain * field[i]) < 1e-5) continue;
    std::printf("Output %zu is %g, but should be %g.\n", i, result[i], gain * field[i]);
    return 1;
  }

  // A filter of one tap is a copy too, and on the host it uses all threads.
  const float one = 1;
  const auto identity = plan_correlate(stream, input, tensor(&one, {1, 1, 1}), output);
  const double filter_ms = time_ms(stream, [&] { plan(stream, input, output); });
  const double copy_ms =
      std::min(time_ms(stream, [&] { stream.copy(y, x); }), time_ms(stream, [&] { identity(stream, input, output); }));
  std::printf("All %zu outputs are right.\n", field.size());
  std::printf("The filter takes %.3g ms and a copy of the field %.3g ms: %.0f%% of the hardware's limit.\n", filter_ms,
              copy_ms, 100 * copy_ms / filter_ms);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-demo: %s\n", error.what());
  return 1;
}
