#include "step/emulated.hpp"

#include <gtest/gtest.h>

namespace faltung::test {
namespace {

TEST(GeneratedKernels, HaveTheBitsOfTheReferenceOnTheEmulator) {
  std::size_t kernels = 0;
  int marching = 0;
  int exchanging = 0;
  const auto next = [&](const auto& /*code*/, const detail::gpu::FormulaBlocking& blocking) {
    marching += blocking.z >= 0 ? 1 : 0;
    exchanging += blocking.exchanges ? 1 : 0;
    return emulated_threads()[kernels++ % emulated_threads().size()];
  };
  for (int n = 0; n < emulated_steps; ++n) EXPECT_EQ(fault_in_emulated(n, next), "") << "step " << n;
  EXPECT_EQ(kernels, emulated_threads().size());
  EXPECT_GT(marching, emulated_steps / 20);
  EXPECT_GT(exchanging, emulated_steps / 10);
}

}  // namespace
}  // namespace faltung::test
