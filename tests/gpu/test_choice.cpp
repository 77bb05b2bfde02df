// When the engine compiles a kernel. These need a GPU.
#include <gmock/gmock.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include <faltung/runtime/compiler.hpp>

#include "backends/modules/embedded.hpp"
#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/engine.hpp"
#include "kernels/gpu/history.hpp"

#include "problems.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using ::testing::HasSubstr;

/// Nothing is launched, so the array can be of any size.
std::string prepare(Compilation compilation, Index side, Fallbacks* fallbacks) {
  const Example example = plain_example(ElementType::float32, Form::dense, {side, side}, {6, 4});
  const StreamRef stream(Device::gpu(0), nullptr);
  const Conditions conditions{
      .site = {&stream}, .host_weights = example.weights.data(), .compilation = compilation, .fallbacks = fallbacks};
  return gpu::engine().prepare(example.problem, conditions).kernel->name();
}

class GpuChoice : public ::testing::Test {
 protected:
  void SetUp() override {
    if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
    if (!compiler_available()) GTEST_SKIP() << "there is no run-time compiler";
    unsetenv("FALTUNG_SPECIALIZE");
    gpu::clear_history();
  }

  void TearDown() override { unsetenv("FALTUNG_SPECIALIZE"); }

  static std::string kernel(Compilation compilation, Index side = 16384) { return prepare(compilation, side, nullptr); }
};

std::string fallbacks(Compilation compilation) {
  Fallbacks found;
  prepare(compilation, 4096, &found);
  return found.lines();
}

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

TEST_F(GpuChoice, SaysWhyAKernelIsNotSpecialised) {
  EXPECT_EQ(fallbacks(Compilation::if_available), "");
  EXPECT_EQ(fallbacks(Compilation::never), "");
  setenv("FALTUNG_SPECIALIZE", "never", 1);
  EXPECT_EQ(fallbacks(Compilation::if_available), "fallback: not specialised: FALTUNG_SPECIALIZE is never\n");
}

TEST_F(GpuChoice, KernelsThatTheDeviceCannotRunAreCompiled) {
  static const Embedded foreign{std::as_bytes(std::span("no code")), "gfx000", [] {
                                  return Source{.text = R"(extern "C" __global__ void answer(int* to) { *to = 42; })"};
                                }};
  const Stream stream(Device::gpu(0));
  const Buffer<int> result(stream, 1);
  std::vector<int> found(1);
  stream.launch(Kernel<int*>(embedded_module(stream.device(), foreign), "answer"), {}, result);
  stream.copy(found, result).synchronize();
  EXPECT_EQ(found[0], 42);
  EXPECT_THAT(embedded_fallback(stream.device()),
              HasSubstr("do not run on " + stream.device().properties().architecture));
}

TEST_F(GpuChoice, KernelsThatCanNeitherRunNorBeCompiledGiveBothReasons) {
  static const Embedded broken{std::as_bytes(std::span("no code")), "gfx000",
                               [] { return Source{.text = "#error unfinished"}; }};
  EXPECT_THAT([] { embedded_module(Device::gpu(0), broken); },
              ::testing::ThrowsMessage<Error>(AllOf(HasSubstr("are for gfx000"), HasSubstr("unfinished"))));
}

/// The compiler is loaded once, so this takes a process of its own.
TEST(GpuWithoutACompiler, SaysSo) {
  if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto describe = [] {
    unsetenv("FALTUNG_SPECIALIZE");
    setenv("FALTUNG_RTC_LIBRARY", "/no/such/compiler.so", 1);
    std::fputs(fallbacks(Compilation::if_available).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(describe(), ::testing::ExitedWithCode(0), "fallback: not specialised: .* cannot be loaded: /no/such");
}

TEST(Fallbacks, AreOneShortLineEach) {
  detail::Fallbacks fallbacks;
  fallbacks.add("slow", "");
  EXPECT_EQ(fallbacks.lines(), "");
  fallbacks.add("slow", "first\nsecond");
  fallbacks.add("slow", "first\nsecond");
  fallbacks.add("long", std::string(9000, 'x'));
  EXPECT_EQ(fallbacks.lines(), "fallback: slow: first second\nfallback: long: " + std::string(500, 'x') + "...\n");
}

TEST(SpecializeVariable, TakesNoOtherWord) {
  setenv("FALTUNG_SPECIALIZE", "automatic", 1);
  EXPECT_FALSE(environment_forbids_compiling());
  setenv("FALTUNG_SPECIALIZE", "never", 1);
  EXPECT_TRUE(environment_forbids_compiling());
  setenv("FALTUNG_SPECIALIZE", "NEVER", 1);
  EXPECT_THROW(environment_forbids_compiling(), Error);
  unsetenv("FALTUNG_SPECIALIZE");
}

}  // namespace
}  // namespace faltung::testing
