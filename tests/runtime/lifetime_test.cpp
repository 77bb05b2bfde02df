// The start and the end of a process, and calls that fail in between.
#include <optional>

#include "contract.hpp"
#include "kernels.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Lifetime);

/// Uses every part of the runtime, and returns whether the result is right.
bool use_everything(const std::string& kind, KernelCache& cache) {
  const Device device = device_of_kind(kind);
  const Stream upload(device), compute(device);
  const Pool pool(device);
  const Buffer<int> x(upload, 100, pool), y(compute, 100, pool), result = Buffer<int>::pinned(device, 100);
  Timer timer(compute);
  upload.fill(x, 1);
  if (!device.is_host() && compiler_available()) {
    compute.launch(Add(cache.get(device, add_source()), "add"), over(100), y, x, 0, 100);
  } else {
    compute.copy(y, x);
  }
  upload.copy(result, y).then([] {}).synchronize();
  return timer.seconds() >= 0 && download(result) == std::vector(100, 1);
}

const Role sweep("sweep", [](const Arguments& arguments) {
  const TemporaryFolder folder;
  KernelCache cache({folder.path()});
  sweep_failures([&] { EXPECT_TRUE(use_everything(arguments[0], cache)); }, [&] { cache.clear_memory(); });
  return 0;
});

TEST_P(Lifetime, EachCallThatFailsIsAnErrorThatLeaksNothing) { EXPECT_EQ(failures_of(sweep, {GetParam()}), 0); }

struct Statics {
  std::optional<Stream> stream;
  std::optional<Event> event;
  std::optional<Module> module;
  std::optional<Pool> pool;
  std::vector<Buffer<int>> buffers;

  void fill(Device device) {
    stream.emplace(device);
    event.emplace(device);
    pool.emplace(device);
    if (!device.is_host() && compiler_available()) module = KernelCache::instance().get(device, add_source());
    buffers = {Buffer<int>(*stream, 100), Buffer<int>(*stream, 100, *pool), Buffer<int>::pinned(device, 100)};
    stream->then([] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }).record(*event).scratchpad();
    for (const Buffer<int>& buffer : buffers) stream->fill(buffer, 1);
  }
};

Statics made_before_the_driver_starts;

const Role leave_statics("leave-statics", [](const Arguments& arguments) {
  const Device device = device_of_kind(arguments[0]);
  static Statics made_afterwards;
  made_before_the_driver_starts.fill(device);
  made_afterwards.fill(device);
  return 0;
});

TEST_P(Lifetime, StaticObjectsWithWorkInFlightOutliveMain) { EXPECT_EQ(failures_of(leave_statics, {GetParam()}), 0); }

}  // namespace
}  // namespace faltung::test
