// The runtime beside an application that uses the vendor's interface itself.
#include "application.h"
#include "contract.h"

namespace faltung::test {
namespace {

FALTUNG_ON_GPU(Borrowed);
FALTUNG_ON_GPU(Captures);

struct ForeignStream : StreamRef {
  explicit ForeignStream(Device gpu) : StreamRef(gpu, application::create_stream()) {}
  ~ForeignStream() { application::destroy_stream(native_handle()); }
  ForeignStream(const ForeignStream&) = delete;
  ForeignStream& operator=(const ForeignStream&) = delete;
};

void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

TEST_P(Borrowed, StreamsAndMemoryOfTheApplicationWork) {
  void* const memory = application::allocate(64);
  const Buffer<int> foreign = Buffer<int>::borrowed(static_cast<int*>(memory), 16);
  EXPECT_EQ(foreign.device(), device);
  EXPECT_EQ(pointer_info(foreign.data() + 3).base, memory);

  const ForeignStream own(device);
  std::vector<void*> handles = application::default_streams();
  handles.push_back(own.native_handle());
  int byte = 0;
  for (void* const handle : handles) {
    const StreamRef stream(device, handle);
    const Buffer<int> x(stream, 16);
    {
      const Use use(stream, foreign, Access::write);
      application::set_bytes(handle, memory, ++byte, 64);
    }
    stream.copy(x, foreign);
    in_threads(1, [&](int) { EXPECT_EQ(download(x), std::vector(16, byte * 0x01010101)); });
  }
  application::deallocate(memory);
}

TEST_P(Borrowed, HazardsAreExact) {
  const ForeignStream a(device), b(device);
  const Buffer<int> x(a, 64), y(a, 64);
  a.fill(x, 1);
  Gate gate(a);
  b.copy(y, x).synchronize();
  a.fill(x, 2);
  EXPECT_TRUE(is_held_back(b.copy(y, x)));
  gate.open();
  EXPECT_EQ(download(y), std::vector(64, 2));
}

TEST_P(Borrowed, AReusedHandleIsANewStream) {
  const Pool pool(device);
  pool.set_cap(1024);
  for (int round = 0; round < 3; ++round) {
    {
      const ForeignStream dying(device);
      const Buffer<int> old(dying, 256, pool);
      application::set_bytes(dying.then(dawdle).native_handle(), old.data(), 0xff, 1024);
    }
    const ForeignStream heir(device);
    const Buffer<int> fresh(heir, 256, pool);
    heir.fill(fresh, round);
    device.synchronize();
    EXPECT_EQ(download(fresh), std::vector(256, round));
  }
}

TEST_P(Borrowed, ABufferOutlivesTheStream) {
  Buffer<int> x, y;
  {
    const ForeignStream stream(device);
    x = Buffer<int>(stream, 64);
    y = Buffer<int>::pinned(device, 64);
    stream.then(dawdle).fill(x, 3).copy(y, x);
  }
  x = {};
  EXPECT_EQ(download(y), std::vector(64, 3));
}

TEST_P(Borrowed, APageableSourceHasBeenReadOnReturn) {
  const Stream stream(device);
  for (const std::size_t n : {std::size_t{10}, std::size_t{1} << 20}) {
    const Buffer<int> x(stream, n);
    std::vector<int> values(n, 1);
    stream.then(dawdle).copy(x, values);
    values.assign(n, 2);
    EXPECT_EQ(download(x), std::vector(n, 1));
  }
}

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
    EXPECT_TRUE(fails(ErrorCode::unsupported, "cannot allocate", [&] { Buffer<int>(stream, 4); }));
    EXPECT_TRUE(fails(ErrorCode::unsupported, "pageable", [&] { stream.copy(x, pageable); }));
    EXPECT_TRUE(fails(ErrorCode::unsupported, "callback", [&] { stream.then(dawdle); }));
    EXPECT_TRUE(fails(ErrorCode::unsupported, "capturing", [&] { stream.synchronize(); }));
    stream.fill(x, 8);
  });
  replay();
  stream.synchronize();
  EXPECT_EQ(download(x), std::vector(4, 8));
}

}  // namespace
}  // namespace faltung::test
