// Seeded random problems in float and double against the reference. All sums are exact, and so is the comparison.
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class RandomProblems : public OnTarget {
 protected:
  /// A GPU has the largest tiles, and many cores beside it for the reference. Each specialised case compiles a kernel.
  testing::AssertionResult hold(Mix mix) {
    if (kind().on_gpu) {
      mix.samples *= 4;
      mix.work *= 6;
    }
    const Index count = kind().specialize == Specialize::always ? 32 : kind().on_gpu && kind().is_stream ? 200 : 40;
    return random_cases_match_reference(sanitized ? count / 2 : count, mix);
  }
};

TEST_P(RandomProblems, OneFilteredAxis) { EXPECT_TRUE(hold({.filtered = {1, 2}, .awkward = 0.1})); }

TEST_P(RandomProblems, TwoFilteredAxes) {
  EXPECT_TRUE(hold({.filtered = {2, 3}, .samples = 80'000, .work = 2'000'000, .awkward = 0.1}));
}

TEST_P(RandomProblems, ThreeFilteredAxes) {
  EXPECT_TRUE(hold({.ranks = {3, 5}, .filtered = {3, 4}, .samples = 100'000, .work = 3'000'000, .awkward = 0.1}));
}

TEST_P(RandomProblems, FourFilteredAxes) {
  EXPECT_TRUE(hold({.ranks = {4, 6}, .filtered = {4, 5}, .samples = 40'000, .work = 1'500'000, .awkward = 0.1}));
}

TEST_P(RandomProblems, StridesDilationsAndAnyLayout) { EXPECT_TRUE(hold({.ranks = {1, 5}, .awkward = 0.6})); }

TEST_P(RandomProblems, LongStarsAndSeparableFiltersOfTwoAxes) {
  EXPECT_TRUE(hold({.ranks = {2, 4},
                    .filtered = {2, 3},
                    .samples = 60'000,
                    .work = 10'000'000,
                    .types = 0.3,
                    .extras = 0.2,
                    .longest_factor = 170}));
}

/// Few kernels fuse so many factors. With less workspace than the passes ask for, they go in blocks.
TEST_P(RandomProblems, SeparableFiltersInPasses) {
  const Mix mix{.ranks = {4, 7}, .filtered = {4, 7}, .samples = 1500, .work = 300'000, .types = 0.2, .extras = 0.3};
  Index count = (kind().specialize == Specialize::always ? 3 : sanitized ? 30 : 100) * rounds();
  for (std::uint64_t seed = first_seed(); count > 0; ++seed) {
    Case c = random_case(seed, mix);
    if (c.form != Form::separable) continue;
    EXPECT_TRUE(matches_reference(c));
    c.options.workspace_limit = Staged(target(), c).plan()->workspace_bytes() * 3 / 4;
    EXPECT_TRUE(matches_reference(c));
    --count;
  }
}

TEST_P(RandomProblems, RanksUpToEight) {
  EXPECT_TRUE(hold({.ranks = {4, 9}, .filtered = {1, 9}, .samples = 20'000, .work = 500'000}));
}

FALTUNG_TEST_ON(all, RandomProblems);

}  // namespace
}  // namespace faltung::test
