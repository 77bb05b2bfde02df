// Convolutions in a graph, and beside one.
#include <faltung/faltung.hpp>
#include <optional>

#include "kernels/gpu/history.hpp"

#include "contract.hpp"
#include "foreign_stream.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_GPU(GraphedConvolutions);

constexpr std::size_t side = 512;

/// A square filter of equal weights, in place on a ring of ones.
struct Box {
  std::size_t taps;
  Method method;

  auto plan(StreamRef stream, const Tensor<float>& image, float weight) const {
    const std::vector<float> weights(taps * taps, weight);
    return plan_correlate(stream, image, tensor(weights.data(), {taps, taps}), image, options());
  }

  void call(StreamRef stream, const Tensor<float>& image, float weight) const {
    const std::vector<float> weights(taps * taps, weight);
    correlate(stream, image, tensor(weights.data(), {taps, taps}), image, options());
  }

  Options options() const { return {.boundary = Boundary::wrap, .method = method}; }

  testing::AssertionResult has_summed(const Buffer<float>& image) const {
    std::vector<float> values(image.size());
    copy(values, image);
    const auto sum = static_cast<float>(taps * taps);
    for (const float value : values) {
      if (!(std::abs(value - sum) <= 1e-4F * sum)) return testing::AssertionFailure() << value << ", and not " << sum;
    }
    return testing::AssertionSuccess();
  }
};

bool has_cufft() { return gpu_backend() == "CUDA" || gpu_backend() == "HIP on NVIDIA"; }

/// Weights in a kernel's parameters and in memory, the FFT in one block, and the vendor's.
std::vector<Box> boxes() {
  std::vector<Box> all = {{5, Method::direct}, {33, Method::direct}, {21, Method::fft}};
  if (has_cufft()) all.push_back({151, Method::fft});
  return all;
}

std::size_t used_bytes(Device device) {
  const Pool& pool = Pool::of(device);
  pool.trim(pool.cap());
  return pool.statistics().used_bytes;
}

TEST_P(GraphedConvolutions, OutliveTheirPlanAndTheCaches) {
  const ForeignStream stream(device);
  const Buffer<float> x(stream, side * side), y = Buffer<float>::zeroed(stream, side * side);
  const Tensor<float> image = tensor(x.data(), {side, side});
  for (const bool one_shot : {false, true}) {
    for (const Box& box : boxes()) {
      SCOPED_TRACE(std::to_string(box.taps) + (one_shot ? " taps in a one-shot call" : " taps in a plan"));
      const std::size_t used_before = used_bytes(device);
      std::optional plan = box.plan(stream, image, 1);
      auto replay = application::capture(
          stream.native_handle(), [&] { one_shot ? box.call(stream, image, 1) : (*plan)(stream, image, image); });
      plan.reset();
      detail::gpu::clear_history();
      KernelCache::instance().clear_memory();
      {
        const auto heir = box.plan(stream, tensor(y, {side, side}), 2);
        for (int launch = 0; launch < 2; ++launch) {
          stream.fill(x, 1);
          replay();
          stream.synchronize();
          EXPECT_TRUE(box.has_summed(x));
        }
      }
      replay = nullptr;
      if (application::reports_the_end_of_graphs()) {
        EXPECT_TRUE(eventually([&] { return used_bytes(device) <= used_before; }));
      }
    }
  }
}

TEST_P(GraphedConvolutions, MayBeTheFirstCallOfTheirShape) {
  constexpr std::size_t own_side = 360;
  const Stream stream(device);
  const Buffer<float> x(stream, own_side * own_side);
  for (const Box& box : boxes()) {
    const auto replay = application::capture(stream.native_handle(), [&] {
      box.call(stream, tensor(x, {own_side, own_side}), 1);
    });
    stream.fill(x, 1);
    replay();
    stream.synchronize();
    EXPECT_TRUE(box.has_summed(x)) << box.taps << " taps";
  }
}

