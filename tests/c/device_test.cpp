// The C interface on device memory and a native stream. The runtime stands in for the application's own CUDA or HIP.
#include <faltung/faltung.h>
#include <gtest/gtest.h>

#include <vector>

#include <faltung/runtime.hpp>

namespace faltung::test {
namespace {

faltung_tensor line_of(const float* data, int64_t n) { return {data, FALTUNG_FLOAT32, 1, {n}, {}, FALTUNG_ROW_MAJOR}; }

TEST(GpuFromC, RunsOnTheGivenStream) {
  if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  const Stream stream(Device::gpu(0));
  std::vector<float> values{1, 2, 3, 4};
  const std::vector<float> taps{1, 10, 100};
  const Buffer<float> x(stream, 4);
  const Buffer<float> y(stream, 4);
  const faltung_tensor input = line_of(x.data(), 4);
  const faltung_tensor weights = line_of(taps.data(), 3);
  const faltung_tensor output = line_of(y.data(), 4);
  const faltung_filter filter{&weights, 1, FALTUNG_DENSE, 0};
  stream.copy(x, values);

  ASSERT_EQ(faltung_correlate(stream.native_handle(), &input, &filter, &output, nullptr), FALTUNG_SUCCESS);
  stream.copy(values, y).synchronize();
  EXPECT_EQ(values, (std::vector<float>{210, 321, 432, 43}));

  faltung_plan* plan = nullptr;
  ASSERT_EQ(faltung_plan_convolve(&plan, nullptr, &input, &filter, &output, nullptr), FALTUNG_SUCCESS);
  EXPECT_EQ(faltung_plan_run(plan, stream.native_handle(), &input, &output), FALTUNG_SUCCESS);
  const faltung_tensor pageable = line_of(values.data(), 4);
  EXPECT_EQ(faltung_plan_run(plan, stream.native_handle(), &pageable, &output), FALTUNG_ERROR_INVALID_ARGUMENT);
  faltung_plan_destroy(plan);
  stream.copy(values, y).synchronize();
  EXPECT_EQ(values, (std::vector<float>{12, 123, 234, 340}));
}

}  // namespace
}  // namespace faltung::test
