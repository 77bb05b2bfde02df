// The time of the automatic method over that of direct sums, for large filters on many kinds of samples.
#include <cmath>
#include <cstdio>
#include <exception>
#include <limits>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <faltung/faltung.hpp>

#include "common/timing.hpp"

namespace {

using faltung::Index;

/// A sample from two numbers that are uniform in [0, 1), and its index along the row over the filter's width.
struct Kind {
  const char* name;
  double (*sample)(double u, double v, double widths);
};

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Kind kinds[] = {
    {"uniform", [](double u, double, double) { return u; }},
    {"signed", [](double u, double, double) { return u - 0.5; }},
    {"NaN", [](double u, double v, double) { return v < 1e-4 ? std::nan("") : u; }},
    {"hot", [](double u, double v, double) { return v < 1e-4 ? 1e9 : u; }},
    {"many hot", [](double u, double v, double) { return v < 1e-3 ? std::pow(10, 20 * u) : u; }},
    {"sparse", [](double u, double v, double) { return v < 1e-3 ? u : 0; }},
    {"decades", [](double u, double, double) { return std::pow(10, 30 * u - 15); }},
    {"steep", [](double u, double, double widths) { return u * std::pow(10, -std::fmod(3 * widths, 30)); }},
    {"infinite", [](double u, double v, double) { return v < 0.05 ? infinity : u; }},
};

struct Shape {
  faltung::Indices extents;
  faltung::Indices taps;
};

Index product(const faltung::Indices& list) {
  Index count = 1;
  for (const Index n : list) count *= n;
  return count;
}

/// The samples repeat after a few million, which is many tiles.
template <class T>
std::vector<T> draw(const Kind& kind, const Shape& shape) {
  constexpr Index period = 4'000'000;
  const Index width = shape.extents[shape.extents.size() - 1];
  const Index rows = std::max<Index>(period / width, 1);
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> uniform;
  std::vector<T> samples(product(shape.extents));
  const Index drawn = width > period ? period : rows * width;
  for (Index n = 0; n < std::ssize(samples); ++n) {
    if (n >= drawn) {
      samples[n] = samples[n - drawn];
      continue;
    }
    const double u = uniform(engine);
    const double widths = static_cast<double>(n % width) / static_cast<double>(shape.taps[shape.taps.size() - 1]);
    samples[n] = static_cast<T>(kind.sample(u, uniform(engine), widths));
  }
  return samples;
}

template <class T>
void print_row(const faltung::Stream& stream, const Shape& shape, double budget_ms) {
  const faltung::Buffer<T> samples(stream, product(shape.extents));
  const faltung::Buffer<T> sums(stream, samples.size());
  const auto input = faltung::tensor(samples, shape.extents);
  const auto output = faltung::tensor(sums, shape.extents);
  std::vector<T> weights(product(shape.taps));
  for (Index n = 0; n < std::ssize(weights); ++n) weights[n] = static_cast<T>(1 + n % 7) / 1024;
  const auto time = [&](faltung::Method method) {
    const auto plan =
        faltung::plan_correlate(stream, input, faltung::tensor(weights.data(), shape.taps), output, {.method = method});
    const bench::Work call = [&] { plan(stream, input, output); };
    const auto stopwatch = [&](const bench::Work& work) {
      return bench::wall_ms([&] {
        work();
        stream.synchronize();
      });
    };
    stopwatch(call);
    return bench::median_ms(stopwatch, call, budget_ms);
  };

  std::string name;
  for (const Index taps : shape.taps) name += (name.empty() ? "" : " x ") + std::to_string(taps);
  const auto fill = [&](const Kind& kind) {
    const std::vector<T> drawn = draw<T>(kind, shape);
    stream.copy(samples, drawn).synchronize();
  };
  fill(kinds[0]);
  const double direct = time(faltung::Method::direct);
  std::printf("| %s%s | %.3g |", name.c_str(), sizeof(T) == 8 ? ", double" : "", direct);
  for (const Kind& kind : kinds) {
    fill(kind);
    std::printf(" %.2f |", time(faltung::Method::automatic) / direct);
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view where = argc == 2 ? argv[1] : "";
  if (where != "gpu" && where != "host" && where != "small") {
    std::fprintf(stderr, "usage: faltung-bench-samples gpu | host | small\n");
    return 2;
  }
  const faltung::Stream stream(where == "gpu" ? faltung::Device::gpu() : faltung::Device::host());
  const Index side = where == "gpu" ? 8000 : where == "host" ? 1500 : 24;
  const auto edge = static_cast<Index>(std::cbrt(side * side));
  const double budget_ms = where == "small" ? 0 : 20;

  std::printf("| filter | direct, ms |");
  for (const Kind& kind : kinds) std::printf(" %s |", kind.name);
  std::printf("\n|---|--:|");
  for (std::size_t n = 0; n < std::size(kinds); ++n) std::printf("--:|");
  std::printf("\n");
  for (const Index taps : {15, 31, 63, 127}) print_row<float>(stream, {{side, side}, {taps, taps}}, budget_ms);
  print_row<double>(stream, {{side, side}, {21, 21}}, budget_ms);
  print_row<float>(stream, {{side * side}, {1025}}, budget_ms);
  print_row<float>(stream, {{edge, edge, edge}, {15, 15, 15}}, budget_ms);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-bench-samples: %s\n", error.what());
  return 1;
}
