// faltung-bench-steps: the time of whole steps against their floor.
#include <cmath>
#include <cstdio>
#include <exception>
#include <numeric>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "bench/ceilings.hpp"
#include "bench/options.hpp"
#include "common/arguments.hpp"
#include "formula.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: faltung-bench-steps [OPTION...]

Times whole steps through plans. A step's floor is the longer of moving each array once at the speed of a copy, and its
filters' multiply-adds at the sustained rate. Each result is checked against that of a launch for each filter.

  --device D      gpu or host; one core has a sixteenth of the elements
  --others        the steps that the kernels were not tuned on
  --only NAME     one step
  --boundary B    nearest, or another as for faltung-bench
  --layout L      right or left
  --offset N      the arrays are subviews, with N elements around them
  --reduce        each step also gives the norm of its first result
  --side N        every extent is N
  --time MS       for the timing of each step (40)
  --describe      print each plan's description too
  --graph         print each step's graph for the peers, and time nothing
)";

struct Settings {
  explicit Settings(Arguments arguments)
      : on_gpu(arguments.choice("--device", {"gpu", "host"}) == "gpu"),
        others(arguments.flag("--others")),
        reduces(arguments.flag("--reduce")),
        describes(arguments.flag("--describe")),
        prints_graphs(arguments.flag("--graph")),
        only(arguments.text("--only")),
        side(arguments.number("--side", 0, 0)),
        budget_ms(static_cast<double>(arguments.number("--time", 40, 0))) {
    for (const auto& [option, usual] : {std::pair{"boundary", "nearest"}, {"layout", "right"}, {"offset", "0"}})
      arrays.set(option, arguments.text(std::string("--") + option, usual));
    arguments.finish();
  }

  bool on_gpu;
  bool others;
  bool reduces;
  bool describes;
  bool prints_graphs;
  std::string only;
  Index side;
  double budget_ms;
  Case arrays;
};

class Trial {
 public:
  Trial(const Step& step, const Settings& settings, faltung::StreamRef stream)
      : step_(step), settings_(settings), stream_(stream), arrays_(step, layout_of(step, settings.arrays), stream) {
    if (settings.reduces) arrays_.outputs.emplace_back(faltung::tensor(faltung::Buffer<double>(stream, 1), {}));
  }

  /// Prints its row, and returns its share of the floor.
  double operator()(Ceilings& ceilings) {
    faltung::StepPlan fused;
    const double plan_ms = wall_ms([&] { fused = plan({}); });
    const Work run = [&] { fused(stream_, arrays_.inputs, arrays_.outputs); };
    run();
    const double ms = median_ms(stopwatch_of(stream_), run, settings_.budget_ms);
    const std::vector<double> norms = norms_of_outputs();
    plan({.engine = faltung::Engine::native, .specialize = faltung::Specialize::never})(stream_, arrays_.inputs,
                                                                                        arrays_.outputs);
    if (norms != norms_of_outputs() || !std::isfinite(norms[0])) throw std::runtime_error(step_.name + " is wrong");

    const Index size = std::reduce(step_.extents.begin(), step_.extents.end(), Index{1}, std::multiplies());
    const double copy_ms = ceilings.copy_ms(arrays_.buffers.back().data(), arrays_.buffers.front().data(),
                                            size * (step_.in_double ? 8 : 4));
    const double floor_ms = std::max(copy_ms * (step_.inputs + step_.outputs) / 2,
                                     static_cast<double>(taps_ * size) / ceilings.fmas_per_ms(step_.in_double));
    std::printf("| %s | %.3g | %.3g | %.0f%% | %zu | %.2f |\n%s", step_.name.c_str(), floor_ms, ms, 100 * floor_ms / ms,
                fused.workspace_bytes(), plan_ms / 1000, settings_.describes ? fused.describe().c_str() : "");
    std::fflush(stdout);
    return floor_ms / ms;
  }

 private:
  faltung::StepPlan plan(const faltung::Options& options) {
    const auto function = [&](const Exprs& inputs) {
      Filters filters(step_.in_double, boundary_of(settings_.arrays.boundary));
      Exprs results = step_.function(filters, inputs);
      if (settings_.reduces) results.push_back(reduce(results[0], faltung::Reduction::norm2));
      taps_ = filters.taps;
      return results;
    };
    return faltung::plan_evaluate(stream_, function, arrays_.inputs, arrays_.outputs, options);
  }

  /// It clears them too.
  std::vector<double> norms_of_outputs() const {
    std::vector<double> norms(step_.outputs);
    for (int n = 0; n < step_.outputs; ++n) {
      faltung::reduce(stream_, arrays_.outputs[n].array, faltung::Reduction::norm2, norms[n]);
      const auto& buffer = arrays_.buffers[step_.inputs + n];
      stream_.fill_bytes(buffer.data(), 0, buffer.size());
    }
    return norms;
  }

  const Step& step_;
  const Settings& settings_;
  faltung::StreamRef stream_;
  StepArrays arrays_;
  Index taps_ = 0;
};

std::vector<Step> chosen_steps(const Settings& settings) {
  std::vector<Step> chosen = steps(settings.others);
  std::erase_if(chosen, [&](const Step& step) { return !settings.only.empty() && step.name != settings.only; });
  if (chosen.empty()) throw std::runtime_error("there is no step '" + settings.only + "'");
  for (Step& step : chosen) {
    const double shrunk = settings.on_gpu ? 1 : std::pow(16, -1.0 / std::ssize(step.extents));
    for (Index& n : step.extents) n = settings.side > 0 ? settings.side : std::llround(shrunk * static_cast<double>(n));
  }
  return chosen;
}

void print_graphs(const Settings& settings) {
  for (const Step& step : chosen_steps(settings)) {
    const StepFormula formula(step, StepArrays(step, layout_of(step, {}), std::nullopt));
    std::printf("%s\t%s\n", step.name.c_str(), formula.json().c_str());
  }
}

void run(const Settings& settings) {
  if (settings.prints_graphs) return print_graphs(settings);
#ifdef _OPENMP
  omp_set_num_threads(1);
#endif
  std::optional<faltung::Stream> gpu;
  const faltung::StreamRef stream = settings.on_gpu ? gpu.emplace(faltung::Device::gpu()) : faltung::calling_thread();
  const auto ceilings = Ceilings::of(stream, 1);
  std::printf("%s\n\n| step | floor, ms | ms | share | workspace | s to plan |\n|---|--:|--:|--:|--:|--:|\n",
              ceilings->hardware().c_str());
  double logs = 0;
  const std::vector<Step> chosen = chosen_steps(settings);
  for (const Step& step : chosen) logs += std::log(Trial(step, settings, stream)(*ceilings));
  std::printf("\ngeometric mean: %.1f%%\n", 100 * std::exp(logs / std::ssize(chosen)));
  if (settings.on_gpu) std::printf("an empty launch: %.3g ms\n", ceilings->launch_ms());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::Arguments arguments(argc, argv);
  if (arguments.flag("--help")) return std::puts(bench::usage) < 0 ? 1 : 0;
  bench::run(bench::Settings(arguments));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-bench-steps: %s\n", error.what());
  return 1;
}
