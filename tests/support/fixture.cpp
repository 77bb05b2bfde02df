#include "support/fixture.hpp"

#include <algorithm>
#include <cstdlib>

namespace faltung::test {
namespace {

testing::AssertionResult verdict(const std::string& fault) {
  return fault.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << fault;
}

Index from_environment(const char* name, Index otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoll(text) : otherwise;
}

}  // namespace

void OnTarget::SetUp() {
  const auto& targets = all_targets();
  const auto found = std::find_if(targets.begin(), targets.end(), [](const auto& t) { return t.name == GetParam(); });
  if (const std::string absence = found->absence(); !absence.empty()) GTEST_SKIP() << absence;
  target_ = found->open();
}

testing::AssertionResult OnTarget::gives(const Case& c, const Array& expected) {
  return verdict(fault_in(target(), c, expected));
}

testing::AssertionResult OnTarget::all_match_reference(Index count, const std::function<Case(Index)>& make) {
  const auto faults = faults_among(kind(), count, [&](Target& where, Index i) {
    const Case c = make(i);
    const std::string fault = fault_in(where, c, reference(c));
    return fault.empty() ? fault : "case " + std::to_string(i) + ": " + fault;
  });
  if (faults.empty()) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure() << faults.size() << " of " << count << " cases fail";
  for (std::size_t i = 0; i < std::min<std::size_t>(faults.size(), 8); ++i) failure << "\n  " << faults[i];
  return failure;
}

testing::AssertionResult OnTarget::random_cases_match_reference(Index count, const Mix& mix) {
  const std::uint64_t seed = first_seed();
  return all_match_reference(rounds() * count, [&](Index i) { return random_case(seed + i, mix); });
}

std::uint64_t first_seed() {
  std::uint64_t seed = from_environment("FALTUNG_TEST_SEED", 0);
  const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
  for (const char letter : name) seed = Random(seed + letter).bits();
  return seed;
}

Index rounds() { return from_environment("FALTUNG_TEST_ROUNDS", 1); }

testing::AssertionResult equal(const Array& actual, const Array& expected, double tolerance) {
  return verdict(difference(actual, expected, tolerance));
}

testing::AssertionResult throws(ErrorCode code, const std::vector<std::string>& words,
                                const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.code() != code)
      return verdict("the code is " + std::to_string(static_cast<int>(error.code())) + ": " + message);
    for (const std::string& word : words) {
      if (message.find(word) == std::string::npos) {
        return testing::AssertionFailure() << '"' << word << "\" is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return verdict("no Error was thrown");
}

std::vector<std::string> target_names(bool on_gpu, Targets which) {
  std::vector<std::string> names;
  for (const TargetKind& kind : all_targets()) {
    if (kind.on_gpu == on_gpu && (which == Targets::all || kind.is_stream == (which == Targets::streams))) {
      names.push_back(kind.name);
    }
  }
  return names;
}

std::string name_of_parameter(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace faltung::test

/// Exits with 77, which CTest takes for a skip, if no test got as far as passing or failing.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  faltung::test::stop_kokkos();
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  return status == 0 && tests.skipped_test_count() > 0 && tests.successful_test_count() == 0 ? 77 : status;
}
