#include "contract.hpp"
#include "kernels.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_GPU(Modules);
FALTUNG_ON_GPU(Launches);

template <class... Given>
constexpr bool can_add = requires(StreamRef stream, Add add) {
  stream.launch(add, {}, std::declval<Given>()...);
};
static_assert(can_add<Buffer<int>, Buffer<int>, int, int> && can_add<int*, std::nullptr_t, short, int>);
static_assert(!can_add<Buffer<int>, Buffer<int>, int>, "too few");
static_assert(!can_add<Buffer<float>, Buffer<int>, int, int>, "another element type");
static_assert(!can_add<const int*, int*, int, int>, "const where the kernel writes");
static_assert(!can_add<int*, int*, int*, int>, "a pointer for a number");

constexpr ErrorCode invalid = ErrorCode::invalid_argument;

std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

Module test_module(Device device) {
  return {device, gpu_backend() == "simulated" ? bytes_of("add") : detail::runtime_test_kernels()};
}

TEST_P(Launches, TakeBuffersAndTrackTheirHazards) {
  const Add add(test_module(device), "add");
  const Stream upload(device), compute(device), other(device);
  const Buffer<int> x(upload, 1000), y(compute, 1000), z(other, 1000);
  Gate gate(upload);
  upload.fill(x, 40);
  EXPECT_TRUE(is_held_back(compute.launch(add, over(1000), y, x, 2, 1000)));
  other.launch(add, over(1000), z, y, 3, 1000);
  gate.open();
  EXPECT_EQ(download(z), std::vector(1000, 45));
}

TEST_P(Launches, BadOnesAreRefusedAndEmptyOnesDoNothing) {
  const Add add(test_module(device), "add");
  const Stream stream(device);
  const Buffer<int> x = Buffer<int>::zeroed(stream, 1);
  const auto launch = [&](LaunchConfig config) { return [&, config] { stream.launch(add, config, x, x, 1, 1); }; };
  EXPECT_TRUE(fails(invalid, "the block is 64 x 64 x 1", launch({.block = {64, 64}})));
  EXPECT_TRUE(fails(invalid, "the block is 0 x", launch({.block = 0})));
  EXPECT_TRUE(fails(invalid, "the grid is", launch({.grid = {1, 1, 0x80000000}})));
  EXPECT_TRUE(fails(invalid, "shared memory", launch({.shared_bytes = 1 << 30})));
  EXPECT_TRUE(fails(invalid, "the stream is of host", [&] { calling_thread().launch(add, {}, x, x, 1, 1); }));
  launch({.grid = 0})();
  EXPECT_EQ(download(x), std::vector{0});
}

