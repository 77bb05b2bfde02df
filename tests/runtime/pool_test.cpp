#include "backends/devices/faults.hpp"

#include <algorithm>
#include <map>

#include "contract.hpp"
#include "tests/support/dice.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Pools);

constexpr std::size_t mib = std::size_t{1} << 20;

TEST_P(Pools, AStreamGetsItsOwnBlockBackAtOnce) {
  const Stream stream(device);
  const Pool pool(device);
  void* const first = pool.allocate(stream, 1000);
  const Gate gate(stream);
  pool.release(stream, first);
  EXPECT_EQ(Buffer<char>(stream, 1000, pool).data(), first);
  const PoolStatistics totals = pool.statistics();
  EXPECT_EQ(totals.requests, 2U);
  EXPECT_EQ(totals.device_allocations, 1U);
  EXPECT_EQ(totals.used_bytes, 0U);
  EXPECT_EQ(totals.peak_used_bytes, 1024U);
}

TEST_P(Pools, NeighboursMergeButNotAcrossAllocations) {
  const Stream stream(device);
  const Pool pool(device);
  void* blocks[4];
  for (void*& block : blocks) block = pool.allocate(stream, mib);
  for (const int i : {1, 2, 0, 3}) pool.release(stream, blocks[i]);
  const PoolStatistics totals = pool.statistics();
  EXPECT_EQ(totals.device_allocations, 2U);
  EXPECT_EQ(totals.free_blocks, 2U);
  EXPECT_EQ(totals.largest_free_bytes, 2 * mib);
  pool.trim(3 * mib);
  EXPECT_EQ(pool.statistics().reserved_bytes, 2 * mib);
  pool.trim();
  EXPECT_EQ(pool.statistics().reserved_bytes, 0U);
}

TEST_P(Pools, AMergedBlockWaitsForEveryStreamThatFreedAPart) {
  const Stream a(device), b(device), c(device);
  const Pool pool(device);
  pool.set_cap(2 * mib);
  Buffer<int> on_a(a, mib / 4, pool), on_b(b, mib / 4, pool);
  Gate gate(a);
  a.fill_bytes(on_a.data(), 0xff, mib);
  on_a = {};
  on_b = {};
  const Buffer<int> whole(c, mib / 2, pool);
  EXPECT_TRUE(is_held_back(c.fill_bytes(whole.data(), 0, 2 * mib)));
  gate.open();
  c.synchronize();
  EXPECT_EQ(download(whole.slice(0, 4)), std::vector(4, 0));
}

TEST_P(Pools, GrowRatherThanMakeOneStreamWaitForAnother) {
  const Stream a(device), b(device);
  const Pool pool(device);
  Buffer<int> on_a(a, 100, pool);
  const Gate gate(a);
  a.fill(on_a, 1);
  on_a = {};
  const Buffer<int> on_b(b, 100, pool);
  b.fill(on_b, 2).synchronize();
  EXPECT_FALSE(a.idle());
}

TEST_P(Pools, ABlockIsSafeAfterItsStreamDied) {
  const Pool pool(device);
  pool.set_cap(mib);
  for (const bool release_first : {true, false}) {
    Buffer<int> old;
    {
      const Stream dying(device);
      old = Buffer<int>(dying, mib / 4, pool);
      dying.then([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }).fill_bytes(old.data(), 0xff, mib);
      if (release_first) old = {};
    }
    old = {};
    const Stream heir(device);
    const Buffer<int> fresh(heir, mib / 4, pool);
    heir.fill(fresh, 5);
    device.synchronize();
    EXPECT_EQ(download(fresh.slice(0, 4)), std::vector(4, 5));
  }
}

TEST_P(Pools, ReclaimTheCacheBeforeTheyReportOutOfMemory) {
  const Stream stream(device);
  const Pool pool(device);
  pool.set_cap(8 * mib);
  EXPECT_EQ(pool.cap(), 8 * mib);
  { const Buffer<char> x(stream, 4 * mib, pool), y(stream, 4 * mib, pool); }
  const Buffer<char> large(stream, 7 * mib, pool);
  EXPECT_TRUE(fails(ErrorCode::out_of_memory, "the cap is 8388608", [&] { pool.allocate(stream, 2 * mib); }));
  EXPECT_EQ(pool.statistics().used_bytes, 7 * mib);
}

