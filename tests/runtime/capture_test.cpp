// Graphs that an application captures: what they record, what they keep, and what goes on beside them.
#include "backends/devices/foreign.hpp"

#include <atomic>
#include <optional>

#include "contract.hpp"
#include "foreign_stream.hpp"
#include "kernels.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_GPU(Captures);

TEST_P(Captures, ReplayWorkOnBuffersThatAnotherStreamWrote) {
  const Stream upload(device), owned(device);
  const ForeignStream foreign(device);
  for (const StreamRef& stream : {StreamRef(owned), StreamRef(foreign)}) {
    const Buffer<int> x(upload, 64), y = Buffer<int>::zeroed(upload, 64);
    upload.then(dawdle).fill(x, 5);
    const auto replay = application::capture(stream.native_handle(), [&] {
      EXPECT_TRUE(stream.capturing());
      EXPECT_NE(stream.scratchpad().data, nullptr);
      stream.copy(y, x);
      const Buffer<int> unrelated(upload, 3 << 20, Pool(device));
    });
    EXPECT_FALSE(stream.capturing());
    EXPECT_EQ(download(y), std::vector(64, 0));
    replay();
    stream.synchronize();
    EXPECT_EQ(download(y), std::vector(64, 5));
  }
}

TEST_P(Captures, HazardsBetweenTheirStreamsBecomeEdges) {
  if (simulated()) GTEST_SKIP() << "the simulated GPU captures one stream";
  const Stream trunk(device), branch(device);
  constexpr std::size_t n = 8 << 20;
  const Buffer<int> x = Buffer<int>::zeroed(trunk, n), y(trunk, 1);
  Event fork(device), join(device);
  const auto replay = application::capture(trunk.native_handle(), [&] {
    trunk.record(fork).fill(x, 1).fill(x, 2).fill(x, 3);
    branch.wait(fork).copy(y, x.slice(n - 1, 1)).record(join);
    trunk.wait(join);
  });
  replay();
  trunk.synchronize();
  EXPECT_EQ(download(y), std::vector{3});
}

TEST_P(Captures, RefuseWhatAGraphCannotHoldAndGoOn) {
  const Stream stream(device);
  const Buffer<int> x(stream, 4);
  const std::vector<int> pageable(4);
  const auto replay = application::capture(stream.native_handle(), [&] {
    EXPECT_TRUE(fails(ErrorCode::unsupported, "cannot allocate", [&] { Pool::of(device).allocate(stream, 4); }));
    EXPECT_TRUE(fails(ErrorCode::unsupported, "pageable", [&] { stream.copy(x, pageable); }));
    EXPECT_TRUE(fails(ErrorCode::unsupported, "callback", [&] { stream.then(dawdle); }));
    EXPECT_TRUE(fails(ErrorCode::unsupported, "capturing", [&] { stream.synchronize(); }));
    stream.fill(x, 8);
  });
  replay();
  stream.synchronize();
  EXPECT_EQ(download(x), std::vector(4, 8));
}

TEST_P(Captures, KeepTheirBuffersUntilTheLastLaunchIsOver) {
  const Stream stream(device);
  const Pool pool(device);
  const Buffer<int> result(stream, 64);
  std::function<void()> replay;
  {
    const Buffer<int> x(stream, 64, pool), staged = Buffer<int>::pinned(device, 64);
    stream.fill(x, 5);
    replay = application::capture(stream.native_handle(), [&] { stream.copy(staged, x).copy(result, staged); });
  }
  stream.fill(Buffer<int>(stream, 64, pool), 6);
  const auto used_bytes = [&] {
    pool.trim(pool.cap());
    return pool.statistics().used_bytes;
  };
  stream.then(dawdle);
  replay();
  EXPECT_EQ(used_bytes(), 256U);
  replay = nullptr;
  const Stream other(device);
  other.fill(Buffer<int>(other, 64, pool), 7);  // would get the block of x, if that were free already
  stream.synchronize();
  EXPECT_EQ(download(result), std::vector(64, 5));
  if (!application::reports_the_end_of_graphs()) GTEST_SKIP() << "this vendor does not tell when a graph has gone";
  EXPECT_TRUE(eventually([&] { return used_bytes() == 0; }));
}

TEST_P(Captures, KeepTheirKernelsLoaded) {
  if (!compiler_available()) GTEST_SKIP() << "needs the run-time compiler";
  const Stream stream(device);
  const Buffer<int> x = Buffer<int>::zeroed(stream, 64);
  std::optional<Add> add(std::in_place, Module(device, add_source()), "add");
  const std::weak_ptr<const void> module = detail::state_of(*add);
  auto replay =
      application::capture(stream.native_handle(), [&] { stream.launch(*add, over(64), x.data(), x.data(), 3, 64); });
  add.reset();
  ASSERT_FALSE(module.expired());
  replay();
  replay = nullptr;
  stream.synchronize();
  EXPECT_EQ(download(x), std::vector(64, 3));
  if (!application::reports_the_end_of_graphs()) GTEST_SKIP() << "this vendor does not tell when a graph has gone";
  EXPECT_TRUE(eventually([&] { return stream.synchronize(), module.expired(); }));
}

