// Runs the samples of docs/interface.md, which CMake joins into manual_samples.inc.
#include "kokkos_fixture.hpp"

namespace faltung::test {

/// Not a member of the test, and not in an anonymous namespace, since it has device lambdas.
void run_manual_samples() {
#include "manual_samples.inc"

  EXPECT_EQ(extents, (Indices{22, 22, 22}));
  EXPECT_TRUE(equal(contents(inner), Array(Type::float64, extents, 27)));
  EXPECT_NE(report.find("kernel: "), std::string::npos);
  EXPECT_TRUE(equal(contents(v), Array(Type::float64, {n, n, n}, 27 * 2 * 15 * 0.25)));
  EXPECT_EQ(contents(energy)[0], Value(4));
  EXPECT_EQ(contents(energy)[n * n + n + 1], Value(13.5));
  EXPECT_EQ(blurred[0], 112.5);
  EXPECT_EQ(blurred[65], 200);
}

#define MANUAL FALTUNG_KOKKOS_SUITE(Manual)
class MANUAL : public WithKokkos {};

TEST_F(MANUAL, ItsSamplesRunAsItSays) { run_manual_samples(); }

}  // namespace faltung::test
