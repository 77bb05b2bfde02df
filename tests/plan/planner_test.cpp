// What the planner makes of the answers of engines.
#include <gmock/gmock.h>

#include <algorithm>

#include <faltung/detail/model/chains.hpp>

#include "core/plan/planner.hpp"

#include "outline.hpp"

namespace faltung::detail {
namespace {

using testing::Each;
using testing::HasSubstr;

struct NamedKernel final : PreparedKernel {
  explicit NamedKernel(std::string text) : label(std::move(text)) {}
  void run(const Problem& /*problem*/, const Operands& /*operands*/, const LaunchContext& /*context*/) const override {}
  std::string name() const override { return label; }
  std::string describe() const override { return label; }
  bool may_give_way() const override { return true; }
  std::string label;
};

struct ScriptedEngine final : ComputeEngine {
  ScriptedEngine(const char* name, double picoseconds) : label(name), each(picoseconds) {}

  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    if (conditions.may_decline && cuts_chains(problem)) return Offer::declined("it is too long");
    asked.push_back(conditions.compilation);
    if (is_unable || (is_reluctant && conditions.may_decline))
      return Offer::declined("it says no", ErrorCode::out_of_memory);
    return {std::make_shared<NamedKernel>(label)};
  }
  Cost cost(const Problem& /*problem*/, Device /*device*/) const override { return {each, latency}; }

  const char* label;
  double each;
  double latency = 0;
  bool is_reluctant = false;
  bool is_unable = false;
  mutable std::vector<Compilation> asked;
};

class Planning : public testing::Test {
 protected:
  /// The kernels of the launches.
  std::string plan(const Outline& call) {
    program = {};
    reasons = {};
    direct.asked.clear();
    const Arrays arrays{call.input, call.output};
    plan_launches({call.executor, arrays, call.options, {&direct, nullptr, &transforms}, call.output.extents, &reasons},
                  call.graph(), program);
    std::string names;
    for (const Launch& launch : program.launches) {
      names += (names.empty() ? "" : " ") + (launch.node.problem.form == Form::copy ? "copy" : launch.kernel->name());
    }
    return names;
  }

  ScriptedEngine direct{"direct", 2};
  ScriptedEngine transforms{"fft", 3};
  Program program;
  Reasons reasons;
};

TEST_F(Planning, AsksOnceForWhatAnEngineTakes) {
  EXPECT_EQ(plan({{400, 500}, Form::separable, {9, 9}}), "direct");
  EXPECT_EQ(direct.asked.size(), 1);
  EXPECT_EQ(program.workspace_bytes, 0);
  EXPECT_EQ(reasons.cuts, "");
}

TEST_F(Planning, TakesPassesIfTheEngineDeclinesAndTheyFit) {
  direct.is_reluctant = true;
  Outline call({400, 500}, Form::separable, {9, 9});
  EXPECT_EQ(plan(call), "direct direct");
  EXPECT_EQ(reasons.cuts, "cut: the factors in passes, since it says no\n");
  EXPECT_TRUE(program.serves_any_overlap);
  EXPECT_EQ(program.workspace_bytes, 400 * 500 * sizeof(float));
  call.options.workspace_limit = 500'000;
  EXPECT_EQ(plan(call), "direct direct direct direct");
  EXPECT_LE(program.workspace_bytes, call.options.workspace_limit);
  call.options.workspace_limit = 1000;
  EXPECT_EQ(plan(call), "direct");
  EXPECT_FALSE(program.serves_any_overlap);
}

TEST_F(Planning, StagesAnOutputThatIsTheInput) {
  Outline call({400, 500}, Form::dense, {3, 3});
  call.output = call.input;
  EXPECT_EQ(plan(call), "direct copy");
  EXPECT_TRUE(program.serves_any_overlap);
  call.options.workspace_limit = std::size_t{2} * 150 * 500 * sizeof(float);
  EXPECT_EQ(plan(call), "direct direct copy direct copy copy");
  EXPECT_FALSE(program.serves_any_overlap);
  EXPECT_THAT(reasons.cuts, HasSubstr("slabs"));
}

TEST_F(Planning, KeepsToThreeTimesANarrowInput) {
  direct.is_reluctant = true;
  for (Outline call :
       {Outline({2048, 2048}, Form::separable, {101, 101}), Outline({2048, 2048}, Form::dense, {41, 41})}) {
    for (TensorView* array : {&call.input, &call.output}) {
      array->type = ElementType::uint8;
      array->element_bytes = 1;
    }
    for (const bool in_place : {false, true}) {
      if (in_place) call.output = call.input;
      plan(call);
      EXPECT_LE(program.workspace_bytes, 3 * 2048 * 2048) << reasons.cuts;
    }
  }
}

TEST_F(Planning, CompilesAtOnceUnlessThereAreHundredsOfLargeParts) {
  EXPECT_EQ(plan({Indices{100000}, Form::dense, {3000}}), "direct direct direct");
  EXPECT_THAT(direct.asked, Each(Compilation::if_available));
  plan({Indices{1000000}, Form::dense, {300000}});
  EXPECT_GT(direct.asked.size(), 256);
  direct.asked.pop_back();  // the copy of the total
  EXPECT_THAT(direct.asked, Each(Compilation::once_it_pays));
}

TEST_F(Planning, TakesTheCheaperMethodAndFallsBackFromIt) {
  Outline call({400, 500}, Form::dense, {21, 21});
  EXPECT_EQ(plan(call), "direct");
  transforms.each = 1;
  transforms.latency = 400 * 500 + 1;
  EXPECT_EQ(plan(call), "direct");
  transforms.latency = 0;
  EXPECT_EQ(plan(call), "fft direct");
  transforms.is_unable = true;
  EXPECT_EQ(plan(call), "direct");
  EXPECT_EQ(reasons.fallbacks.lines(), "fallback: not by FFT: it says no\n");
  call.options.method = Method::fft;
  EXPECT_THAT([&] { plan(call); }, testing::Throws<Error>(testing::Property(&Error::code, ErrorCode::out_of_memory)));
}

TEST_F(Planning, FailsIfNoEngineTakesTheSums) {
  direct.is_unable = true;
  EXPECT_THAT([&] { plan({{400, 500}, Form::dense, {3, 3}}); }, testing::ThrowsMessage<Error>("it says no"));
}

TEST_F(Planning, GatesDirectSumsBehindALargeTransform) {
  transforms.each = 1;
  Outline call({4000, 5000}, Form::dense, {41, 41});
  EXPECT_EQ(plan(call), "fft direct direct");
  EXPECT_EQ(program.workspace_bytes, gate_bytes);
  for (const Launch& launch : program.launches) EXPECT_EQ(launch.gate, 0);
  call.options.beta = 2;
  EXPECT_EQ(plan(call), "fft direct direct copy");
  EXPECT_EQ(program.workspace_bytes, gate_bytes + 4000 * 5000 * sizeof(float));
  EXPECT_EQ(plan({{400, 500}, Form::dense, {201, 201}}), "fft");
  direct.is_reluctant = true;
  EXPECT_EQ(plan(call), "fft");
  EXPECT_EQ(program.launches[0].gate, std::nullopt);
}

}  // namespace
}  // namespace faltung::detail
