// faltung-bench-steps: the time of whole steps against their floor.
#include <cmath>
#include <cstdio>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "bench/ceilings.hpp"
#include "bench/options.hpp"
#include "common/arguments.hpp"
#include "common/reference.hpp"
#include "steps.hpp"

namespace bench {
namespace {

using faltung::Buffer;
using faltung::StepArgument;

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
)";

struct Settings {
  explicit Settings(Arguments arguments)
      : on_gpu(arguments.choice("--device", {"gpu", "host"}) == "gpu"),
        others(arguments.flag("--others")),
        reduces(arguments.flag("--reduce")),
        describes(arguments.flag("--describe")),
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
  std::string only;
  Index side;
  double budget_ms;
  Case arrays;
};

template <class T>
class Trial {
 public:
  Trial(const Step& step, const Settings& settings, faltung::StreamRef stream)
      : step_(step), settings_(settings), stream_(stream) {
    Case c = settings.arrays;
    const double shrunk = settings.on_gpu ? 1 : std::pow(16, -1.0 / std::ssize(step.extents));
    for (const Index n : step.extents)
      c.shape.push_back(settings.side > 0 ? settings.side : std::llround(shrunk * static_cast<double>(n)));
    layout_ = c.input();
    for (int n = 0; n < step.inputs; ++n) inputs_.push_back(add_array(1000 * n));
    for (int n = 0; n < step.outputs; ++n) outputs_.push_back(add_array(0));
    if (settings.reduces) outputs_.emplace_back(faltung::tensor(Buffer<double>(stream, 1), {}));
  }

  /// Prints its row, and returns its share of the floor.
  double operator()(Ceilings& ceilings) {
    faltung::StepPlan fused;
    const double plan_ms = wall_ms([&] { fused = plan({}); });
    const Work run = [&] { fused(stream_, inputs_, outputs_); };
    run();
    const double ms = median_ms(stopwatch_of(stream_), run, settings_.budget_ms);
    const std::vector<double> norms = norms_of_outputs();
    plan({.engine = faltung::Engine::native, .specialize = faltung::Specialize::never})(stream_, inputs_, outputs_);
    if (norms != norms_of_outputs() || !std::isfinite(norms[0])) throw std::runtime_error(step_.name + " is wrong");

    const Index size = product(layout_.extents);
    const double copy_ms = ceilings.copy_ms(buffers_.back().data(), buffers_.front().data(), size * sizeof(T));
    const double floor_ms = std::max(copy_ms * (step_.inputs + step_.outputs) / 2,
                                     static_cast<double>(taps_ * size) / ceilings.fmas_per_ms(step_.in_double));
    std::printf("| %s | %.3g | %.3g | %.0f%% | %zu | %.2f |\n%s", step_.name.c_str(), floor_ms, ms, 100 * floor_ms / ms,
                fused.workspace_bytes(), plan_ms / 1000, settings_.describes ? fused.describe().c_str() : "");
    std::fflush(stdout);
    return floor_ms / ms;
  }

 private:
  StepArgument add_array(Index first) {
    const Buffer<T>& buffer = buffers_.emplace_back(stream_, layout_.allocated);
    std::vector<T> block(std::min(block_length, layout_.allocated));
    for (Index n = 0; n < std::ssize(block); ++n) block[n] = static_cast<T>(input_block()[(first + n) % block_length]);
    stream_.copy(buffer.slice(0, block.size()), block).synchronize();
    repeat_block(layout_.allocated,
                 [&](Index to, Index count) { stream_.copy(buffer.slice(to, count), buffer.slice(0, count)); });
    return faltung::tensor(buffer.data() + layout_.origin, layout_.extents, layout_.strides);
  }

  faltung::StepPlan plan(const faltung::Options& options) {
    const auto function = [&](const Exprs& inputs) {
      Filters filters(step_.in_double, boundary_of(settings_.arrays.boundary));
      Exprs results = step_.function(filters, inputs);
      if (settings_.reduces) results.push_back(reduce(results[0], faltung::Reduction::norm2));
      taps_ = filters.taps;
      return results;
    };
    return faltung::plan_evaluate(stream_, function, inputs_, outputs_, options);
  }

  /// It clears them too.
  std::vector<double> norms_of_outputs() const {
    std::vector<double> norms(step_.outputs);
    for (int n = 0; n < step_.outputs; ++n) {
      faltung::reduce(stream_, outputs_[n].array, faltung::Reduction::norm2, norms[n]);
      stream_.fill_bytes(buffers_[step_.inputs + n].data(), 0, layout_.allocated * sizeof(T));
    }
    return norms;
  }

  const Step& step_;
  const Settings& settings_;
  faltung::StreamRef stream_;
  Layout layout_;
  std::vector<Buffer<T>> buffers_;
  std::vector<StepArgument> inputs_;
  std::vector<StepArgument> outputs_;
  Index taps_ = 0;
};

void run(const Settings& settings) {
#ifdef _OPENMP
  omp_set_num_threads(1);
#endif
  std::optional<faltung::Stream> gpu;
  const faltung::StreamRef stream = settings.on_gpu ? gpu.emplace(faltung::Device::gpu()) : faltung::calling_thread();
  const auto ceilings = Ceilings::of(stream, 1);
  std::printf("%s\n\n| step | floor, ms | ms | share | workspace | s to plan |\n|---|--:|--:|--:|--:|--:|\n",
              ceilings->hardware().c_str());
  double logs = 0;
  int count = 0;
  for (const Step& step : steps(settings.others)) {
    if (!settings.only.empty() && step.name != settings.only) continue;
    logs += std::log(step.in_double ? Trial<double>(step, settings, stream)(*ceilings)
                                    : Trial<float>(step, settings, stream)(*ceilings));
    ++count;
  }
  if (count == 0) throw std::runtime_error("there is no step '" + settings.only + "'");
  std::printf("\ngeometric mean: %.1f%%\n", 100 * std::exp(logs / count));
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
