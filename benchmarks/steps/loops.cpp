// faltung-bench-loops: the time of a loop against one step at the speed of a copy, and against its single steps.
#include <cmath>
#include <cstdio>
#include <exception>
#include <numeric>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "arrays.hpp"
#include "bench/ceilings.hpp"
#include "bench/options.hpp"
#include "common/arguments.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: faltung-bench-loops [OPTION...]

Times loops through plans, in ms a step. A step's floor moves each input and each new array once at the speed of a copy.
Single steps are a plan of `evaluate`, with the arrays swapped in between. The loop must give their norms.

  --device D      gpu or host; the host has a quarter of the elements, and the threads of OMP_NUM_THREADS
  --only NAME     one loop
  --steps N       120
  --boundary B    nearest, or another as for faltung-bench
  --offset N      the arrays are subviews, with N elements around them
  --side N        every extent is N
  --describe      print each plan's description too
)";

struct Settings {
  explicit Settings(Arguments arguments)
      : on_gpu(arguments.choice("--device", {"gpu", "host"}) == "gpu"),
        describes(arguments.flag("--describe")),
        only(arguments.text("--only")),
        steps(arguments.number("--steps", 120, 1)),
        side(arguments.number("--side", 0, 0)) {
    for (const auto& [option, usual] : {std::pair{"boundary", "nearest"}, {"offset", "0"}})
      arrays.set(option, arguments.text(std::string("--") + option, usual));
    arguments.finish();
  }

  bool on_gpu;
  bool describes;
  std::string only;
  Index steps;
  Index side;
  Case arrays;
};

class Trial {
 public:
  Trial(const Step& step, const Settings& settings, faltung::StreamRef stream)
      : step_(step), settings_(settings), stream_(stream) {
    // With such samples, every loop stays finite.
    for (const StepArrays* arrays : {&looped_, &stepped_}) {
      for (const faltung::StepArgument& array : arrays->inputs)
        faltung::evaluate(stream, [](const Expr& x) { return abs(x) / 4; }, {array}, {array});
    }
  }

  void operator()(Ceilings& ceilings) {
    faltung::LoopPlan loop;
    const auto whole = [&](const Exprs& inputs) { return results_of(inputs); };
    const double plan_ms =
        wall_ms([&] { loop = faltung::plan_iterate(stream_, whole, looped_.inputs, settings_.steps); });
    const auto only_new = [&](const Exprs& inputs) {
      Exprs results = results_of(inputs);
      results.resize(new_arrays());
      return results;
    };
    const faltung::StepPlan single = faltung::plan_evaluate(stream_, only_new, stepped_.inputs, targets());
    const Work fused = [&] { loop(stream_, looped_.inputs); };
    const Work apart = [&] {
      for (Index n = 0; n < settings_.steps; ++n) single(stream_, stepped_.inputs, targets()), swap_arrays();
    };

    bool is_checked = false;
    const auto [ms, ratio] = median_turn(3, [&] {
      const double fused_ms = stopwatch_of(stream_)(fused), apart_ms = stopwatch_of(stream_)(apart);
      if (!std::exchange(is_checked, true)) check();
      return Turn{fused_ms / static_cast<double>(settings_.steps), apart_ms / fused_ms};
    });
    const Index size = std::reduce(step_.extents.begin(), step_.extents.end(), Index{1}, std::multiplies());
    const double floor_ms = (step_.inputs + new_arrays()) / 2.0 *
                            ceilings.copy_ms(stepped_.buffers.back().data(), stepped_.buffers.front().data(),
                                             size * (step_.in_double ? 8 : 4));
    std::printf("| %s | %.3g | %.3g | %.2f× | %.2f× | %lld | %.1f |\n%s", step_.name.c_str(), floor_ms, ms,
                floor_ms / ms, ratio, static_cast<long long>(loop.depth()), plan_ms / 1000,
                settings_.describes ? loop.describe().c_str() : "");
    std::fflush(stdout);
  }

 private:
  Exprs results_of(const Exprs& inputs) const {
    Filters filters(step_.in_double, boundary_of(settings_.arrays.boundary));
    return step_.function(filters, inputs);
  }

  /// Such a step has a coefficient, and writes its new field over the older of two.
  bool is_leapfrog() const { return step_.inputs > step_.outputs; }
  int new_arrays() const { return is_leapfrog() ? 1 : step_.outputs; }

  const std::vector<faltung::StepArgument>& targets() {
    if (is_leapfrog()) stepped_.outputs.assign(1, stepped_.inputs[1]);
    return stepped_.outputs;
  }

  void swap_arrays() {
    is_leapfrog() ? std::swap(stepped_.inputs[0], stepped_.inputs[1]) : stepped_.inputs.swap(stepped_.outputs);
  }

  void check() const {
    for (int n = 0; n < step_.outputs; ++n) {
      double norms[2] = {};
      faltung::reduce(stream_, looped_.inputs[n].array, faltung::Reduction::norm2, norms[0]);
      faltung::reduce(stream_, stepped_.inputs[n].array, faltung::Reduction::norm2, norms[1]);
      if (norms[0] != norms[1] || !std::isfinite(norms[0])) throw std::runtime_error(step_.name + " is wrong");
    }
  }

  const Step& step_;
  const Settings& settings_;
  faltung::StreamRef stream_;
  StepArrays looped_{step_, layout_of(step_, settings_.arrays), stream_};
  StepArrays stepped_{step_, layout_of(step_, settings_.arrays), stream_};
};

void run(const Settings& settings) {
  std::optional<faltung::Stream> gpu;
  const faltung::StreamRef stream = settings.on_gpu ? gpu.emplace(faltung::Device::gpu()) : faltung::calling_thread();
  int threads = 1;
#ifdef _OPENMP
  threads = omp_get_max_threads();
#endif
  const auto ceilings = Ceilings::of(stream, threads);
  std::printf(
      "%s\n\n| loop | floor | ms | gain over the floor | over single steps | depth | s to plan "
      "|\n|---|--:|--:|--:|--:|--:|--:|\n",
      ceilings->hardware().c_str());
  std::vector<Step> chosen = loops();
  std::erase_if(chosen, [&](const Step& step) { return !settings.only.empty() && step.name != settings.only; });
  if (chosen.empty()) throw std::runtime_error("there is no loop '" + settings.only + "'");
  for (Step& step : chosen) {
    const double shrunk = settings.on_gpu || step.extents[0] <= 256 ? 1 : std::pow(4, -1.0 / std::ssize(step.extents));
    for (Index& n : step.extents) n = settings.side > 0 ? settings.side : std::llround(shrunk * static_cast<double>(n));
    Trial(step, settings, stream)(*ceilings);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::Arguments arguments(argc, argv);
  if (arguments.flag("--help")) return std::puts(bench::usage) < 0 ? 1 : 0;
  bench::run(bench::Settings(arguments));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-bench-loops: %s\n", error.what());
  return 1;
}
