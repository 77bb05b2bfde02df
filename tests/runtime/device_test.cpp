#include <atomic>

#include "application.hpp"
#include "contract.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Devices);
FALTUNG_ON_GPU(Gpus);

TEST_P(Devices, DescribeThemselves) {
  const DeviceProperties& p = device.properties();
  EXPECT_EQ(&p, &device.properties());
  EXPECT_FALSE(p.name.empty());
  EXPECT_FALSE(p.architecture.empty());
  EXPECT_GE(p.multiprocessors, 1);
  const MemoryInfo memory = device.memory();
  EXPECT_GT(memory.free_bytes, 0U);
  EXPECT_LE(memory.free_bytes, memory.total_bytes);
  EXPECT_LE(device.priorities().most_urgent, device.priorities().least_urgent);
  EXPECT_EQ(device.index(), device.is_host() ? -1 : 0);
  EXPECT_EQ(to_string(device), device.is_host() ? "host" : "GPU 0");
  EXPECT_TRUE(device.can_access(device));
}

TEST_P(Devices, AGpuThatIsNotThereIsAnErrorWithAReason) {
  const int count = Device::gpu_count();
  EXPECT_EQ(Device::no_gpu_reason().empty(), count > 0);
  EXPECT_TRUE(fails(ErrorCode::no_device, Device::no_gpu_reason(), [&] { Device::gpu(count); }));
  EXPECT_TRUE(fails(ErrorCode::no_device, "no GPU -1", [] { Device::gpu(-1); }));
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "null", [] { Device::adopt(nullptr); }));
  EXPECT_TRUE(fails(ErrorCode::unsupported, "host", [] { Device::host().attribute(1); }));
}

TEST_P(Devices, SynchronizeWaitsForAllStreams) {
  const Stream a(device), b(device);
  std::atomic<int> done = 0;
  const auto slow = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    ++done;
  };
  a.then(slow);
  b.then(slow);
  device.synchronize();
  EXPECT_EQ(done, 2);
}

TEST_P(Gpus, HaveLimitsAndVendorAttributes) {
  const DeviceProperties& p = device.properties();
  EXPECT_TRUE(p.warp_width == 32 || p.warp_width == 64);
  EXPECT_EQ(device.attribute(application::warp_width_attribute()), p.warp_width);
  EXPECT_NE(p.pci_id.find(':'), std::string::npos);
  EXPECT_GT(p.driver_version, 0);
  EXPECT_GE(p.max_threads_per_multiprocessor, p.max_threads_per_block);
  EXPECT_GE(p.max_threads_per_block, 256);
  EXPECT_GE(p.registers_per_multiprocessor, p.registers_per_block);
  EXPECT_GE(p.shared_bytes_per_multiprocessor, p.shared_bytes_per_block);
  EXPECT_GE(p.shared_bytes_per_block, p.default_shared_bytes_per_block);
  EXPECT_GE(p.default_shared_bytes_per_block, 32768U);
  EXPECT_GE(p.max_grid[2], 65535);
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "GetAttribute failed: ", [&] { device.attribute(-5); }));
  EXPECT_TRUE(fails(ErrorCode::unsupported, "cannot reach", [&] { Device::host().enable_access(device); }));
}

TEST_P(Gpus, ScopesNestAndCallsLeaveAThreadAsTheyFoundIt) {
  in_threads(1, [&](int) {
    const std::intptr_t before = application::current();
    {
      const DeviceScope outer(device);
      const std::intptr_t inside = application::current();
      { const DeviceScope inner(Device::gpu(Device::gpu_count() - 1)); }
      EXPECT_EQ(application::current(), inside);
    }
    EXPECT_EQ(application::current(), before);
    const Stream stream(device);
    EXPECT_EQ(download(Buffer<int>::zeroed(stream, 3)), std::vector(3, 0));
    EXPECT_EQ(application::current(), before);
  });
}

