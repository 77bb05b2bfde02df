// Small problems whose answers are worked out by hand, and that other libraries get wrong.
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

using enum Boundary;

class Semantics : public OnTarget {};

TEST_P(Semantics, EachBoundaryExtendsAsDocumented) {
  const auto left_of_1234 = [](Boundary boundary) {
    return Case{.input = Array::line({1, 2, 3, 4}),
                .weights = {Array::line({1, 0, 0, 0})},
                .options = {.boundary = boundary, .fill = 9, .anchor = 3}};
  };
  EXPECT_TRUE(gives(left_of_1234(constant), Array::line({9, 9, 9, 1})));
  EXPECT_TRUE(gives(left_of_1234(nearest), Array::line({1, 1, 1, 1})));
  EXPECT_TRUE(gives(left_of_1234(reflect), Array::line({3, 2, 1, 1})));
  EXPECT_TRUE(gives(left_of_1234(mirror), Array::line({4, 3, 2, 1})));
  EXPECT_TRUE(gives(left_of_1234(odd_reflect), Array::line({-3, -2, -1, 1})));
  EXPECT_TRUE(gives(left_of_1234(odd_mirror), Array::line({-4, -3, -2, 1})));
  EXPECT_TRUE(gives(left_of_1234(wrap), Array::line({2, 3, 4, 1})));
  EXPECT_TRUE(gives(left_of_1234(ghost), Array::line({1})));
}

TEST_P(Semantics, EveryPairOfSidesFoldsOnShortAxes) {
  const Indices choices{8, 8, 4, 3, 2};
  const Index step = kind().specialize == Specialize::always ? 37 : 1;
  const auto check = [&](Target& where, Index i) -> std::string {
    Indices choice = choices;
    Index rest = i * step;
    for (Index& entry : choice) rest /= std::exchange(entry, rest % entry);
    const Sides sides(static_cast<Boundary>(choice[0]), static_cast<Boundary>(choice[1]));
    const Case c{.input = Random(i).integers(Type::float32, choice[2] + 1, 1, 99),
                 .weights = {Random(~i).integers(Type::float32, 4 * choice[3] + 2, 1, 99)},
                 .options = {.extent = choice[4] == 0 ? Extent::same : Extent::full, .boundary = sides, .fill = 1000}};
    bool valid = (sides.low == wrap) == (sides.high == wrap);
    try {
      const Line line = lines_of(c)[0];
      for (Index x = -line.low; valid && x < line.samples + line.high; ++x) origin_of(x, line);
    } catch (const BeyondGhostSide&) {
      valid = false;
    }
    if (valid) return fault_in(where, c, reference(c));
    const auto refused = throws(ErrorCode::invalid_argument, {"boundary"}, [&] { result_of(where, c); });
    return refused ? "" : refused.message() + (" in " + to_string(c));
  };
  EXPECT_EQ(faults_among(kind(), product(choices) / step, check), std::vector<std::string>());
}

TEST_P(Semantics, AConstantSideGivesTheFillUnsignedWhateverOtherAxesDo) {
  const Case corner{.input = Array::of(Type::float32, {1, 1}, {5}),
                    .weights = {Array::of(Type::float32, {2, 2}, {1, 10, 100, 0})},
                    .options = {.boundary = {odd_reflect, constant}, .fill = 2}};
  EXPECT_TRUE(gives(corner, Array::of(Type::float32, {1, 1}, {2 - 50 + 200})));
}

TEST_P(Semantics, AFlippedViewIsReadBackwards) {
  EXPECT_TRUE(gives({.input = Array::line({4, 3, 2, 1}), .weights = {Array::line({1, 2, 3})}, .input_layout = {{-1}}},
                    Array::line({17, 16, 10, 4})));
}

TEST_P(Semantics, OneChannelOfThreeIsWrittenAlone) {
  for (const Index channel : {0, 1, 2}) {
    EXPECT_TRUE(matches_reference({.input = random.integers(Type::float32, {70, 300}),
                                   .weights = {random.integers(Type::float32, {3, 3})},
                                   .output_layout = {{900, 3}, channel}}));
  }
}

TEST_P(Semantics, TheCanariesDoShowAStrayWrite) {
  if (sanitized) GTEST_SKIP() << "the sanitizer would show it first";
  const Case c{.input = Array::line({1, 2, 3}), .weights = {Array::line({1, 2, 3})}, .output_layout = {{2}}};
  const Staged staged(target(), c);
  target().call(c.op, staged.input.view(), staged.filter, staged.output.view({}, 3), {});
  EXPECT_THROW(staged.output.read(), std::runtime_error);
}

TEST_P(Semantics, TinyWeightsCount) {
  for (const Type type : {Type::float32, Type::float64}) {
    const Array weights = Array::line({1e-20, 2e-20, 3e-20}, type);
    for (const Form form : {Form::dense, Form::sparse}) {
      const Array result =
          result_of(target(), {.input = Array::line({1, 2, 3}, type), .weights = {weights}, .form = form});
      const Array scaled = Array::line({result[0] * 1e20L, result[1] * 1e20L, result[2] * 1e20L}, type);
      EXPECT_TRUE(equal(scaled, Array::line({8, 14, 8}, type), 1e-6));
    }
  }
}

