// When the engine compiles a kernel. These need a GPU.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include <faltung/backends/compiler.hpp>
#include <faltung/kernels/gpu/history.hpp>

#include "problems.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using gpu::Compilation;

class GpuChoice : public ::testing::Test {
 protected:
  void SetUp() override {
    if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
    if (!compiler_available()) GTEST_SKIP() << "there is no run-time compiler";
    unsetenv("FALTUNG_SPECIALIZE");
    gpu::clear_history();
  }

  void TearDown() override { unsetenv("FALTUNG_SPECIALIZE"); }

  /// Nothing is launched, so the array can be of any size.
  static std::string kernel(Compilation compilation, Index side = 16384) {
    const Example example = plain_example(ElementType::float32, Form::dense, {side, side}, {6, 4});
    return gpu::choose(StreamRef(Device::gpu(0), nullptr), example.problem, example.hints(), compilation)->name();
  }
};

TEST_F(GpuChoice, APlanCompilesAtOnce) {
  EXPECT_EQ(kernel(Compilation::if_available), "specialised dense 6x4");
  EXPECT_EQ(kernel(Compilation::once_it_pays), "specialised dense 6x4");
  EXPECT_EQ(kernel(Compilation::never), "prebuilt masked 6x4");
}

TEST_F(GpuChoice, OneShotCallsSwitchOnceItWouldHavePaid) {
  int calls = 0;
  while (calls < 100000 && kernel(Compilation::once_it_pays) == "prebuilt masked 6x4") ++calls;
  EXPECT_GT(calls, 10);
  EXPECT_EQ(kernel(Compilation::once_it_pays), "specialised dense 6x4");
  for (int n = 0; n <= calls; ++n) ASSERT_EQ(kernel(Compilation::once_it_pays, 256), "prebuilt masked 6x4");
}

TEST_F(GpuChoice, TheEnvironmentTurnsCompilingOff) {
  setenv("FALTUNG_SPECIALIZE", "never", 1);
  EXPECT_EQ(kernel(Compilation::if_available), "prebuilt masked 6x4");
  EXPECT_EQ(kernel(Compilation::always), "prebuilt masked 6x4");
}

TEST(SpecializeVariable, TakesNoOtherWord) {
  setenv("FALTUNG_SPECIALIZE", "automatic", 1);
  EXPECT_FALSE(gpu::environment_forbids_compiling());
  setenv("FALTUNG_SPECIALIZE", "never", 1);
  EXPECT_TRUE(gpu::environment_forbids_compiling());
  setenv("FALTUNG_SPECIALIZE", "NEVER", 1);
  EXPECT_THROW(gpu::environment_forbids_compiling(), Error);
  unsetenv("FALTUNG_SPECIALIZE");
}

}  // namespace
}  // namespace faltung::testing
