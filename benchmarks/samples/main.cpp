// The time of the automatic method over that of direct sums, for large filters on many kinds of samples.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include <faltung/faltung.hpp>

#include "common/arguments.hpp"
#include "common/timing.hpp"

namespace {

using faltung::Index;

constexpr const char* usage = R"(usage: faltung-bench-samples [OPTION...]

  --device D    gpu or host
  --side N      the arrays have N * N samples (8000 on a GPU, and 1500 on the host)
  --only NAME   one filter, as the table names it
  --kind NAME   one kind of samples
  --beta        the sums are added to half of the old outputs
  --time MS     for each timing (20)
  --describe    print each plan's description too
)";

struct Settings {
  explicit Settings(bench::Arguments arguments)
      : on_gpu(arguments.choice("--device", {"gpu", "host"}) == "gpu"),
        describes(arguments.flag("--describe")),
        beta(arguments.flag("--beta") ? 0.5 : 0),
        side(arguments.number("--side", on_gpu ? 8000 : 1500, 1)),
        only(arguments.text("--only")),
        kind(arguments.text("--kind")),
        budget_ms(static_cast<double>(arguments.number("--time", 20, 0))) {
    arguments.finish();
  }

  bool takes(const std::string& name) const { return kind.empty() || kind == name; }

  bool on_gpu;
  bool describes;
  double beta;
  Index side;
  std::string only;
  std::string kind;
  double budget_ms;
};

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
void print_row(const faltung::Stream& stream, const Shape& shape, const Settings& settings) {
  std::string name;
  for (const Index taps : shape.taps) name += (name.empty() ? "" : " x ") + std::to_string(taps);
  name += sizeof(T) == 8 ? ", double" : "";
  if (!settings.only.empty() && name != settings.only) return;

  const faltung::Buffer<T> samples(stream, product(shape.extents));
  const auto sums = faltung::Buffer<T>::zeroed(stream, samples.size());
  const auto input = faltung::tensor(samples, shape.extents);
  const auto output = faltung::tensor(sums, shape.extents);
  std::vector<T> weights(product(shape.taps));
  for (Index n = 0; n < std::ssize(weights); ++n) weights[n] = static_cast<T>(1 + n % 7) / 1024;
  const auto plan = [&](faltung::Method method) {
    return faltung::plan_correlate(stream, input, faltung::tensor(weights.data(), shape.taps), output,
                                   {.beta = settings.beta, .method = method});
  };
  const auto stopwatch = [&](const bench::Work& work) {
    return bench::wall_ms([&] {
      work();
      stream.synchronize();
    });
  };
  const auto time = [&](const faltung::Plan<>& chosen) {
    const bench::Work call = [&] { chosen(stream, input, output); };
    stopwatch(call);
    return bench::median_ms(stopwatch, call, settings.budget_ms);
  };

  const faltung::Plan<> direct = plan(faltung::Method::direct);
  const faltung::Plan<> automatic = plan(faltung::Method::automatic);
  fill(stream, samples, kinds[0], shape);
  const double direct_ms = time(direct);
  std::printf("| %s | %.3g |", name.c_str(), direct_ms);
  for (const Kind& kind : kinds) {
    if (!settings.takes(kind.name)) continue;
    fill(stream, samples, kind, shape);
    const bench::Turn turn = bench::median_turn(settings.on_gpu || settings.budget_ms == 0 ? 1 : 5, [&] {
      const double ms = time(automatic);
      return bench::Turn{ms, ms / (settings.on_gpu ? direct_ms : time(direct))};
    });
    std::printf(" %.2f |", turn.ratio);
  }
  std::printf("\n%s", settings.describes ? automatic.describe().c_str() : "");
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  bench::Arguments arguments(argc, argv);
  if (arguments.flag("--help")) return std::puts(usage) < 0 ? 1 : 0;
  const Settings settings(arguments);
  const faltung::Stream stream(settings.on_gpu ? faltung::Device::gpu() : faltung::Device::host());
  const Index side = settings.side;
  const auto edge = static_cast<Index>(std::cbrt(side * side));

  std::string names = "| filter | direct, ms |";
  std::string rule = "|---|--:|";
  for (const Kind& kind : kinds) {
    if (settings.takes(kind.name)) names += std::string(" ") + kind.name + " |", rule += "--:|";
  }
  std::printf("%s\n%s\n", names.c_str(), rule.c_str());
  for (const Index taps : {15, 31, 63, 127, 255}) {
    if (taps < 255 || settings.on_gpu) print_row<float>(stream, {{side, side}, {taps, taps}}, settings);
  }
  print_row<double>(stream, {{side, side}, {21, 21}}, settings);
  for (const Index taps : {384, 1025}) print_row<float>(stream, {{side * side}, {taps}}, settings);
  print_row<float>(stream, {{edge, edge, edge}, {15, 15, 15}}, settings);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-bench-samples: %s\n", error.what());
  return 1;
}
