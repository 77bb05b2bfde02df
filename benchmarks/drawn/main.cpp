// faltung-bench-drawn: plans for calls from the whole interface, against their floors.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <future>
#include <map>
#include <memory>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <faltung/runtime.hpp>

#include "bench/ceilings.hpp"
#include "common/arguments.hpp"
#include "common/dice.hpp"
#include "drawn/call.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: faltung-bench-drawn [options]
  --device gpu|host  where to run; the host uses one thread
  --count N          how many calls to draw (300), from number --first (0) of --seed (1)
  --bytes N          of the largest input (256 MiB on a GPU, 64 MiB on the host)
  --time MS          the time to spend on each call (5)
  --jobs N           how many plans to make at once (16 on a GPU)
  --describe         prints each plan)";

void require(faltung_status status) {
  if (status != FALTUNG_SUCCESS) throw std::runtime_error(faltung_error_message());
}

using Plan = std::unique_ptr<faltung_plan, void (*)(faltung_plan*)>;

class Bench {
 public:
  Bench(bool on_gpu, Index most_bytes, double budget_ms)
      : stream_(on_gpu ? faltung::Device::gpu() : faltung::Device::host()),
        queue_(on_gpu ? faltung::StreamRef(stream_) : faltung::calling_thread()),
        budget_ms_(budget_ms),
        ceilings_(Ceilings::of(queue_, 1)),
        input_(queue_, 4 * most_bytes),
        output_(queue_, 4 * most_bytes),
        fmas_per_ms_{ceilings_->fmas_per_ms(false), ceilings_->fmas_per_ms(true)} {
    Call least;
    least.input.extents = least.output.extents = least.taps = {1};
    least.input.allocated = least.output.allocated = 1;
    least.weights = {{1}};
    least_ms_ = on_gpu ? ceilings_->launch_ms() : time(least, plan(least));
  }

  std::string hardware() const { return ceilings_->hardware(); }

  Plan plan(const Call& call) const {
    const Filter filter(call);
    const faltung_filter view = filter.view();
    const auto [input, output] = tensors_of(call);
    faltung_plan* made = nullptr;
    require(faltung_plan_correlate(&made, queue_.native_handle(), &input, &view, &output, &call.options));
    return {made, faltung_plan_destroy};
  }

  double time(const Call& call, const Plan& plan) const {
    const Work run = [&, tensors = tensors_of(call)] {
      require(faltung_plan_run(plan.get(), queue_.native_handle(), &tensors.first, &tensors.second));
    };
    const Stopwatch stopwatch = stopwatch_of(queue_);
    const auto on_new_samples = [&] {
      fill(input_, call.input, call.options.missing == FALTUNG_RENORMALIZE);
      return stopwatch(run);
    };
    fill(output_, call.output, false);
    const double first_ms = on_new_samples();
    if (first_ms > 100 * budget_ms_) return first_ms;
    // Repeated in place, a filter drives the samples to the end of their range. A short call cannot be timed singly.
    if (!call.is_in_place || first_ms < 0.2) return median_ms(stopwatch, run, budget_ms_);
    std::array times{on_new_samples(), on_new_samples(), on_new_samples()};
    std::ranges::sort(times);
    return times[1];
  }

  /// A copy is timed once for each doubling of its size.
  double floor_ms(const Call& call) {
    const double bytes = std::max(call.bytes(queue_.device().is_host() ? 64 : 32) / 2, 1.0);
    const std::size_t timed = std::min(std::bit_floor(static_cast<std::size_t>(bytes)), input_.size());
    if (!copy_ms_.contains(timed)) copy_ms_[timed] = ceilings_->copy_ms(output_.data(), input_.data(), timed);
    const double copy_ms = least_ms_ + std::max(copy_ms_[timed] - least_ms_, 0.0) * bytes / static_cast<double>(timed);
    return std::max(copy_ms, call.multiply_adds() / fmas_per_ms_[call.has_wide_sums() ? 1 : 0]);
  }

 private:
  std::pair<faltung_tensor, faltung_tensor> tensors_of(const Call& call) const {
    return {call.input.in(input_.data()), call.output.in((call.is_in_place ? input_ : output_).data())};
  }

