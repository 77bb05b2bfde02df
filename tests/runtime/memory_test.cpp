#include <algorithm>
#include <fstream>
#include <limits>

#include "contract.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Memory);

template <class To, class From>
constexpr bool can_copy = requires(StreamRef stream) {
  stream.copy(std::declval<To>(), std::declval<From>());
};
static_assert(can_copy<Buffer<int>, const std::vector<int>&> && can_copy<std::span<int>, Buffer<int>>);
static_assert(!can_copy<Buffer<int>, std::vector<float>&>, "another element type");
static_assert(!can_copy<Buffer<int>, std::vector<int>>, "a temporary would be gone too soon");
static_assert(!can_copy<const std::vector<int>&, Buffer<int>>, "a destination that cannot be written");

TEST_P(Memory, CopiesGoBetweenAllKindsBlockingOrNot) {
  constexpr std::size_t n = 1001;
  const Stream stream(device);
  std::vector<int> own(n), pageable(n);
  std::vector kinds = {Buffer<int>(stream, n), Buffer<int>::shareable(device, n), Buffer<int>::pinned(device, n),
                       Buffer<int>::registered(device, own), Buffer<int>::borrowed(pageable.data(), n)};
  if (device.properties().managed_memory) kinds.push_back(Buffer<int>::managed(device, n));
  int first = 0;
  for (const Buffer<int>& from : kinds) {
    for (const Buffer<int>& to : kinds) {
      if (&to == &from) continue;
      const std::vector<int> values = counting(n, ++first), others = counting(n, -first);
      std::vector<int> result(n);
      stream.copy(from, values).copy(to, from).copy(result, to).synchronize();
      EXPECT_EQ(result, values);
      copy(from, others);
      copy(to, from);
      EXPECT_EQ(download(to), others);
    }
    stream.fill(from, 0x01020304);
    fill(from.slice(1, n - 2), -7);
    const std::vector<int> filled = download(from);
    EXPECT_EQ(std::count(filled.begin(), filled.end(), -7), n - 2);
    EXPECT_EQ(std::pair(filled.front(), filled.back()), std::pair(0x01020304, 0x01020304));
  }
}

TEST_P(Memory, FillsTakeBytesAndFloats) {
  const Stream stream(device);
  const Buffer<std::uint8_t> bytes = Buffer<std::uint8_t>::zeroed(stream, 5);
  const Buffer<float> floats(stream, 2);
  std::vector<std::uint8_t> byte_values(5);
  std::vector<float> float_values(2);
  stream.fill(bytes.slice(1, 3), 200).fill(floats, 1.5F);
  stream.copy(byte_values, bytes).copy(float_values, floats).synchronize();
  EXPECT_EQ(byte_values, (std::vector<std::uint8_t>{0, 200, 200, 200, 0}));
  EXPECT_EQ(float_values, std::vector(2, 1.5F));
}

TEST_P(Memory, ZeroedIsZeroInRecycledMemory) {
  const Stream stream(device);
  stream.fill(Buffer<int>(stream, 300), -1);
  EXPECT_EQ(download(Buffer<int>::zeroed(stream, 300)), std::vector(300, 0));
}

TEST_P(Memory, PointersKnowTheirSpaceDeviceAndRange) {
  const Stream stream(device);
  const auto expect = [&](const Buffer<int>& buffer, MemorySpace space, Device owner) {
    if (device.is_host()) space = MemorySpace::host;
    const PointerInfo info = pointer_info(buffer.data() + 10);
    EXPECT_TRUE(info.space == space && buffer.space() == space);
    EXPECT_TRUE(info.device == owner && buffer.device() == owner);
    EXPECT_EQ(Buffer<int>::borrowed(buffer.data(), 1).space(), space);
    if (space != MemorySpace::device) return;
    EXPECT_LE(info.base, buffer.data());
    EXPECT_GE(static_cast<void*>(static_cast<char*>(info.base) + info.bytes), buffer.data() + buffer.size());
  };
  std::vector<int> own(5000);
  expect(Buffer<int>(stream, 100), MemorySpace::device, device);
  expect(Buffer<int>::pinned(device, 100), MemorySpace::pinned, Device::host());
  expect(Buffer<int>::registered(device, own), MemorySpace::pinned, Device::host());
  expect(Buffer<int>::borrowed(own.data(), 100), MemorySpace::host, Device::host());
  if (device.properties().managed_memory) expect(Buffer<int>::managed(device, 100), MemorySpace::managed, device);
  EXPECT_EQ(pointer_info(nullptr).space, MemorySpace::host);
}

TEST_P(Memory, OwnershipIsShared) {
  const Stream stream(device);
  const Pool pool(device);
  Buffer<int> whole(stream, 64, pool);
  stream.fill(whole, 3);
  Buffer<int> part = whole.slice(60, 4), moved = std::move(whole);
  EXPECT_TRUE(whole.empty() && !whole.data());  // NOLINT(bugprone-use-after-move)
  moved = {};
  EXPECT_EQ(download(part), std::vector(4, 3));
  EXPECT_EQ(pool.statistics().used_bytes, 256U);
  part = {};
  EXPECT_EQ(pool.statistics().used_bytes, 0U);
}