// In a process of its own, nothing is loaded or planned before the capture.
const Role plan_beside("plan-beside-a-capture", [](const Arguments&) {
  const Device device = Device::gpu(0);
  constexpr std::size_t own_side = 700;
  const ForeignStream captured(device), other(device);
  const Buffer<float> x(other, own_side * own_side);
  const Buffer<int> mark = Buffer<int>::zeroed(captured, 1);
  const Tensor<float> image = tensor(x, {own_side, own_side});
  const auto replay = application::capture(captured.native_handle(), [&] {
    for (const Box& box : boxes()) {
      other.fill(x, 1);
      const auto plan = box.plan(other, image, 1);
      plan(other, image, image);
      EXPECT_TRUE(box.has_summed(x)) << box.taps << " taps";
      if (box.taps > 100) {
        EXPECT_NE(plan.describe().find("vendor fft"), std::string::npos) << plan.describe();
      }
    }
    detail::gpu::clear_history();
    KernelCache::instance().clear_memory();
    Pool::of(device).trim();
    captured.fill(mark, 1);
  });
  replay();
  captured.synchronize();
  EXPECT_EQ(download(mark), std::vector{1});
  return 0;
});

TEST_P(GraphedConvolutions, LetAnotherStreamPlanRunAndDestroy) { EXPECT_EQ(failures_of(plan_beside, {}), 0); }

TEST_P(GraphedConvolutions, KeepTheVendorsPlanThatTheCacheDrops) {
  if (!has_cufft()) GTEST_SKIP() << "needs cuFFT";
  const Box box{151, Method::fft};
  const Stream stream(device), other(device);
  const Buffer<float> x(stream, side * side), lines(other, 1 << 26);
  const Tensor<float> image = tensor(x, {side, side});
  const std::vector<float> weights(20000, 1);
  const auto replay = application::capture(stream.native_handle(), [&] {
    box.call(stream, image, 1);
    // Each number of lines is another batch, and these are more than the cache holds.
    for (std::size_t count = 2; count < 1800; count += 6) {
      const Tensor<float> batch = tensor(lines, {count, weights.size()});
      const auto plan = plan_correlate(other, batch, tensor(weights.data(), {weights.size()}), batch,
                                       {.axes = 1, .method = Method::fft});
      ASSERT_NE(plan.describe().find("vendor fft"), std::string::npos) << plan.describe();
    }
  });
  stream.fill(x, 1);
  replay();
  stream.synchronize();
  EXPECT_TRUE(box.has_summed(x));
}

const Role plan_beside_blocking("plan-beside-a-blocking-capture", [](const Arguments&) {
  const Device device = Device::gpu(0);
  constexpr std::size_t own_side = 230;
  const ForeignStream captured(device, true), other(device);
  const Buffer<float> x(other, own_side * own_side);
  const Buffer<int> mark = Buffer<int>::zeroed(captured, 1);
  const Tensor<float> image = tensor(x, {own_side, own_side});
  const Box automatic{171, Method::automatic}, fft{171, Method::fft};
  const auto replay = application::capture(captured.native_handle(), [&] {
    EXPECT_TRUE(fails(ErrorCode::unsupported, "blocking stream", [&] { fft.plan(other, image, 1); }));
    automatic.call(other.fill(x, 1), image, 1);
    EXPECT_TRUE(automatic.has_summed(x));
    captured.fill(mark, 1);
  });
  replay();
  captured.synchronize();
  EXPECT_EQ(download(mark), std::vector{1});
  return 0;
});

TEST_P(GraphedConvolutions, OfABlockingStreamSurviveAnotherStreamsPlan) {
  if (!has_cufft()) GTEST_SKIP() << "needs cuFFT";
  EXPECT_EQ(failures_of(plan_beside_blocking, {}), 0);
}

}  // namespace
}  // namespace faltung::test
