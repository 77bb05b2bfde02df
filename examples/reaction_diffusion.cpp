// The Gray-Scott model: two chemicals that react and diffuse on a periodic square, and grow a maze from a few drops.
// A time loop runs it, in which several steps may share one pass over memory.
#include <cstdio>
#include <random>
#include <vector>

#include <faltung/faltung.hpp>

#include "picture.hpp"

using namespace faltung;

int main() try {
  constexpr int n = 256;
  constexpr int drop = 8;  // its width
  constexpr int steps = 480;
  constexpr int rounds = 10;

  std::vector<float> plenty(n * n, 1), drops(n * n);
  std::minstd_rand random;
  for (int count = 0; count < 40; ++count) {
    const auto corner = random() % drops.size();
    for (int i = 0; i < drop * drop; ++i) drops[(corner + i / drop * n + i % drop) % drops.size()] = 0.5F;
  }

  const Device device = Device::gpu_count() > 0 ? Device::gpu(0) : Device::host();
  const Stream stream(device);
  const auto field = [&](const std::vector<float>& values) {
    const Buffer<float> buffer(stream, values.size());
    stream.copy(buffer, values);
    return tensor(buffer, {n, n});
  };
  const auto values_of = [&](const auto& array) {
    std::vector<float> values(drops.size());
    stream.copy(values, array.buffer()).synchronize();
    return values;
  };

  const float d2[] = {1, -2, 1};
  const auto laplacian = [&](const Expr& x) {
    return correlate(x, star(tensor(d2, 3), tensor(d2, 3)), {.boundary = Boundary::wrap});
  };
  const auto react = [&](const Expr& u, const Expr& v, const Expr& feed, const Expr& kill) {
    const Expr rate = u * v * v;
    return std::tuple{u + 0.16 * laplacian(u) - rate + feed * (1 - u),
                      v + 0.08 * laplacian(v) + rate - (feed + kill) * v};
  };
  const auto count = [](const Expr& v) { return reduce(v > 0.2, Reduction::sum); };

  const auto u = field(plenty), v = field(drops);
  const std::vector<StepArgument> inputs{u, v, 0.037, 0.06};
  const LoopPlan loop = plan_iterate(stream, react, inputs, steps);
  std::printf("The depth, or the most steps in one pass over memory, is %d.\n", static_cast<int>(loop.depth()));
  const auto covered = Buffer<double>::pinned(device, 1);
  for (int round = 1; round <= rounds; ++round) {
    loop(stream, inputs);
    evaluate(stream, count, {v}, {tensor(covered, {})});
    stream.synchronize();
    std::fprintf(stderr, "step %4d of %d: the pattern covers %2.0f%%\n", round * steps, rounds * steps,
                 100 * *covered.data() / (n * n));
  }
  const std::vector<float> pattern = values_of(v);
  draw("reaction_diffusion.png", 2 * n, 2 * n, 0, 0.4, [&](int i, int j) { return pattern[i / 2 * n + j / 2]; });

  // The same once more, a step at a time.
  stream.copy(u.buffer(), plenty).copy(v.buffer(), drops);
  const StepPlan step = plan_evaluate(stream, react, inputs, {u, v});
  for (int done = 0; done < rounds * steps; ++done) step(stream, inputs, {u, v});
  const bool is_same = values_of(v) == pattern;
  std::printf("Single steps give %s bits.\n", is_same ? "the same" : "other");
  return is_same && *covered.data() > 0.25 * n * n && *covered.data() < 0.75 * n * n ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-reaction_diffusion: %s\n", error.what());
  return 1;
}
