// The time of the automatic method over that of direct sums, for large filters on many kinds of samples.
#include <algorithm>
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

/// The samples repeat after a million or so, which is many tiles.
template <class T>
void fill(const faltung::Stream& stream, const faltung::Buffer<T>& samples, const Kind& kind, const Shape& shape) {
  constexpr Index about = 1'000'000;
  const Index width = std::min(shape.extents[shape.extents.size() - 1], about);
  const auto taps = static_cast<double>(shape.taps[shape.taps.size() - 1]);
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): each run times the same samples
  std::uniform_real_distribution<double> uniform;
  std::vector<T> period(std::min<std::size_t>(about / width * width, samples.size()));
  for (Index n = 0; n < std::ssize(period); ++n) {
    const double u = uniform(engine);
    period[n] = static_cast<T>(kind.sample(u, uniform(engine), static_cast<double>(n % width) / taps));
  }
  stream.copy(samples.slice(0, period.size()), period).synchronize();
  for (std::size_t done = period.size(); done < samples.size(); done *= 2) {
    const std::size_t count = std::min(done, samples.size() - done);
    stream.copy(samples.slice(done, count), samples.slice(0, count));
  }
}

template <class T>
void print_row(const faltung::Stream& stream, const Shape& shape, double budget_ms) {
  const faltung::Buffer<T> samples(stream, product(shape.extents));
  const faltung::Buffer<T> sums(stream, samples.size());
  const auto input = faltung::tensor(samples, shape.extents);
  const auto output = faltung::tensor(sums, shape.extents);
  std::vector<T> weights(product(shape.taps));
  for (Index n = 0; n < std::ssize(weights); ++n) weights[n] = static_cast<T>(1 + n % 7) / 1024;
  const auto plan = [&](faltung::Method method) {
    return faltung::plan_correlate(stream, input, faltung::tensor(weights.data(), shape.taps), output,
                                   {.method = method});
  };
  const auto stopwatch = [&](const bench::Work& work) {
    return bench::wall_ms([&] {
      work();
      stream.synchronize();
    });
  };
  const auto time = [&](const faltung::Plan<>& chosen, const Kind& kind) {
    fill(stream, samples, kind, shape);
    const bench::Work call = [&] { chosen(stream, input, output); };
    stopwatch(call);
    return bench::median_ms(stopwatch, call, budget_ms);
  };

  std::string name;
  for (const Index taps : shape.taps) name += (name.empty() ? "" : " x ") + std::to_string(taps);
  const double direct = time(plan(faltung::Method::direct), kinds[0]);
  const faltung::Plan<> automatic = plan(faltung::Method::automatic);
  std::printf("| %s%s | %.3g |", name.c_str(), sizeof(T) == 8 ? ", double" : "", direct);
  for (const Kind& kind : kinds) std::printf(" %.2f |", time(automatic, kind) / direct);
  std::printf("\n");
  std::fflush(stdout);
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