TEST_P(Memory, EmptyBuffersWork) {
  const Stream stream(device);
  for (const auto& x : {Buffer<int>(), Buffer<int>::zeroed(stream, 0), Buffer<int>::pinned(device, 0)}) {
    stream.fill(x, 1).copy(x, x).synchronize();
    EXPECT_TRUE(download(x.slice(0, 0)).empty());
  }
}

TEST_P(Memory, BadRequestsAreRefusedAndWriteNothing) {
  const Stream stream(device);
  const Buffer<int> x = Buffer<int>::zeroed(stream, 8);
  const std::vector<int> seven = counting(7, 1);
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(invalid, "32 bytes and the source 28", [&] { stream.copy(x, seven); }));
  EXPECT_TRUE(fails(invalid, "overlap", [&] { stream.copy(x.slice(0, 4), x.slice(3, 4)); }));
  EXPECT_TRUE(fails(invalid, "source is null", [&] { stream.copy_bytes(x.data(), nullptr, 4); }));
  EXPECT_TRUE(fails(invalid, "null", [&] { stream.fill_bytes(nullptr, 0, 4); }));
  EXPECT_TRUE(fails(invalid, "null", [&] { Buffer<int>::borrowed(nullptr, 1); }));
  EXPECT_TRUE(fails(invalid, "not within 8", [&] { x.slice(2, most); }));
  EXPECT_TRUE(fails(invalid, "not a handle", [&] { Buffer<int>::open_ipc(device, {}); }));
  EXPECT_TRUE(fails(ErrorCode::unsupported, "shareable", [&] { Buffer<int>::pinned(device, 1).export_ipc(); }));
  EXPECT_TRUE(fails(ErrorCode::out_of_memory, "address space", [&] { Buffer<int>(stream, most / 2); }));
  EXPECT_TRUE(fails(ErrorCode::out_of_memory, "cannot allocate", [&] { Buffer<char>(stream, std::size_t{1} << 50); }));
  EXPECT_EQ(download(x), std::vector(8, 0));
}

TEST_P(Memory, AGrowingBufferKeepsItsAddressAndContents) {
  constexpr std::size_t small = 1000, large = 3 << 20, capacity = std::size_t{1} << 28;
  if (!device.properties().virtual_memory) {
    EXPECT_TRUE(fails(ErrorCode::unsupported, "virtual memory", [&] { GrowingBuffer<int>(device, capacity); }));
    return;
  }
  const Stream stream(device);
  GrowingBuffer<int> array(device, capacity);
  const int* const address = array.data();
  EXPECT_EQ(std::pair(array.size(), array.capacity()), std::pair(std::size_t{0}, capacity));
  array.resize(small);
  stream.fill(array.buffer(), 1);
  for (int round = 2; round < 4; ++round) {
    array.resize(large);
    stream.fill(array.buffer().slice(small, large - small), round);
    EXPECT_EQ(download(array.buffer().slice(small - 1, 2)), (std::vector{1, round}));
    EXPECT_EQ(download(array.buffer().slice(large - 1, 1)), std::vector{round});
    stream.fill(array.buffer().slice(small, large - small), 0);
    array.resize(small);
  }
  EXPECT_EQ(array.buffer().data(), address);
  EXPECT_EQ(pointer_info(address).device, device);
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "reserved", [&] { array.resize(capacity + 1); }));
  EXPECT_EQ(download(array.buffer()), std::vector(small, 1));
}

const Role ipc_peer("ipc-peer", [](const Arguments& arguments) {
  IpcHandle handle;
  std::ifstream(arguments[1]).read(reinterpret_cast<char*>(&handle), sizeof(handle));
  const Device device = device_of_kind(arguments[0]);
  const Buffer<int> theirs = Buffer<int>::open_ipc(device, handle);
  if (download(theirs) != counting(50, 25)) return 1;
  Stream(device).fill(theirs, -1).synchronize();
  return 0;
});

TEST_P(Memory, AnotherProcessReadsAndWritesAnExportedSlice) {
  if (simulated()) GTEST_SKIP() << "the simulated GPU lives in one process";
  const Stream stream(device);
  const Buffer<int> neighbour(stream, 1);
  // That a pool's block can be exported shows that it is a plain allocation, as GPU-aware MPI needs.
  const Buffer<int> x = device.is_host() ? Buffer<int>::shareable(device, 100) : Buffer<int>(stream, 100);
  std::vector<int> values = counting(100);
  copy(x, values);
  const TemporaryFolder folder;
  const IpcHandle handle = x.slice(25, 50).export_ipc();
  std::ofstream(folder.path() + "/handle").write(reinterpret_cast<const char*>(&handle), sizeof(handle));
  EXPECT_EQ(failures_of(ipc_peer, {GetParam(), folder.path() + "/handle"}), 0);
  std::fill_n(values.begin() + 25, 50, -1);
  EXPECT_EQ(download(x), values);
}

}  // namespace
}  // namespace faltung::test
