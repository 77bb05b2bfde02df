// faltung-bench-runtime: the runtime's costs on GPU 0, each beside its peer in the same run.

#include <unistd.h>

#include <cstdio>
#include <faltung/faltung.hpp>
#include <filesystem>
#include <string>

#include "kernels/gpu/history.hpp"

#include "common/timing.hpp"
#include "peers.hpp"

namespace {

using namespace faltung;
using Measure = std::function<double()>;

/// The median of each measure. They take turns, so that a change of clocks hits them alike.
std::vector<double> medians(int rounds, const std::vector<Measure>& measures) {
  std::vector<std::vector<double>> samples(measures.size());
  for (int round = -1; round < rounds; ++round) {
    for (std::size_t i = 0; i < measures.size(); ++i) {
      const double sample = measures[i]();
      if (round >= 0) samples[i].push_back(sample);
    }
  }
  std::vector<double> middles;
  for (std::vector<double>& series : samples) {
    std::sort(series.begin(), series.end());
    middles.push_back(series[series.size() / 2]);
  }
  return middles;
}

/// The host's microseconds for one of `calls` calls, which start on an idle stream and are too few to fill its queue.
template <class Call>
Measure host_time(StreamRef stream, int calls, Call call) {
  return [=] {
    stream.synchronize();
    call();
    return 1000 * bench::wall_ms([&] {
             for (int i = 0; i < calls; ++i) call();
           }) /
           calls;
  };
}

/// The device's microseconds for one of 20 calls.
template <class Call>
Measure device_time(StreamRef stream, Call call) {
  return [=] {
    constexpr int calls = 20;
    call();
    Timer timer(stream);
    for (int i = 0; i < calls; ++i) call();
    return timer.seconds() * 1e6 / calls;
  };
}

void row(const std::string& what, double us, const char* peer, double peer_us) {
  std::printf("%-42s %10.3f  %-26s %12.3f %9.3f %9.1f\n", what.c_str(), us, peer, peer_us, us / peer_us, peer_us / us);
}

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

void launches(const Stream& stream) {
  const Source source{"touch.cu", R"(extern "C" __global__ void touch(int* x, int n) { if (n) *x = n; })"};
  const Kernel<int*, int> touch(Module(stream.device(), source), "touch");
  const Buffer<int> x(stream, 1);
  int* pointer = x.data();
  int n = 0;
  void* arguments[] = {&pointer, &n};
  void* const kernel = touch.native_handle();
  const Measure raw = host_time(stream, 200, [&] { peers::launch(stream.native_handle(), kernel, arguments); });
  const Measure with_pointer = host_time(stream, 200, [&] { stream.launch(touch, {}, pointer, n); });
  const Measure with_buffer = host_time(stream, 200, [&] { stream.launch(touch, {}, x, n); });

  const std::vector<double> us = medians(101, {raw, with_pointer, with_buffer});
  row("launch with a pointer", us[1], "cuLaunchKernel", us[0]);
  row("launch with a Buffer", us[2], "cuLaunchKernel", us[0]);

  const Stream second(stream.device());
  const std::vector<double> marked = medians(101, {raw, with_buffer});
  row("launch with a Buffer, beside a 2nd stream", marked[1], "cuLaunchKernel", marked[0]);
}

void allocations(const Stream& stream) {
  for (const std::size_t mib : {1, 64}) {
    const std::size_t bytes = mib << 20;
    const std::vector<double> us =
        medians(15, {host_time(stream, 2000, [&] { const Buffer<char> x(stream, bytes); }),
                     host_time(stream, 10, [&] { peers::malloc_and_free(bytes); }),
                     host_time(stream, 200, [&] { peers::malloc_and_free_async(stream.native_handle(), bytes); })});
    const std::string what = "allocate and free " + std::to_string(mib) + " MiB";
    row(what, us[0], "cudaMalloc, cudaFree", us[1]);
    row(what, us[0], "cudaMallocAsync, FreeAsync", us[2]);
  }
}

template <class T>
void reductions(const Stream& stream, const std::string& type) {
  constexpr int n = (256 << 20) / sizeof(T);
  const Buffer<T> x(stream, n), sums(stream, 2);
  std::vector<T> values(n);
  for (int i = 0; i < n; ++i) values[i] = static_cast<T>(i % 4) / 2;
  copy(x, values);
  std::size_t workspace_bytes = 0;
  peers::sum<T>(stream.native_handle(), x.data(), n, sums.data(), nullptr, workspace_bytes);
  const Buffer<char> workspace(stream, workspace_bytes);
  const Tensor<T> all = tensor(x.data(), {n});

  const std::vector<double> us = medians(
      25, {device_time(stream, [&] { reduce(stream, all, Reduction::sum, sums.data()); }), device_time(stream, [&] {
             peers::sum<T>(stream.native_handle(), x.data(), n, sums.data() + 1, workspace.data(), workspace_bytes);
           })});
  T results[2] = {};
  stream.copy(results, sums).synchronize();
  require(results[0] == T{0.75} * n && std::abs(results[1] / results[0] - 1) < 1e-3, "a sum is wrong");
  row("reduce 256 MiB of " + type, us[0], "cub::DeviceReduce::Sum", us[1]);
}

void plans(const Stream& stream) {
  KernelCache& cache = KernelCache::instance();
  const Buffer<float> x(stream, 128 * 128 * 128), y(stream, x.size());
  const std::vector<float> weights(5 * 5 * 5, 1);
  const auto plan_us = [&](std::size_t KernelCacheStatistics::*expected) {
    detail::gpu::clear_history();
    cache.clear_memory();
    const std::size_t before = cache.statistics().*expected;
    Plan<> plan;
    const double ms = bench::wall_ms([&] {
      plan = plan_correlate(stream, tensor(x, {128, 128, 128}), tensor(weights.data(), {5, 5, 5}),
                            tensor(y, {128, 128, 128}), {.specialize = Specialize::always});
    });
    require(cache.statistics().*expected > before, "the plan did not use the cache as expected");
    return 1000 * ms;
  };
  const Measure cold = [&] {
    cache.clear_disk();
    return plan_us(&KernelCacheStatistics::compilations);
  };
  const std::vector<double> us = medians(3, {cold, [&] { return plan_us(&KernelCacheStatistics::disk_hits); }});
  row("plan 5 x 5 x 5 from a warm disk cache", us[1], "the same from a cold one", us[0]);
}

}  // namespace

int main() {
  std::string folder = std::filesystem::temp_directory_path() / "faltung-bench-XXXXXX";
  int status = 0;
  try {
    require(mkdtemp(folder.data()) != nullptr, "cannot make a folder for the kernel cache");
    KernelCache::instance().set_options({.directory = folder});
    const Stream stream(Device::gpu(0));
    const DeviceScope scope(stream.device());
    std::printf("%s\n%-42s %10s  %-26s %12s %9s %9s\n", stream.device().properties().name.c_str(), "what", "us", "peer",
                "us", "ours/peer", "peer/ours");
    launches(stream);
    allocations(stream);
    reductions<float>(stream, "float");
    reductions<double>(stream, "double");
    plans(stream);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "faltung-bench-runtime: %s\n", error.what());
    status = 1;
  }
  KernelCache::instance().clear_disk();
  rmdir(folder.c_str());
  return status;
}