TEST_P(Pools, TryAgainWhenTheDeviceHasNoRoom) {
  const Stream stream(device);
  // The failure is moved along until it hits the device's allocation, which is the one that a retry can mend.
  for (int n = 1; n < 20; ++n) {
    const Pool pool(device);
    pool.release(stream, pool.allocate(stream, 2 * mib));
    detail::fail_vendor_call(n, ErrorCode::out_of_memory);
    try {
      const Buffer<char> x(stream, 4 * mib, pool);
      ASSERT_FALSE(detail::fault_armed());
      EXPECT_EQ(pool.statistics().reserved_bytes, 4 * mib);
      return;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
    }
  }
  FAIL() << "no allocation got over a failure";
}

/// The most that the pool held while each of the sizes, in MiB, was allocated and released in turn.
std::size_t most_reserved(StreamRef stream, const Pool& pool, const std::vector<std::size_t>& sizes) {
  std::size_t most = 0;
  for (const std::size_t size : sizes) {
    const Buffer<char> workspace(stream, size * mib, pool);
    stream.fill(workspace.slice(0, 4), 1);
    most = std::max(most, pool.statistics().reserved_bytes);
  }
  return most;
}

TEST_P(Pools, KeepAboutOneWorkspaceAsRequestsGrowShrinkAndJump) {
  const Stream stream(device);
  std::vector<std::size_t> sizes;
  for (std::size_t size = 4; size <= 160; size += 4) sizes.push_back(size);
  const Pool pool(device);
  EXPECT_LE(most_reserved(stream, pool, sizes), (160 + 32) * mib);
  std::reverse(sizes.begin(), sizes.end());
  EXPECT_LE(most_reserved(stream, pool, sizes), (160 + 64) * mib);
  std::shuffle(sizes.begin(), sizes.end(), Dice(1));
  EXPECT_LE(most_reserved(stream, Pool(device), sizes), (160 + 64) * mib);
}

TEST_P(Pools, DoNotLetASmallBufferPinAWorkspace) {
  const Stream stream(device);
  const Pool pool(device);
  std::vector<Buffer<char>> kept;
  for (std::size_t size = 64; size <= 160; size += 32) {
    most_reserved(stream, pool, {size});
    kept.emplace_back(stream, 100, pool);
    kept.emplace_back(stream, 4 * mib, pool);
  }
  EXPECT_EQ(pool.statistics().reserved_bytes, (160 + 2 + 4 * 4) * mib);
}

TEST_P(Pools, GiveBackWhatWasHeldAtOnce) {
  const Stream stream(device);
  const Pool pool(device);
  {
    std::vector<Buffer<char>> workspaces;
    for (int n = 0; n < 8; ++n) workspaces.emplace_back(stream, 64 * mib, pool);
  }
  if (!device.is_host()) most_reserved(stream, pool, {64});
  EXPECT_EQ(pool.statistics().reserved_bytes, 64 * mib);
}

TEST_P(Pools, LearnToCacheTheArraysOfALoop) {
  const Stream stream(device);
  const Pool pool(device);
  const auto step = [&] {
    std::vector<Buffer<char>> arrays;
    for (const std::size_t size : {64, 40, 64, 100, 3}) arrays.emplace_back(stream, size * mib, pool);
  };
  for (int n = 0; n < 3; ++n) step();
  const std::size_t allocations = pool.statistics().device_allocations;
  for (int n = 0; n < 3; ++n) step();
  EXPECT_EQ(pool.statistics().device_allocations, allocations);
}

TEST_P(Pools, LetManyBusyStreamsShareTwoWorkspaces) {
  const Pool pool(device);
  const Stream first(device);
  Event opened(device);
  std::vector<Stream> streams;
  for (int n = 0; n < 6; ++n) streams.emplace_back(device);
  first.then(dawdle).then(dawdle).record(opened);
  for (const Stream& stream : streams) EXPECT_LE(most_reserved(stream.wait(opened), pool, {64}), 2 * 64 * mib);
}

TEST(HostPools, OutgrowAWorkspaceWithoutWaitingForItsWork) {
  const Stream stream(Device::host());
  const Pool pool(Device::host());
  const std::int64_t handles = detail::live_handles();
  Gate gate(stream);
  EXPECT_EQ(most_reserved(stream, pool, {64, 96, 128}), 128 * mib);
  EXPECT_EQ(detail::live_handles(), handles + 3);
  gate.open();
  stream.synchronize();
  EXPECT_EQ(detail::live_handles(), handles + 1);
}

