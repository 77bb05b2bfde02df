// A reset of the device, which no test may do to a real one. Each has a process of its own.
#include <map>
#include <optional>

#include "../application.hpp"
#include "../contract.hpp"
#include "../kernels.hpp"
#include "gpu.hpp"

namespace faltung::test {
namespace {

constexpr std::byte image[] = {std::byte{'a'}, std::byte{'d'}, std::byte{'d'}};

/// As the engines cache their kernels.
Module cached_module(Device device) {
  static std::map<const detail::DeviceState*, Module> modules;
  return modules.try_emplace(detail::state_of(device), device, image).first->second;
}

/// Leaves something in each of the runtime's caches.
void use_the_caches(Device device) {
  const Stream owned(device);
  for (const StreamRef& stream : {StreamRef(owned), StreamRef(device, nullptr)}) {
    const Buffer<int> x(stream, 100), y(stream, 100);
    EXPECT_EQ(pointer_info(x.data()).device, device);
    EXPECT_EQ(pointer_info(stream.scratchpad().data).device, device);
    stream.fill(x, 1)
        .launch(Add(KernelCache::instance().get(device, add_source()), "add"), over(100), y, x, 2, 100)
        .launch(Add(cached_module(device), "add"), over(100), x, y, 4, 100);
    EXPECT_EQ(download(x), std::vector(100, 7));
  }
}

const Role start_again("start-again", [](const Arguments&) {
  const TemporaryFolder folder;
  KernelCache::instance().set_options({folder.path()});
  for (const Device device : {Device::gpu(0), Device::adopt(application::create_context())}) {
    for (int life = 0; life < 3; ++life) {
      use_the_caches(device);
      simulated::reset();
      EXPECT_EQ(Pool::of(device).statistics().reserved_bytes, 0U);
    }
  }
  KernelCache::instance().clear_memory();
  return 0;
});

TEST(Resets, LeaveNoDeadHandleInTheCaches) { EXPECT_EQ(failures_of(start_again, {}), 0); }

struct Objects {
  explicit Objects(Device device)
      : stream(device),
        other(device),
        event(device),
        pool(device),
        add(Module(device, image), "add"),
        pooled(stream, 100, pool),
        pinned(Buffer<int>::pinned(device, 100)) {
    stream.fill(pooled, 1).record(event).scratchpad();
    other.copy(pinned, pooled);
  }

  Stream stream, other;
  Event event;
  Pool pool;
  Add add;
  Buffer<int> pooled, pinned;
};

const Role destroy_late("destroy-late", [](const Arguments&) {
  const Device device = Device::gpu(0);
  for (const bool before_the_next_call : {true, false}) {
    std::optional<Objects> old(std::in_place, device);
    simulated::reset();
    if (before_the_next_call) old.reset();
    const Objects fresh(device);  // whose streams have the handles of the old ones
    old.reset();
    fresh.stream.launch(fresh.add, over(100), fresh.pooled, fresh.pinned, 1, 100);
    EXPECT_EQ(download(fresh.pooled), std::vector(100, 2));
  }
  return 0;
});

TEST(Resets, LetOldObjectsBeDestroyed) { EXPECT_EQ(failures_of(destroy_late, {}), 0); }

const Role use_late("use-late", [](const Arguments&) {
  const Device device = Device::gpu(0);
  const Objects old(device);
  simulated::reset();
  const Stream stream(device);
  const Buffer<int> x(stream, 100);
  const auto refused = [](const std::function<void()>& use) {
    return fails(ErrorCode::invalid_argument, "reset", use);
  };
  EXPECT_TRUE(refused([&] { stream.launch(old.add, over(100), x, x, 1, 100); }));
  EXPECT_TRUE(refused([&] { stream.copy(x, old.pooled); }));
  EXPECT_TRUE(refused([&] { stream.copy(x, old.pinned); }));
  EXPECT_TRUE(refused([&] { Buffer<int>(stream, 100, old.pool); }));
  EXPECT_TRUE(refused([&] { old.stream.synchronize(); }));
  return 0;
});

TEST(Resets, MakeTheUseOfOldObjectsAnError) { EXPECT_EQ(failures_of(use_late, {}), 0); }

}  // namespace
}  // namespace faltung::test