TEST_P(Captures, KeepTheObjectsOfAVendorsLibrary) {
  const Stream stream(device);
  const Buffer<int> x(stream, 4);
  const auto destroyed = std::make_shared<std::atomic<bool>>(false);
  auto object = detail::own_foreign(device, [destroyed] { *destroyed = true; });
  auto replay = application::capture(stream.native_handle(), [&] {
    const detail::StorageUse use(stream, object.get(), Access::read);
    stream.zero(x);
  });
  object = nullptr;
  stream.synchronize();
  EXPECT_FALSE(*destroyed);
  replay = nullptr;
  if (!application::reports_the_end_of_graphs()) GTEST_SKIP() << "this vendor does not tell when a graph has gone";
  EXPECT_TRUE(eventually([&] { return stream.synchronize(), destroyed->load(); }));
}

TEST_P(Captures, OwnTheBuffersThatAreMadeInThem) {
  const Stream stream(device), other(device);
  const Pool pool(device);
  pool.set_cap(256);
  const Buffer<int> result(other, 64);
  stream.then(dawdle).fill(Buffer<int>(stream, 64, pool), 1);
  const auto replay = application::capture(
      stream.native_handle(),
      [&] {
        const Buffer<int> x(stream, 64, pool);
        calling_thread().fill_bytes(x.data(), 2, x.size_bytes());  // which the earlier work must not overwrite
        stream.copy_bytes(result.data(), x.data(), x.size_bytes());
      },
      other.native_handle());
  stream.synchronize();
  EXPECT_EQ(pool.statistics().used_bytes, 256U);
  replay();
  other.synchronize();
  EXPECT_EQ(download(result), std::vector(64, 0x02020202));
}

TEST_P(Captures, HaveAScratchpadOfTheirOwn) {
  std::optional<Stream> stream(std::in_place, device);
  const Buffer<int> x(*stream, 4);
  const void* const outside = stream->scratchpad().data;
  const void* inside = nullptr;
  const auto replay = application::capture(stream->native_handle(), [&] {
    inside = stream->zero(x).scratchpad().data;
    EXPECT_EQ(stream->scratchpad().data, inside);
  });
  EXPECT_NE(inside, outside);
  EXPECT_EQ(stream->scratchpad().data, outside);
  stream.reset();
  device.synchronize();
  std::vector<Stream> heirs;
  for (int n = 0; n < 16; ++n) EXPECT_NE(heirs.emplace_back(device).scratchpad().data, inside);
}

TEST_P(Captures, LeaveRegisteredMemoryToItsOwner) {
  const Stream stream(device);
  const Buffer<int> x(stream, 64);
  std::vector<int> memory(64);
  std::function<void()> replay;
  {
    const auto registered = Buffer<int>::registered(device, memory);
    replay = application::capture(stream.native_handle(), [&] { stream.copy(x, registered); });
  }
  EXPECT_EQ(pointer_info(memory.data()).space, MemorySpace::host);
}

// The place of the release in a borrowed stream has no event, so only a wait for the whole device covers it.
TEST_P(Captures, SurviveAWaitForTheWholeDevice) {
  const Stream stream(device), heir(device);
  const Buffer<int> x(stream, 4);
  const Pool pool(device);
  pool.set_cap(1024);
  std::atomic<bool> finished = false;
  const ForeignStream foreign(device);
  {
    const Buffer<int> old(foreign, 256, pool);
    foreign.then([&] { dawdle(), dawdle(), finished = true; });
    application::set_bytes(foreign.native_handle(), old.data(), 0xff, 1024);
  }
  const auto replay = application::capture(stream.native_handle(), [&] {
    const Buffer<int> fresh(heir, 256, pool);
    EXPECT_TRUE(finished);
    stream.fill(x, 8);
  });
  replay();
  stream.synchronize();
  EXPECT_EQ(download(x), std::vector(4, 8));
}

TEST_P(Captures, LetOthersWaitForTheEarlierWorkOfTheirStream) {
  const Stream stream(device);  // alone, so that its work has no events
  const Buffer<int> x(stream, 4), y(stream, 4);
  stream.then(dawdle).fill(x, 3);
  const auto replay = application::capture(stream.native_handle(), [&] {
    EXPECT_EQ(download(x), std::vector(4, 3));
    stream.copy(y, x);
  });
  replay();
  stream.synchronize();
  EXPECT_EQ(download(y), std::vector(4, 3));
}

}  // namespace
}  // namespace faltung::test
