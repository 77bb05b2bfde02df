// The runtime beside an application that uses the vendor's interface itself.
#include "application.hpp"
#include "contract.hpp"
#include "foreign_stream.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_GPU(Borrowed);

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

TEST_P(Borrowed, AMarkedReleaseServesAnotherStreamWithoutAWaitForTheDevice) {
  const ForeignStream a(device), b(device), busy(device);
  const Pool pool(device);
  pool.set_cap(1024);
  {
    const detail::MarkedReleases marked(a);
    a.fill(Buffer<int>(a, 256, pool), 1);
  }
  const Gate gate(busy);
  b.fill(Buffer<int>(b, 256, pool), 2).synchronize();
  EXPECT_FALSE(busy.idle());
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

}  // namespace
}  // namespace faltung::test