TEST_P(Pools, CatchADoubleReleaseAndAUseAfterRelease) {
  const Stream stream(device);
  const Pool pool(device);
  pool.set_checks(true);
  auto* const block = static_cast<char*>(pool.allocate(stream, 512));
  stream.fill_bytes(block, 0, 512);
  pool.release(stream, block);
  char byte = 0;
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(invalid, "released before", [&] { pool.release(stream, block); }));
  EXPECT_TRUE(fails(invalid, "use after release", [&] { stream.fill_bytes(block + 100, 0, 1); }));
  EXPECT_TRUE(fails(invalid, "use after release", [&] { stream.copy_bytes(&byte, block, 1); }));
}

TEST_P(Pools, WorkThatWasEnqueuedBeforeTheReleaseIsNoUseAfterIt) {
  const Stream stream(device), host(Device::host());
  const Pool pool(device);
  pool.set_checks(true);
  int value = 0;
  Gate gate(host);
  {
    const Buffer<int> x(stream, 1, pool);
    stream.fill(x, 4);
    const Use use(host, x, Access::read);
    host.then([&value, address = x.data()] { calling_thread().copy_bytes(&value, address, sizeof(value)); });
  }
  gate.open();
  host.synchronize();
  EXPECT_EQ(value, 4);
}

TEST_P(Pools, FollowAModel) {
  struct Live {
    std::size_t bytes;
    std::size_t stream;
    std::uint8_t stamp;
  };
  constexpr std::size_t cap = 16 * mib;
  const Stream streams[] = {Stream(device), Stream(device), Stream(device)};
  const Pool pool(device);
  pool.set_cap(cap);
  Dice random(2);
  std::map<char*, Live> live;
  std::size_t used = 0;

  const auto release = [&](auto entry, bool verify) {
    const auto& [address, block] = *entry;
    const Stream& stream = streams[block.stream];
    std::uint8_t last = block.stamp;
    if (verify) stream.copy_bytes(&last, address + block.bytes - 1, 1).synchronize();
    EXPECT_EQ(last, block.stamp);
    stream.fill_bytes(address, 0, block.bytes);  // would wipe the next owner's stamp if that did not wait
    pool.release(stream, address);
    used -= block.bytes;
    live.erase(entry);
  };
  const auto allocate = [&](std::size_t wanted, std::uint8_t stamp) {
    const Live block{(wanted + 255) / 256 * 256, random() % std::size(streams), stamp};
    auto* const address = static_cast<char*>(pool.allocate(streams[block.stream], wanted));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(address) % Pool::alignment, 0U);
    const auto next = live.lower_bound(address);
    EXPECT_TRUE(next == live.end() || address + block.bytes <= next->first);
    EXPECT_TRUE(next == live.begin() || std::prev(next)->first + std::prev(next)->second.bytes <= address);
    streams[block.stream].fill_bytes(address, stamp, block.bytes);
    live.emplace(address, block);
    used += block.bytes;
  };

  for (int step = 0; step < 1500 && !HasFailure(); ++step) {
    if (random() % 200 == 0) pool.trim(random() % cap);
    if (random() % 60 < live.size()) {
      release(std::next(live.begin(), static_cast<std::ptrdiff_t>(random() % live.size())), random() % 2 == 0);
    } else {
      const std::size_t wanted = 1 + random() % (std::size_t{1} << (4 + random() % 19));
      try {
        allocate(wanted, static_cast<std::uint8_t>(1 + step % 255));
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
        EXPECT_LT(pool.statistics().largest_free_bytes, wanted);
        EXPECT_GT(pool.statistics().reserved_bytes + wanted, cap);
      }
    }
    EXPECT_EQ(pool.statistics().used_bytes, used);
    EXPECT_LE(pool.statistics().reserved_bytes, cap);
  }
  while (!live.empty()) release(live.begin(), true);
  pool.trim();
  EXPECT_EQ(pool.statistics().reserved_bytes, 0U) << "some blocks did not merge again";
}

}  // namespace
}  // namespace faltung::test
