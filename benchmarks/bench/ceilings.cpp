#include "ceilings.hpp"

#include <algorithm>
#include <span>

#include "ceilings_kernels.hpp"

namespace faltung::detail {
std::span<const std::byte> ceilings_image();
}

namespace bench {
namespace {

using faltung::Kernel;

class GpuCeilings final : public Ceilings {
 public:
  explicit GpuCeilings(faltung::StreamRef stream)
      : stream_(stream),
        stopwatch_(stopwatch_of(stream)),
        module_(stream.device(), faltung::detail::ceilings_image()) {}

  std::string hardware() const override { return stream_.device().properties().name; }

  double copy_ms(void* to, const void* from, std::size_t bytes) override {
    double best = time([&] { stream_.copy_bytes(to, from, bytes); }, 15);
    const auto words = static_cast<long long>(bytes / 16);
    for (const int unroll : {1, 4}) {
      const Kernel<void*, const void*, long long> copy(module_, "copy_" + std::to_string(unroll));
      const auto blocks = static_cast<unsigned>(words / threads_per_block / unroll + 1);
      const Work call = [&] { stream_.launch(copy, {.grid = blocks, .block = threads_per_block}, to, from, words); };
      best = std::min(best, time(call, 15));
    }
    return best;
  }

  double fmas_per_ms(bool in_double) override {
    const Kernel<void*, double, int> kernel(module_, in_double ? "fma_f64" : "fma_f32");
    const faltung::Buffer<double> result(stream_, 1);
    const unsigned blocks = 32U * stream_.device().properties().multiprocessors;
    const int rounds = 128;
    const Work call = [&] {
      stream_.launch(kernel, {.grid = blocks, .block = threads_per_block}, result, 0.731, rounds);
    };
    return 1.0 * blocks * threads_per_block * rounds * fmas_per_round / time(call, 150);
  }

  double launch_ms() override {
    const Kernel<> nothing(module_, "do_nothing");
    return time([&] { stream_.launch(nothing, {}); }, 40);
  }

 private:
  double time(const Work& call, double budget_ms) const {
    stopwatch_(call);
    return median_ms(stopwatch_, call, budget_ms);
  }

  faltung::StreamRef stream_;
  Stopwatch stopwatch_;
  faltung::Module module_;
};

}  // namespace

Stopwatch stopwatch_of(faltung::StreamRef stream) {
  if (stream == faltung::calling_thread()) return wall_ms;
  return [timer = faltung::Timer(stream)](const Work& work) mutable {
    timer.restart();
    work();
    return 1e3 * timer.seconds();
  };
}

std::unique_ptr<Ceilings> Ceilings::of(faltung::StreamRef stream, int threads) {
  if (stream.device().is_host()) return host_ceilings(threads);
  return std::make_unique<GpuCeilings>(stream);
}

}  // namespace bench
