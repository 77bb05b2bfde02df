// The samples of docs/runtime.md that need the runtime alone.
#include <gtest/gtest.h>

#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include <faltung/runtime.hpp>

namespace faltung::test {
namespace {

TEST(GpuRuntimeManual, AKernelIsCompiledAndLaunched) {
  if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  if (!compiler_available()) GTEST_SKIP() << "there is no run-time compiler";
  const int n = 1000;
  std::vector<float> input(n), output(n);
  std::iota(input.begin(), input.end(), 1.0F);
#include "runtime_launch.inc"

  for (int i = 0; i < n; ++i) ASSERT_EQ(output[i], 2 * input[i]);
}

/// Stands for another library. It is slow, so a reader that did not wait for it would see the old value.
void their_solver(void* native_stream, float* c, const float* a) {
  StreamRef(Device::host(), native_stream).then([=] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    *c = *a + 1;
  });
}

TEST(HostRuntimeManual, AUseOrdersWorkThatTheLibraryDoesNotSee) {
  const Stream stream(Device::host());
  const Buffer<float> a(stream, 1), c(stream, 1);
  stream.fill(a, 2).zero(c).synchronize();
#include "runtime_use.inc"

  std::vector<float> result(1);
  copy(result, c);
  EXPECT_EQ(result[0], 3);
}

}  // namespace
}  // namespace faltung::test