TEST_P(Semantics, TheIdentityKeepsEveryBit) {
  const Array identity = Array::of(Type::float32, {3, 3}, {0, 0, 0, 0, 1, 0, 0, 0, 0});
  for (const long double value : {1 + 0x1p-20L, 1 + 0x1p-23L, 0x1p-140L}) {
    const Array input(Type::float32, {40, 140}, value);
    EXPECT_TRUE(gives({.input = input, .weights = {identity}}, input));
  }
  const Array input(Type::float64, {40, 140}, 1 + 0x1p-52L);
  EXPECT_TRUE(gives({.input = input, .weights = {identity}}, input));
}

TEST_P(Semantics, AStaleOutputIsNotReadWithoutBeta) {
  Case c{.input = Array::line({1, 2, 3}), .weights = {Array::line({1, 1, 1})}, .options = {.alpha = 2}};
  c.before = Array::line({not_a_number, infinity, -infinity});
  EXPECT_TRUE(gives(c, Array::line({6, 12, 10})));
  c.options.beta = 1;
  EXPECT_TRUE(gives(c, *c.before));
}

TEST_P(Semantics, ANanReachesItsFootprintAndNoMore) {
  Array input(Type::float32, {5, 5}, 1);
  input.set(12, not_a_number);
  const auto nans = [&](Form form, const std::vector<Array>& weights) {
    const Array result = result_of(target(), {.input = input, .weights = weights, .form = form});
    int count = 0;
    for (Index i = 0; i < result.size(); ++i) count += std::isnan(result[i].real()) ? 1 : 0;
    return count;
  };
  const Array two_taps = Array::of(Type::float32, {3, 3}, {1, 0, 0, 0, 0, 0, 0, 0, 1});
  const Array arm = Array::line({1, 0, 1});
  EXPECT_EQ(nans(Form::dense, {two_taps}), 9);
  EXPECT_EQ(nans(Form::sparse, {two_taps}), 2);
  EXPECT_EQ(nans(Form::sparse, {Array(Type::float32, {3, 3})}), 0);
  EXPECT_EQ(nans(Form::star, {arm, arm}), 5);
  EXPECT_EQ(nans(Form::separable, {arm, arm}), 9);
}

TEST_P(Semantics, ANanPassesNoZeroOfALargeSparseFilter) {
  for (const Indices& taps : {Indices{501}, Indices{25, 25}, Indices{3, 3, 3, 3}}) {
    Indices extents = taps;
    for (Index& extent : extents) extent = 2 * extent + 1;
    Case c{.input = Array(Type::float32, extents, 1), .weights = {Array(Type::float32, taps)}, .form = Form::sparse};
    c.input.set(c.input.size() / 2, not_a_number);
    Array& weights = c.weights[0];
    for (Index n = 0; n < weights.size(); n += 2) weights.set(n, 1);
    for (const bool resident : {false, true}) {
      c.resident_weights = resident;
      const Array result = result_of(target(), c);
      Index nans = 0;
      for (Index i = 0; i < result.size(); ++i) nans += std::isnan(result[i].real()) ? 1 : 0;
      EXPECT_EQ(nans, (weights.size() + 1) / 2) << to_string(c);
    }
  }
}

TEST_P(Semantics, NoOutputsIsNoError) {
  const Array weights(Type::float32, {3, 3}, 1);
  for (const bool planned : {false, true}) {
    EXPECT_TRUE(gives({.input = Array(Type::float32, {0, 4}),
                       .weights = {weights},
                       .options = {.extent = Extent::full, .boundary = wrap},
                       .planned = planned},
                      Array(Type::float32, {0, 6})));
    EXPECT_TRUE(gives({.input = Array(Type::float32, {9, 1}),
                       .weights = {weights},
                       .options = {.extent = Extent::valid},
                       .planned = planned},
                      Array(Type::float32, {7, 0})));
  }
}

TEST_P(Semantics, StridesAndDilationsMayDwarfTheAxis) {
  const Index huge = Index{1} << 40;
  const Array input = Array::line({1, 2, 3, 4, 5});
  const Array taps = Array::line({1, 10, 100});
  EXPECT_TRUE(gives({.input = input, .weights = {taps}, .options = {.stride = huge}}, Array::line({210})));
  EXPECT_TRUE(
      gives({.input = input, .weights = {taps}, .options = {.dilation = huge}}, Array::line({10, 20, 30, 40, 50})));
  // 2^40 is 1 more than a multiple of 5.
  EXPECT_TRUE(gives({.input = input, .weights = {taps}, .options = {.boundary = wrap, .dilation = huge}},
                    Array::line({215, 321, 432, 543, 154})));
}

FALTUNG_TEST_ON(all, Semantics);

}  // namespace
}  // namespace faltung::test
