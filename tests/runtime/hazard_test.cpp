#include "backends/devices/faults.hpp"

#include "contract.hpp"
#include "tests/support/dice.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Hazards);

/// Two streams, and Buffers that hold 1, 2 and 3 and have no work pending.
struct Scene {
  explicit Scene(Device device) : a(device), b(device), x(a, 64), y(a, 64), z(a, 64) {
    a.fill(x, 1).fill(y, 2).fill(z, 3).synchronize();
  }
  Stream a, b;
  Buffer<int> x, y, z;
};

TEST_P(Hazards, AReadWaitsForAWrite) {
  const auto& [a, b, x, y, z] = Scene(device);
  Gate gate(a);
  a.fill(x, 7);
  EXPECT_TRUE(is_held_back(b.copy(y, x)));
  gate.open();
  EXPECT_EQ(download(y), std::vector(64, 7));
}

TEST_P(Hazards, AWriteWaitsForReadsAndWrites) {
  const auto& [a, b, x, y, z] = Scene(device);
  const Stream c(device);
  Gate gate(a);
  a.copy(y, x).fill(z, 5);
  EXPECT_TRUE(is_held_back(b.fill(x, 7)));
  EXPECT_TRUE(is_held_back(c.fill(z, 6)));
  gate.open();
  EXPECT_EQ(download(y), std::vector(64, 1));
  EXPECT_EQ(download(z), std::vector(64, 6));
}

TEST_P(Hazards, ReadsDoNotWaitForEachOther) {
  const auto& [a, b, x, y, z] = Scene(device);
  const Gate gate(a);
  a.copy(y, x);
  b.copy(z, x).synchronize();
  EXPECT_FALSE(a.idle());
}

TEST_P(Hazards, AWaitEndsWithTheUseAndNotWithItsStream) {
  const auto& [a, b, x, y, z] = Scene(device);
  a.fill(x, 7).copy(z, y);
  const Gate gate(a);
  b.copy(y, x).synchronize();
  EXPECT_FALSE(a.idle());
}

TEST_P(Hazards, OutliveTheStreamThatMadeThem) {
  const auto& [a, b, x, y, z] = Scene(device);
  Stream(device).then([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }).fill(x, 7);
  b.copy(y, x);
  EXPECT_EQ(download(y), std::vector(64, 7));
}

TEST_P(Hazards, CoverWorkThatAUseDeclares) {
  const auto& [a, b, x, y, z] = Scene(device);
  Gate gate(a);
  {
    const Use use(a, x, Access::write);
    a.fill_bytes(x.data(), 0, x.size_bytes());
  }
  EXPECT_TRUE(is_held_back(b.copy(y, x)));
  gate.open();
  EXPECT_EQ(download(y), std::vector(64, 0));
}

TEST_P(Hazards, CrossBetweenTheHostAndTheDevice) {
  const Stream host(Device::host()), stream(device);
  const Buffer<int> in = Buffer<int>::pinned(device, 64), out = Buffer<int>::pinned(device, 64), x(stream, 64);
  const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); };
  std::vector<int> result(64);
  host.then(pause).fill(in, 4);
  stream.copy(x, in).then(pause).copy(out, x);
  host.copy(result, out).synchronize();
  EXPECT_EQ(result, std::vector(64, 4));
}

TEST_P(Hazards, OneStreamAloneMakesNoEvents) {
  const Stream stream(device);
  const Buffer<int> x = Buffer<int>::zeroed(stream, 64), y(stream, 64);
  const std::int64_t handles = detail::live_handles();
  for (int i = 0; i < 10; ++i) stream.fill(x, i).copy(y, x).fill(Buffer<int>(stream, 64), i);
  EXPECT_EQ(detail::live_handles(), handles);
  EXPECT_EQ(download(y), std::vector(64, 9));
}

TEST_P(Hazards, RandomWorkOnManyStreamsActsAsIfOnOne) {
  constexpr std::size_t n = 4096, count = 5;
  Dice random(1);
  std::vector<Stream> streams;
  std::vector<Buffer<int>> buffers;
  std::vector<int> model(count, 0);
  for (std::size_t i = 0; i < count; ++i) buffers.push_back(Buffer<int>::zeroed(streams.emplace_back(device), n));

  for (int step = 1; step <= 1500; ++step) {
    Stream& stream = streams[random() % count];
    const std::size_t to = random() % count, from = (to + 1 + random() % (count - 1)) % count;
    const auto action = random() % 20;
    if (action == 0) {
      ASSERT_EQ(download(buffers[to]), std::vector(n, model[to])) << "step " << step;
    } else if (action == 1) {
      stream = Stream(device);
    } else if (action == 2) {
      stream.then([] { std::this_thread::sleep_for(std::chrono::microseconds(500)); });
    } else if (action < 8) {
      if (action < 6) buffers[to] = Buffer<int>(streams[from], n);
      stream.fill(buffers[to], model[to] = step);
    } else {
      stream.copy(buffers[to], buffers[from]);
      model[to] = model[from];
    }
  }
}

}  // namespace
}  // namespace faltung::test
