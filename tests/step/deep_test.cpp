// Passes of several steps have the bits of single ones.
#include <atomic>

#include <faltung/iterate.hpp>

#include "kernels/host/engine.hpp"
#include "step/drawn_loop.hpp"
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

/// To it, a deeper pass costs no more.
struct EagerHost final : detail::ComputeEngine {
  using Formula = detail::formula::Formula;

  detail::Offer prepare(const detail::Problem& /*problem*/, const detail::Conditions& /*conditions*/) const override {
    return {};
  }
  detail::formula::Offer fuse(const Formula& formula, const detail::Conditions& conditions) const override {
    return detail::host::engine().fuse(formula, conditions);
  }
  double picoseconds(const Formula& /*formula*/, const detail::Conditions& /*conditions*/) const override { return 1; }
};

TEST(DeepPassesOnTheHost, HaveTheBitsOfSingleSteps) {
  const auto host = all_targets().front().open();
  int deep = 0;
  for (Index n = 0; n < 150 * rounds(); ++n) {
    const DrawnLoop loop(first_seed() + n, n % 10 == 0 ? 60'000 : 3000, 9);
    const auto run = [&](const Arguments& inputs) { deep += iterate_with(EagerHost(), loop, inputs) > 1 ? 1 : 0; };
    ASSERT_EQ(fault_in(*host, loop, run), "") << "loop " << n;
  }
  EXPECT_GT(deep, 50);
}

using RandomLoops = OnTarget;

TEST_P(RandomLoops, HaveTheBitsOfSingleSteps) {
  if (!kind().has_reproducible_bits()) GTEST_SKIP() << "its sums round in another way";
  const bool compiles = kind().on_gpu && kind().specialize != Specialize::never;
  const std::uint64_t seed = first_seed();
  std::atomic<int> deep = 0;
  const auto faults = faults_among(kind(), 48 * rounds(), [&](Target& where, Index n) {
    const DrawnLoop loop(seed + n, !compiles ? 1000 : n % 3 == 0 ? 3'000'000 : 60'000, 12);
    std::string description;
    const std::string fault = fault_in(where, loop, [&](const Arguments& inputs) {
      const LoopPlan plan = where.plan_iterate(loop.step, inputs, loop.steps);
      description = plan.describe();
      deep += plan.depth() > 1 ? 1 : 0;
      where.run(plan, inputs, {});
    });
    return fault.empty() ? fault : "loop " + std::to_string(n) + ": " + fault + "\n" + description;
  });
  for (const std::string& fault : faults) ADD_FAILURE() << fault;
  EXPECT_GE(deep, compiles ? 12 : 0);
}

FALTUNG_TEST_ON(all, RandomLoops);

}  // namespace
}  // namespace faltung::test
