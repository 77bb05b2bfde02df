// What serves a GPU that the build has no code for. No GPU is needed.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

#include "backends/modules/embedded.hpp"

namespace faltung::detail {

const Embedded& general_kernels();
const Embedded& streaming_kernels();
const Embedded& fft_kernels();
const Embedded& reduce_kernels();
Source halo_copies_source();

namespace {

class EmbeddedSource : public testing::Test {
 protected:
  void SetUp() override {
    if (!compiler_available()) GTEST_SKIP() << "this build or machine has no run-time compiler";
  }

  /// For a card that no default build names, or the one that FALTUNG_TEST_ARCHITECTURE names.
  static void expect_kernel(const Source& source, std::string_view name) {
    const char* const chosen = std::getenv("FALTUNG_TEST_ARCHITECTURE");
    const char* const usual = gpu_backend() == "HIP" ? "gfx908" : "sm_86";
    const std::vector<std::byte> binary = compile(source, chosen != nullptr ? chosen : usual).binary;
    const std::string_view bytes(reinterpret_cast<const char*>(binary.data()), binary.size());
    EXPECT_NE(bytes.find(name), std::string_view::npos) << name;
  }
};

TEST_F(EmbeddedSource, OfTheGeneralKernelsCompiles) { expect_kernel(general_kernels().source(), "faltung_pack"); }
TEST_F(EmbeddedSource, OfTheStreamingKernelsCompiles) {
  expect_kernel(streaming_kernels().source(), "faltung_masked_float");
}
TEST_F(EmbeddedSource, OfReduceCompiles) { expect_kernel(reduce_kernels().source(), "reduce_complex128"); }
TEST_F(EmbeddedSource, OfTheHaloCopiesCompiles) { expect_kernel(halo_copies_source(), "copy_boxes"); }
TEST_F(EmbeddedSource, OfFftCompiles) { expect_kernel(fft_kernels().source(), "faltung_fft_spread_f32"); }

TEST(AmdTargets, ServeTheirProcessorWithTheFeaturesThatTheyName) {
  EXPECT_TRUE(has_amd_target("gfx90a gfx1030", "gfx1030"));
  EXPECT_TRUE(has_amd_target("gfx90a gfx1030", "gfx90a:sramecc+:xnack-"));
  EXPECT_TRUE(has_amd_target("gfx942:xnack- gfx942:xnack+", "gfx942:sramecc+:xnack+"));
  EXPECT_FALSE(has_amd_target("gfx942:xnack-", "gfx942:sramecc+:xnack+"));
  EXPECT_FALSE(has_amd_target("gfx90a gfx1030", "gfx942:sramecc+:xnack-"));
  EXPECT_FALSE(has_amd_target("gfx1030", "gfx1031"));
}

}  // namespace
}  // namespace faltung::detail