  /// Numbers up to 100, of which one in 1,000 may be absent.
  void fill(const faltung::Buffer<std::byte>& buffer, const Array& array, bool has_holes) const {
    Dice dice(1);
    std::vector<double> numbers(std::min<Index>(array.allocated, 10'007));
    for (double& x : numbers) x = has_holes && dice.chance(1e-3) ? NAN : static_cast<double>(dice.between(1, 100));
    const std::vector<std::byte> block = as_elements(numbers, array.type);
    queue_.copy_bytes(buffer.data(), block.data(), block.size());
    for (Index done = std::ssize(block); done < array.bytes(); done *= 2)
      queue_.copy_bytes(buffer.data() + done, buffer.data(), std::min(done, array.bytes() - done));
    queue_.synchronize();
  }

  faltung::Stream stream_;
  faltung::StreamRef queue_;
  double budget_ms_;
  std::unique_ptr<Ceilings> ceilings_;
  faltung::Buffer<std::byte> input_;
  faltung::Buffer<std::byte> output_;
  double fmas_per_ms_[2];
  double least_ms_ = 0;  ///< of an empty launch, or on the host of a call on one sample
  std::map<std::size_t, double> copy_ms_;
};

void print_summary(std::vector<double> ratios) {
  std::ranges::sort(ratios);
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  std::printf("times the floor: geometric mean %.2f, median %.2f, most %.1f; %td of %zu calls take over 10\n",
              std::exp(logs / static_cast<double>(ratios.size())), ratios[ratios.size() / 2], ratios.back(),
              ratios.end() - std::ranges::upper_bound(ratios, 10), ratios.size());
}

void run(Arguments& arguments) {
  const bool on_gpu = arguments.choice("--device", {"gpu", "host"}) == "gpu";
  const auto seed = static_cast<unsigned>(arguments.number("--seed", 1, 0));
  const Index first = arguments.number("--first", 0, 0);
  const Index end = first + arguments.number("--count", 300, 1);
  const Index most_bytes = arguments.number("--bytes", Index{on_gpu ? 256 : 64} << 20, 64);
  const auto budget_ms = static_cast<double>(arguments.number("--time", 5, 0));
  const Index jobs = arguments.number("--jobs", on_gpu ? 16 : 1, 1);
  const bool describes = arguments.flag("--describe");
  arguments.finish();

  Bench bench(on_gpu, most_bytes, budget_ms);
  std::printf("hardware: %s\nnumber\tms\tfloor\tratio\tcall\n", bench.hardware().c_str());
  std::vector<double> ratios;
  for (Index next = first; next < end;) {
    // The compiler takes longer than all timing, so plans are made side by side, and finished before any is timed.
    std::vector<std::future<std::pair<Call, Plan>>> batch;
    for (; next < end && std::ssize(batch) < jobs; ++next) {
      batch.push_back(std::async(jobs > 1 ? std::launch::async : std::launch::deferred, [&, next] {
        Call call = draw_call(seed, next, most_bytes);
        Plan plan = bench.plan(call);
        return std::pair{std::move(call), std::move(plan)};
      }));
    }
    for (const auto& future : batch) future.wait();
    for (auto& future : batch) {
      const auto [call, plan] = future.get();
      const double ms = bench.time(call, plan);
      const double floor_ms = bench.floor_ms(call);
      std::printf("%td\t%.3g\t%.3g\t%.1f\t%s\n", first + std::ssize(ratios), ms, floor_ms, ms / floor_ms,
                  call.text().c_str());
      ratios.push_back(ms / floor_ms);
      const char* description = "";
      if (describes) require(faltung_plan_describe(plan.get(), &description));
      std::fputs(description, stdout);
      std::fflush(stdout);
    }
  }
  print_summary(ratios);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::Arguments arguments(argc, argv);
  if (arguments.flag("--help")) return std::puts(bench::usage) < 0 ? 1 : 0;
#ifdef _OPENMP
  omp_set_num_threads(1);
#endif
  bench::run(arguments);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-bench-drawn: %s\n", error.what());
  return 1;
}
