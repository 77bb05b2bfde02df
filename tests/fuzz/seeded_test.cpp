// The fuzzers' targets on seeded random bytes, in every build.
#include <gtest/gtest.h>

#include <map>

#include "fuzz/targets.hpp"
#include "support/random.hpp"

namespace faltung::test {
namespace {

std::map<Outcome, int> outcomes_of(Outcome (*target)(std::span<const std::uint8_t>), int count) {
  std::map<Outcome, int> outcomes;
  for (int seed = 0; seed < count; ++seed) {
    Random random(seed);
    std::vector<std::uint8_t> bytes(random.between(0, 300));
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
    EXPECT_NO_THROW(++outcomes[target(bytes)]) << "seed " << seed;
  }
  return outcomes;
}

TEST(Fuzz, CCallsGiveTheReferenceOrACleanError) {
  auto outcomes = outcomes_of(try_c_call, 3000);
  EXPECT_GT(outcomes[Outcome::compared], 300);
  EXPECT_GT(outcomes[Outcome::refused], 300);
}

TEST(Fuzz, CStepsRunOrGiveACleanError) {
  auto outcomes = outcomes_of(try_c_step, 3000);
  EXPECT_GT(outcomes[Outcome::compared], 300);
  EXPECT_GT(outcomes[Outcome::refused], 300);
}

TEST(Fuzz, CacheEntriesAreWholeOrMissing) {
  auto outcomes = outcomes_of(try_cache_entry, 500);
  EXPECT_GT(outcomes[Outcome::compared], 20);
  EXPECT_GT(outcomes[Outcome::refused], 100);
}

}  // namespace
}  // namespace faltung::test
