// Random graphs have the bits of the node-by-node reference.
#include <algorithm>

#include "step/drawn.hpp"
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class RandomSteps : public OnTarget {
 protected:
  /// Every other one runs through a plan.
  void expect_the_reference(Index count, StepMix mix) {
    mix.rounds = kind().has_reproducible_bits();
    if (kind().specialize == Specialize::always) count /= 3;
    const std::uint64_t seed = first_seed();
    auto faults = faults_among(kind(), rounds() * count, [&](Target& where, Index i) {
      const DrawnStep step(seed + i, mix);
      std::string description;
      const std::string fault = fault_in(where, step, [&](const Arguments& inputs, const Arguments& outputs) {
        if (i % 2 == 0) return where.evaluate(std::cref(step), inputs, outputs);
        const StepPlan plan = where.plan_evaluate(std::cref(step), inputs, outputs);
        description = plan.describe();
        where.run(plan, inputs, outputs);
      });
      return fault.empty() ? fault : "step " + std::to_string(i) + ": " + fault + "\n" + description;
    });
    std::sort(faults.begin(), faults.end(), [](const auto& a, const auto& b) { return a.size() < b.size(); });
    EXPECT_EQ(faults.size(), 0U);
    for (std::size_t n = 0; n < std::min<std::size_t>(faults.size(), 3); ++n) ADD_FAILURE() << faults[n];
  }
};

TEST_P(RandomSteps, OfOneType) { expect_the_reference(150, {.types = 0, .awkward = 0}); }
TEST_P(RandomSteps, OfAnyTypesAndLayouts) { expect_the_reference(300, {.samples = 600, .types = 0.8, .awkward = 0.7}); }
TEST_P(RandomSteps, OfManyNodes) { expect_the_reference(24, {.samples = 300, .operations = 150}); }
TEST_P(RandomSteps, OfLongRows) { expect_the_reference(30, {.types = 0.1, .row = 1100}); }
TEST_P(RandomSteps, OfManyTiles) { expect_the_reference(9, {.samples = 150'000, .operations = 8, .types = 0.1}); }

FALTUNG_TEST_ON(all, RandomSteps);

}  // namespace
}  // namespace faltung::test
