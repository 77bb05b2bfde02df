#include <atomic>
#include <stdexcept>

#include "contract.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Streams);
FALTUNG_ON_EACH_DEVICE(Events);

TEST_P(Streams, RunInOrderOnAnotherThreadAfterTheCallReturns) {
  const Stream stream(device);
  std::vector<int> order;
  std::thread::id thread;
  Gate gate(stream);
  for (int i = 0; i < 20; ++i) stream.then([&order, i] { order.push_back(i); });
  stream.then([&] { thread = std::this_thread::get_id(); });
  EXPECT_TRUE(is_held_back(stream));
  EXPECT_TRUE(order.empty());
  gate.open();
  EXPECT_TRUE(stream.synchronize().idle());
  EXPECT_EQ(order, counting(20));
  EXPECT_NE(thread, std::this_thread::get_id());
}

TEST_P(Streams, CallsChain) {
  const Stream stream(device);
  const Buffer<int> x(stream, 8), y = Buffer<int>::pinned(device, 8);
  const std::vector<int> values = counting(8, 1);
  Event event(device);
  int seen = 0;
  stream.copy(x, values).record(event).wait(event).copy(y, x).then([&] { seen = y.data()[7]; }).synchronize();
  EXPECT_EQ(seen, 8);
}

TEST_P(Streams, TheFirstErrorSticksUntilItIsRead) {
  const Stream stream(device), other(device);
  bool went_on = false;
  stream.then([] { throw Error(ErrorCode::device, "first"); }).then([] { throw std::logic_error("second"); });
  stream.then([&] { went_on = true; });
  device.synchronize();
  other.synchronize();
  EXPECT_TRUE(fails(ErrorCode::device, "first", [&] { StreamRef(device, stream.native_handle()).check(); }));
  EXPECT_TRUE(stream.synchronize().idle());
  EXPECT_TRUE(went_on);
  stream.then([] { throw std::logic_error("third"); });
  EXPECT_THROW(stream.synchronize(), std::logic_error);
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "empty", [&] { stream.then(nullptr); }));
}

TEST_P(Streams, PrioritiesAreClampedToTheDevicesRange) {
  EXPECT_EQ(Stream(device).priority(), 0);
  EXPECT_EQ(Stream(device, -1000).priority(), device.priorities().most_urgent);
  EXPECT_EQ(Stream(device, 1000).priority(), device.priorities().least_urgent);
}

TEST_P(Streams, MoveAndFinishTheirWorkWhenDestroyed) {
  std::atomic<int> runs = 0;
  {
    Stream first(device);
    void* const handle = first.native_handle();
    first.then([&] { ++runs; });
    Stream second = std::move(first);
    EXPECT_EQ(second.native_handle(), handle);
    first = Stream(device);
    first.then([&] { ++runs; });
    first = std::move(second);
    EXPECT_EQ(first.native_handle(), handle);
    first.then([&] { ++runs; });
  }
  device.synchronize();
  EXPECT_EQ(runs, 3);
}

TEST_P(Streams, ACallbackMayHoldTheLastReferenceToABuffer) {
  const Stream stream(device);
  std::weak_ptr<detail::Storage> storage;
  Gate gate(stream);
  {
    const Buffer<int> y = Buffer<int>::shareable(device, 1000);
    storage = detail::storage_of(y);
    stream.then([y] {}).fill(y, 1);
  }
  gate.open();
  stream.synchronize();
  EXPECT_TRUE(storage.expired());
}

TEST_P(Streams, ServeManyThreadsAtOnce) {
  const Stream shared(device);
  const Buffer<int> constant(shared, 256);
  shared.fill(constant, 9);
  std::atomic<int> callbacks = 0;
  in_threads(4, [&](int thread) {
    for (int round = 0; round < 25; ++round) {
      const Stream own(device);
      const Buffer<int> x(shared, 256), y(own, 512);
      shared.fill(x, thread).then([&] { ++callbacks; });
      own.copy(y.slice(0, 256), x).copy(y.slice(256, 256), constant);
      const std::vector<int> values = download(y);
      EXPECT_EQ(std::pair(values.front(), values.back()), std::pair(thread, 9));
    }
  });
  shared.synchronize();
  EXPECT_EQ(callbacks, 100);
}

TEST_P(Streams, EachHasAScratchpadWithASemaphoreAtZero) {
  const auto read = [](StreamRef stream) {
    unsigned value = 1;
    stream.copy_bytes(&value, stream.scratchpad().semaphore, sizeof(value)).synchronize();
    return value;
  };
  const Stream other(device);
  for (int round = 0; round < 3; ++round) {
    const Stream stream(device);
    const Scratchpad pad = stream.scratchpad();
    EXPECT_EQ(pad.data, StreamRef(device, stream.native_handle()).scratchpad().data);
    EXPECT_NE(pad.data, other.scratchpad().data);
    EXPECT_EQ(pointer_info(pad.data).device, device);
    EXPECT_EQ(read(stream.fill_bytes(pad.data, 0xff, Scratchpad::bytes)), 0U);
  }
}

TEST_P(Events, StandForTheWorkBeforeThem) {
  const Stream stream(device), waiter(device), host(Device::host());
  Event event(device);
  EXPECT_TRUE(event.ready());
  EXPECT_TRUE(waiter.wait(event).synchronize().idle());

  Gate gate(stream);
  stream.record(event);
  waiter.wait(event);
  host.wait(event);
  EXPECT_FALSE(event.ready());
  EXPECT_TRUE(is_held_back(host));
  gate.open();
  event.synchronize();
  EXPECT_TRUE(event.ready());
  host.synchronize();
}

TEST_P(Events, RecordingAgainDoesNotChangeAnEarlierWait) {
  const Stream stream(device), idle(device), waiter(device), host(Device::host());
  const Buffer<int> x(waiter, 4);
  Event event(device);
  const Gate gate(stream);
  Gate host_gate(host);
  stream.record(event);
  waiter.wait(event).fill(x, 1);
  host.wait(event);
  idle.record(event);
  event.synchronize();
  host_gate.open();
  EXPECT_TRUE(is_held_back(host));
  EXPECT_TRUE(is_held_back(waiter));
}

TEST_P(Events, MeasureTime) {
  const Stream stream(device);
  const auto begun = std::chrono::steady_clock::now();
  Timer timer(stream);
  stream.synchronize().then([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  const double seconds = timer.seconds();
  EXPECT_GE(seconds, 0.019);
  EXPECT_LE(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count() + 0.001);
}

TEST_P(Events, RefuseToMeasureWhatTheyDidNot) {
  const Stream stream(device);
  Event plain(device), timed(device, Timing::on), unrecorded(device, Timing::on);
  stream.record(plain).record(timed);
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "Timing::on", [&] { timed.seconds_since(plain); }));
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "never recorded", [&] { unrecorded.seconds_since(timed); }));
  if (!device.is_host()) {
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, "GPU 0", [&] { calling_thread().record(plain); }));
  }
}

}  // namespace
}  // namespace faltung::test