TEST_P(Launches, AModuleMayGoWhileItsKernelsAreInFlight) {
  const Stream stream(device);
  const Buffer<int> x = Buffer<int>::zeroed(stream, 100);
  {
    const Add add(test_module(device), "add");
    stream.then([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
    stream.launch(add, over(100), x, x, 1, 100);
  }
  EXPECT_EQ(download(x), std::vector(100, 1));
}

TEST_P(Launches, AreThreeDimensionalWithAllOfTheSharedMemory) {
  if (simulated()) GTEST_SKIP() << "needs real device code";
  const Kernel<int*, int> count(test_module(device), "count_threads");
  const Stream stream(device);
  const Buffer<int> counts(stream, 24);
  for (const std::size_t bytes : {std::size_t{4}, device.properties().shared_bytes_per_block}) {
    stream.zero(counts).launch(count, {{2, 3, 4}, {5, 3, 2}, bytes}, counts, static_cast<int>(bytes / 4));
    std::vector<int> expected = counting(24);
    for (int& value : expected) value *= 30;
    EXPECT_EQ(download(counts), expected);
  }
}

TEST_P(Modules, CompileSource) {
  if (!compiler_available()) GTEST_SKIP() << "no run-time compiler";
  const Stream stream(device);
  const Buffer<int> x = Buffer<int>::zeroed(stream, 300);
  stream.launch(Add(Module(device, add_source()), "add"), over(300), x, x, 6, 300);
  EXPECT_EQ(download(x), std::vector(300, 6));
}

TEST_P(Modules, ComeFromTheCacheOnceForAllThreads) {
  if (!compiler_available()) GTEST_SKIP() << "no run-time compiler";
  const TemporaryFolder folder;
  KernelCache cache({folder.path()});
  void* handles[4] = {};
  in_threads(4, [&](int i) { handles[i] = cache.get(device, add_source()).native_handle(); });
  EXPECT_EQ(std::count(handles, handles + 4, handles[0]), 4);
  cache.clear_memory();
  EXPECT_EQ(Add(cache.get(device, add_source()), "add").device(), device);
  const KernelCacheStatistics totals = cache.statistics();
  EXPECT_EQ((std::vector{totals.compilations, totals.memory_hits, totals.disk_hits}),
            (std::vector<std::size_t>{1, 3, 1}));
}

TEST_P(Modules, LoadPtxAndReportItsErrors) {
  if (!device.properties().architecture.starts_with("sm_")) GTEST_SKIP() << "PTX is NVIDIA's";
  const std::string ptx = R"(.version 7.0
    .target sm_70
    .address_size 64
    .visible .entry answer(.param .u64 out) {
      .reg .u64 %address;
      ld.param.u64 %address, [out];
      st.u32 [%address], 42;
      ret;
    })";
  const Stream stream(device);
  const Buffer<int> x(stream, 1);
  stream.launch(Kernel<int*>(Module(device, bytes_of(ptx)), "answer"), {}, x);
  EXPECT_EQ(download(x), std::vector{42});
  const std::string broken = std::string(ptx).replace(ptx.find("ret;"), 3, "frobnicate");
  EXPECT_TRUE(fails(ErrorCode::compilation, "frobnicate", [&] { Module(device, bytes_of(broken)); }));
}

TEST_P(Modules, RefuseWhatTheyDoNotHave) {
  const Module module = test_module(device);
  EXPECT_TRUE(fails(invalid, "kernel subtract", [&] { Add(module, "subtract"); }));
  EXPECT_TRUE(fails(invalid, "no global variable chair", [&] { module.global<int>("chair"); }));
  EXPECT_TRUE(fails(invalid, "empty", [&] { Module(device, std::span<const std::byte>()); }));
  EXPECT_TRUE(fails(ErrorCode::compilation, "LoadData", [&] { Module(device, bytes_of("this is no image at all")); }));
  if (gpu_backend() == "CUDA" && device.properties().driver_version >= 12040) {
    EXPECT_TRUE(fails(invalid, "(8, 8, 4, 4) bytes", [&] { Kernel<int*, int*, double, int>(module, "add"); }));
  }
}

TEST_P(Modules, HaveGlobals) {
  if (simulated()) GTEST_SKIP() << "needs real device code";
  const Module module = test_module(device);
  const Stream stream(device);
  const Buffer<int> table = module.global<int>("table"), sum(stream, 1);
  EXPECT_EQ(download(table), (std::vector{2, 3, 5, 7}));
  stream.fill(table.slice(0, 2), 10).launch(Kernel<int*>(module, "sum_table"), {}, sum);
  EXPECT_EQ(download(sum), std::vector{32});
}

TEST_P(Modules, KernelsHaveAttributesPreferencesAndOccupancy) {
  if (simulated()) GTEST_SKIP() << "needs real device code";
  const DeviceProperties& limits = device.properties();
  const Kernel<int*, int> kernel(test_module(device), "count_threads");
  EXPECT_GT(kernel.attributes().registers, 0);
  EXPECT_EQ(kernel.attributes().local_bytes, 0U);
  EXPECT_GE(kernel.attributes().max_threads_per_block, kernel.best_block_size());
  EXPECT_EQ(kernel.best_block_size() % limits.warp_width, 0);
  kernel.set_cache_preference(CachePreference::shared);
  kernel.set_shared_carveout(100);
  EXPECT_GT(kernel.blocks_per_multiprocessor(256), 1);
  EXPECT_EQ(kernel.blocks_per_multiprocessor(256, limits.shared_bytes_per_block), 1);
  EXPECT_EQ(kernel.blocks_per_multiprocessor(256, limits.shared_bytes_per_block + 1), 0);
  EXPECT_TRUE(fails(invalid, "101%", [&] { kernel.set_shared_carveout(101); }));
}

}  // namespace
}  // namespace faltung::test
