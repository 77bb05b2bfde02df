// GoogleTest suites that run on every target.
#pragma once

#include <gtest/gtest.h>

#include "support/random.hpp"
#include "support/reference.hpp"
#include "support/run.hpp"

namespace faltung::test {

/// The base of such a suite. The parameter is the target's name. A test is skipped if its target is absent.
class OnTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  Target& target() { return *target_; }
  const TargetKind& kind() const { return target_->kind(); }

  testing::AssertionResult gives(const Case& c, const Array& expected);
  testing::AssertionResult matches_reference(const Case& c) { return gives(c, reference(c)); }

  /// Checks `make(0)` to `make(count - 1)`, which may be called from several threads.
  testing::AssertionResult all_match_reference(Index count, const std::function<Case(Index)>& make);

  /// Checks `rounds() * count` random cases.
  testing::AssertionResult random_cases_match_reference(Index count, const Mix& mix);

  Random random{1};

 private:
  std::unique_ptr<Target> target_;
};

/// Where the random cases of the running test start. It differs between tests and between targets, and with
/// FALTUNG_TEST_SEED in the environment.
std::uint64_t first_seed();

/// FALTUNG_TEST_ROUNDS in the environment, or 1: a factor for the number of random cases.
Index rounds();

testing::AssertionResult equal(const Array& actual, const Array& expected, double tolerance = 0);

/// Whether `call` throws an Error of this code, whose message has all of the words.
testing::AssertionResult throws(ErrorCode code, const std::vector<std::string>& words,
                                const std::function<void()>& call);

enum class Targets { all, streams, spaces };
std::vector<std::string> target_names(bool on_gpu, Targets which);
std::string name_of_parameter(const testing::TestParamInfo<std::string>& info);

}  // namespace faltung::test

/// Runs a suite as Host/Suite and Gpu/Suite on `which` of the Targets. CTest labels the second `gpu`.
#define FALTUNG_TEST_ON(which, Suite)                                                                               \
  INSTANTIATE_TEST_SUITE_P(Host, Suite, testing::ValuesIn(target_names(false, Targets::which)), name_of_parameter); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::ValuesIn(target_names(true, Targets::which)), name_of_parameter)