TEST_P(Gpus, AdoptAnApplicationsContext) {
  void* const context = application::create_context();
  if (!context) {
    EXPECT_TRUE(fails(ErrorCode::unsupported, "context", [&] { Device::adopt(&device); }));
    return;
  }
  const Device own = Device::adopt(context);
  EXPECT_EQ(own, Device::adopt(context));
  EXPECT_NE(own, device);
  EXPECT_EQ(own.index(), device.index());

  const DeviceScope primary(device);
  const std::intptr_t primary_context = application::current();
  EXPECT_EQ(Device::adopt(reinterpret_cast<void*>(primary_context)), device);
  const Stream stream(own);
  const Buffer<int> x(stream, 5);
  stream.fill(x, 4);
  EXPECT_EQ(download(x), std::vector(5, 4));
  EXPECT_EQ(pointer_info(x.data()).device, own);
  EXPECT_EQ(application::current(), primary_context);
}

const Role meet_context("meet-context", [](const Arguments&) {
  const Device primary = Device::gpu(0);
  void* const primary_stream = application::create_stream();
  void* const context = application::create_context();
  void *memory = nullptr, *stream = nullptr;
  application::in_context(context, [&] {
    memory = application::allocate(64);
    stream = application::create_stream();
  });

  const Device own = pointer_info(memory).device;
  EXPECT_NE(own, primary);
  EXPECT_EQ(own, Device::adopt(context));
  EXPECT_EQ(detail::device_of_stream(stream, primary), own);
  EXPECT_EQ(detail::device_of_stream(primary_stream, own), primary);
  application::in_context(context, [&] { EXPECT_EQ(detail::device_of_stream(nullptr, primary), own); });
  in_threads(1, [&](int) {
    EXPECT_EQ(detail::device_of_stream(nullptr, own), own);
    EXPECT_EQ(detail::device_of_stream(stream, own), own);
  });
  return 0;
});

TEST_P(Gpus, TellAContextThatWasNeverAdoptedFromThePrimaryOne) {
  if (gpu_backend().starts_with("HIP")) GTEST_SKIP() << "HIP has one context for each GPU";
  EXPECT_EQ(failures_of(meet_context, {}), 0);
}

TEST_P(Gpus, TakePageableMemoryIfTheyCanReadIt) {
  for (int index = 0; index < Device::gpu_count(); ++index) {
    const Device gpu = Device::gpu(index);
    const bool reads = gpu.properties().reads_pageable_memory;
    EXPECT_EQ(detail::gain_access(gpu, MemorySpace::host, Device::host()), reads);
    EXPECT_TRUE(detail::gain_access(gpu, MemorySpace::pinned, Device::host()));
    EXPECT_FALSE(detail::gain_access(Device::host(), MemorySpace::device, gpu));
    EXPECT_EQ(detail::device_of_stream(nullptr, Device::host()), Device::host());
    if (reads) {
      const Stream stream(gpu);
      const DeviceScope scope(gpu);
      EXPECT_EQ(detail::device_of_stream(stream.native_handle(), Device::host()), gpu);
    }
  }
}

TEST_P(Gpus, LeaveTheApplicationItsPendingErrorAndAddNone) {
  application::deallocate(application::allocate(1));  // starts the vendor's runtime, which may wait for the device
  application::take_error();
  const Stream stream(device);
  Event event(device);
  const Gate gate(stream);
  stream.record(event);
  const auto poll = [&] { return stream.idle() || event.ready(); };
  EXPECT_FALSE(poll());
  EXPECT_FALSE(application::take_error());
  if (!application::leave_an_error()) GTEST_SKIP() << "this vendor keeps no error across calls";
  EXPECT_FALSE(poll());
  EXPECT_TRUE(application::take_error());
}

TEST_P(Gpus, ReachTheirPeers) {
  if (Device::gpu_count() < 2) GTEST_SKIP() << "needs two GPUs";
  const Device peer = Device::gpu(1);
  if (!device.can_access(peer)) GTEST_SKIP() << "GPU 0 cannot reach GPU 1";
  device.enable_access(peer);
  device.enable_access(peer);
  const Stream here(device), there(peer);
  const Buffer<int> x(here, 100), y(there, 100);
  there.fill(y, 6);
  here.copy(x, y);
  EXPECT_EQ(download(x), std::vector(100, 6));
  EXPECT_EQ(pointer_info(y.data()).device, peer);
}

}  // namespace
}  // namespace faltung::test
