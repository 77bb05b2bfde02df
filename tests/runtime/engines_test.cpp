// The runtime under the convolution engines: calls that fail, the kernel cache, and the end of the process.
#include "backends/devices/faults.hpp"

#include <faltung/faltung.hpp>
#include <optional>

#include "kernels/gpu/history.hpp"

#include "contract.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_EACH_DEVICE(Convolutions);

constexpr std::size_t side = 24;
constexpr int taps[] = {1, 2, 1, 2, 4, 2, 1, 2, 1};

Specialize best_specialization(Device device) {
  return device.is_host() || !compiler_available() ? Specialize::automatic : Specialize::always;
}

/// From the choice of the device to the result on the host. In place, so that the plan has a workspace.
void plan_and_run(const std::string& kind) {
  const Device device = device_of_kind(kind);
  const Stream transfer(device), compute(device);
  const Buffer<int> x(transfer, side * side);
  const Tensor<int> image = tensor(x, {side, side});
  const auto plan = plan_correlate(compute, image, tensor(taps, {3, 3}), image,
                                   {.boundary = Boundary::wrap, .specialize = best_specialization(device)});
  transfer.fill(x, 3);
  plan(compute, image, image);
  compute.synchronize();
  EXPECT_EQ(download(x), std::vector(side * side, 48));
}

const Role sweep("plan-sweep", [](const Arguments& arguments) {
  sweep_failures([&] { plan_and_run(arguments[0]); },
                 [&] {
                   const detail::FaultPause pause;
                   Pool::of(device_of_kind(arguments[0])).trim();
                   detail::gpu::clear_history();
                   KernelCache::instance().clear_memory();
                 });
  return 0;
});

TEST_P(Convolutions, EachCallThatFailsIsAnErrorThatLeaksNothing) { EXPECT_EQ(failures_of(sweep, {GetParam()}), 0); }

TEST_P(Convolutions, OverlapUploadsWithNoEventsInTheCallersCode) {
  const Stream transfer(device), compute(device);
  const Buffer<int> in[] = {{transfer, side * side}, {transfer, side * side}}, out(compute, side * side);
  const auto image = [](const Buffer<int>& buffer) { return tensor(buffer, {side, side}); };
  const auto plan =
      plan_correlate(compute, image(in[0]), tensor(taps, {3, 3}), image(out), {.boundary = Boundary::wrap});
  transfer.fill(in[0], 1);
  Gate gate(transfer);
  transfer.fill(in[1], 2);
  plan(compute, image(in[0]), image(out));
  compute.synchronize();
  plan(compute, image(in[1]), image(out));
  EXPECT_TRUE(is_held_back(compute));
  gate.open();
  EXPECT_EQ(download(out), std::vector(side * side, 32));
}

TEST_P(Convolutions, InPlaceOnGrowingArraysLeaveAboutOneWorkspace) {
  constexpr std::size_t mib = std::size_t{1} << 20, width = mib / sizeof(float), most_rows = 80;
  constexpr float weights[] = {1, 2, 1};
  const Stream stream(device);
  const Buffer<float> x(stream, most_rows * width, Pool(device));
  const Pool& pool = Pool::of(device);
  pool.trim();
  const std::size_t before = pool.statistics().reserved_bytes;
  stream.zero(x);
  for (std::size_t rows = 10; rows <= most_rows; rows += 10) {
    const Tensor<float> image = tensor(x, {rows, width});
    correlate(stream, image, tensor(weights, {3, 1}), image);
  }
  EXPECT_GE(pool.statistics().reserved_bytes, most_rows * mib);
  EXPECT_LE(pool.statistics().reserved_bytes, before + (most_rows + 32) * mib);
  pool.trim();
}

TEST_P(Convolutions, TakePageableMemoryWhereReductionsDo) {
  const Stream stream(device);
  std::vector<int> x(side * side, 3), y(side * side);
  int sum = 0;
  const auto filter = [&] {
    correlate(stream, tensor(x.data(), {side, side}), tensor(taps, {3, 3}), tensor(y.data(), {side, side}),
              {.boundary = Boundary::wrap});
  };
  const auto add = [&] { reduce(stream, tensor(y.data(), {side, side}), Reduction::sum, sum); };
  if (device.properties().reads_pageable_memory) {
    filter();
    add();
    EXPECT_EQ(sum, static_cast<int>(48 * side * side));
  } else {
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, "cannot reach", filter));
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, "cannot reach", add));
  }
}

std::optional<Plan<>> static_plan;

const Role leave_plan("leave-plan", [](const Arguments& arguments) {
  const Device device = device_of_kind(arguments[0]);
  const Stream stream(device);
  const Tensor<int> image = tensor(Buffer<int>::zeroed(stream, side * side), {side, side});
  static_plan = plan_correlate(stream, image, tensor(taps, {3, 3}), image, {.specialize = best_specialization(device)});
  (*static_plan)(stream, image, image);
  return 0;
});

TEST_P(Convolutions, AStaticPlanWithWorkInFlightOutlivesMain) { EXPECT_EQ(failures_of(leave_plan, {GetParam()}), 0); }

}  // namespace
}  // namespace faltung::test
