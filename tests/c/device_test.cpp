// The C interface on device memory and a native stream. The runtime stands in for the application's own CUDA or HIP.
#include <faltung/faltung.h>
#include <gtest/gtest.h>

#include <bit>
#include <vector>

#include <faltung/runtime.hpp>

#include "runtime/application.hpp"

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
  if (!stream.device().properties().reads_pageable_memory) {
    const faltung_tensor pageable = line_of(values.data(), 4);
    EXPECT_EQ(faltung_plan_run(plan, stream.native_handle(), &pageable, &output), FALTUNG_ERROR_INVALID_ARGUMENT);
  }
  faltung_plan_destroy(plan);
  stream.copy(values, y).synchronize();
  EXPECT_EQ(values, (std::vector<float>{12, 123, 234, 340}));
}

TEST(GpuFromC, RunsAStep) {
  if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  const Stream stream(Device::gpu(0));
  std::vector<float> values{1, 2, 3, 4, 0};
  const Buffer<float> x(stream, 5);
  stream.copy(x, values);
  const faltung_tensor outputs[] = {line_of(x.data(), 4), line_of(x.data() + 4, 1)};
  const faltung_arguments arguments{outputs, 1, outputs, 2};
  const auto step = [](const faltung_expr* given, faltung_expr* results, void* /*context*/) {
    results[0] = faltung_expr_multiply(given[0], given[0]);
    results[1] = faltung_expr_reduce(results[0], FALTUNG_SUM);
  };
  faltung_plan* plan = nullptr;
  EXPECT_EQ(faltung_evaluate(stream.native_handle(), step, nullptr, &arguments, nullptr), FALTUNG_SUCCESS);
  ASSERT_EQ(faltung_plan_evaluate(&plan, stream.native_handle(), step, nullptr, &arguments, nullptr), FALTUNG_SUCCESS);
  EXPECT_EQ(faltung_plan_run_step(plan, stream.native_handle(), &arguments, nullptr, 0), FALTUNG_SUCCESS);
  faltung_plan_destroy(plan);
  stream.copy(values, x).synchronize();
  EXPECT_EQ(values, (std::vector<float>{1, 16, 81, 256, 354}));
}

TEST(GpuFromC, RunsInTheCallersOwnContext) {
  if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  void* const context = application::create_context();
  if (context == nullptr) GTEST_SKIP() << "this vendor has one context for each GPU";
  application::in_context(context, [&] {
    constexpr int64_t n = 5000;
    auto* const x = static_cast<float*>(application::allocate(n * sizeof(float)));
    const std::vector<float> taps(2001, 1);
    const faltung_tensor line = line_of(x, n), weights = line_of(taps.data(), std::ssize(taps));
    const faltung_filter filter{&weights, 1, FALTUNG_DENSE, 0};
    faltung_options options = faltung_default_options();
    options.boundary = {1, {FALTUNG_WRAP}};
    void* const own_stream = application::create_stream();
    for (void* const stream : {own_stream, static_cast<void*>(nullptr)}) {
      application::set_bytes(stream, x, 0x3f, n * sizeof(float));
      faltung_plan* plan = nullptr;
      EXPECT_EQ(faltung_correlate(stream, &line, &filter, &line, &options), FALTUNG_SUCCESS) << faltung_error_message();
      EXPECT_EQ(faltung_plan_correlate(&plan, stream, &line, &filter, &line, &options), FALTUNG_SUCCESS);
      EXPECT_EQ(faltung_plan_run(plan, stream, &line, &line), FALTUNG_SUCCESS) << faltung_error_message();
      faltung_plan_destroy(plan);
      float last = 0;
      StreamRef(Device::adopt(context), stream).copy_bytes(&last, x + n - 1, sizeof(last)).synchronize();
      EXPECT_NEAR(last / 2001 / 2001, std::bit_cast<float>(0x3f3f3f3f), 1e-3);
    }
    EXPECT_EQ(application::current(), reinterpret_cast<std::intptr_t>(context));
    EXPECT_GT(Pool::of(Device::adopt(context)).statistics().requests, 0U);
    application::destroy_stream(own_stream);
    application::deallocate(x);
  });
}

TEST(GpuFromC, TakesPageableMemoryOnAStreamThatCanReadIt) {
  if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  const Stream stream(Device::gpu(0));
  const std::vector<float> x{1, 2, 3, 4}, taps{1, 10, 100};
  std::vector<float> y(4);
  const faltung_tensor input = line_of(x.data(), 4), weights = line_of(taps.data(), 3), output = line_of(y.data(), 4);
  const faltung_filter filter{&weights, 1, FALTUNG_DENSE, 0};
  const bool reads = stream.device().properties().reads_pageable_memory;
  EXPECT_EQ(faltung_correlate(stream.native_handle(), &input, &filter, &output, nullptr),
            reads ? FALTUNG_SUCCESS : FALTUNG_ERROR_INVALID_ARGUMENT);
  stream.synchronize();
  EXPECT_EQ(y, reads ? (std::vector<float>{210, 321, 432, 43}) : std::vector<float>(4));
}

}  // namespace
}  // namespace faltung::test
