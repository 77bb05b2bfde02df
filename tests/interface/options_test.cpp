// Windows, banks and missing data, by themselves and at random with everything else.
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

constexpr long double nan = not_a_number;

class Windows : public OnTarget {};

TEST_P(Windows, OnlyTheirOutputsAreWritten) {
  const Case c{.input = Array::line({1, 2, 3, 4, 5}),
               .weights = {Array::line({1, 1, 1})},
               .options = {.window = {{1, 4}}},
               .before = Array(Type::float32, 5, -1)};
  EXPECT_TRUE(gives(c, Array::line({-1, 6, 9, 12, -1})));
}

TEST_P(Windows, BoundariesStayThoseOfTheInput) {
  const std::vector<detail::List<Range>> windows{{{0, 3}, {0, 1}, {0, 290}},    {{0, 3}, {69, 70}, {0, 290}},
                                                 {{0, 3}, {0, 70}, {289, 290}}, {{1, 2}, {1, 69}, {1, 289}},
                                                 {{2, 3}, {33, 34}, {7, 8}},    {{0, 3}, {5, 5}, {0, 290}},
                                                 {{3, 3}, {0, 70}, {0, 290}}};
  EXPECT_TRUE(all_match_reference(7, [&](Index i) {
    Random draw(i);
    return Case{.input = draw.integers(Type::float32, {3, 70, 290}),
                .weights = {draw.integers(Type::float32, {5, 5})},
                .options = {.axes = {1, 2}, .boundary = {Boundary::wrap, Boundary::odd_mirror}, .window = windows[i]},
                .planned = i % 2 == 0};
  }));
}

TEST_P(Windows, TheyCountOutputsAndNotSamples) {
  const Case c{.input = Array::line({1, 2, 3, 4, 5, 6, 7}),
               .weights = {Array::line({1, 10})},
               .options = {.extent = Extent::full, .stride = 2, .window = {{2, 4}}},
               .before = Array(Type::float32, 4)};
  EXPECT_TRUE(gives(c, Array::line({0, 0, 54, 76})));
}

FALTUNG_TEST_ON(all, Windows);

class Banks : public OnTarget {};

TEST_P(Banks, EachIndexHasItsFilter) {
  Case c{.input = Array::of(Type::float32, {2, 3}, {1, 2, 3, 4, 5, 6}),
         .weights = {Array::of(Type::float32, {2, 2}, {1, 0, 10, 100})},
         .form = Form::bank};
  EXPECT_TRUE(gives(c, Array::of(Type::float32, {2, 3}, {0, 1, 2, 400, 540, 650})));
  c.op = Op::convolve;
  EXPECT_TRUE(gives(c, Array::of(Type::float32, {2, 3}, {2, 3, 0, 450, 560, 600})));
}

TEST_P(Banks, APolyphaseBankRunsAlongTheContiguousAxis) {
  for (const Type type : {Type::float32, Type::complex64}) {
    EXPECT_TRUE(matches_reference({.input = random.integers(type, {90, 300}),
                                   .weights = {random.integers(Type::float32, {300, 8})},
                                   .options = {.extent = Extent::valid},
                                   .form = Form::bank,
                                   .bank_axis = -1}));
  }
}

TEST_P(Banks, OneInputMeetsManyFiltersThroughAZeroStride) {
  Case c{.input = random.integers(Type::float32, {6, 70, 150}),
         .weights = {random.integers(Type::float32, {6, 3, 3})},
         .options = {.boundary = Boundary::nearest},
         .form = Form::bank,
         .input_layout = {{0, 150, 1}}};
  broadcast(c.input, 0);
  EXPECT_TRUE(matches_reference(c));
}

TEST_P(Banks, ThereMayBeMoreWeightsThanAKernelHasParameters) {
  for (const bool resident : {false, true}) {
    EXPECT_TRUE(matches_reference({.input = random.integers(Type::float64, {2, 3000, 12}),
                                   .weights = {random.integers(Type::float64, {3000, 5})},
                                   .options = {.axes = 2},
                                   .form = Form::bank,
                                   .bank_axis = 1,
                                   .resident_weights = resident}));
  }
}

FALTUNG_TEST_ON(all, Banks);

class Renormalize : public OnTarget {
 protected:
  static Case of(const Array& input, const Array& weights, const Scalar& fill = 0) {
    return {.input = input,
            .weights = {weights},
            .options = {.fill = fill, .missing = Missing::renormalize},
            .tolerance = 1e-6};
  }
};

TEST_P(Renormalize, PresentSamplesAreScaledUpToTheTotalWeight) {
  const Array input = Array::line({3, nan, 6, 9});
  const Array weights = Array::line({1, 2, 1});
  EXPECT_TRUE(gives(of(input, weights), Array::line({8, 18, 28, 24})));
  EXPECT_TRUE(gives(of(input, weights, std::nan("")), Array::line({12, 18, 28, 32})));
}

TEST_P(Renormalize, NoPresentWeightGivesNan) {
  EXPECT_TRUE(gives(of(Array::line({nan, nan, nan, 1}), Array::line({1, 1, 1})), Array::line({0, nan, 3, 1.5})));
  EXPECT_TRUE(gives(of(Array::line({1, nan, 4}), Array::line({1, 5, -1})), Array::line({25.0 / 6, nan, 25})));
}

TEST_P(Renormalize, WithNothingAbsentItIsThePlainSumEvenIfTheWeightsCancel) {
  EXPECT_TRUE(gives(of(Array::line({1, 4, 9}), Array::line({-1, 0, 1})), Array::line({4, 8, -4})));
}

TEST_P(Renormalize, AnInfinityIsPresent) {
  EXPECT_TRUE(
      gives(of(Array::line({infinity, nan, 1, 1}), Array::line({1, 1, 1})), Array::line({infinity, infinity, 3, 2})));
}

TEST_P(Renormalize, AComplexSampleIsAbsentIfEitherPartIsNan) {
  const Array input = Array::line({{2, 4}, {1, nan}, {6, 0}, {nan, 1}}, Type::complex64);
  EXPECT_TRUE(gives(of(input, Array::line({1, 1, 1})), Array::line({{3, 6}, {12, 6}, 18, 9}, Type::complex64)));
}

TEST_P(Renormalize, AConstantOceanStaysConstantUpToItsCoast) {
  const Indices extents{90, 300};
  Array ocean(Type::float32, extents, 3.5);
  Array expected = ocean;
  paste(Array(Type::float32, {40, 170}, nan), {{20, 60}, {100, 270}}, ocean);
  paste(Array(Type::float32, {36, 166}, nan), {{22, 58}, {102, 268}}, expected);
  for (const Index islet : {0, 299, 2050, 2051, 26'999}) ocean.set(islet, nan);

  const Array line = Array::line({0.1, 0.2, 0.4, 0.2, 0.1});
  Case c = of(ocean, Array(Type::float32, {5, 5}, 0.04), std::nan(""));
  EXPECT_TRUE(gives(c, expected));
  c.form = Form::separable;
  c.weights = {line, line};
  EXPECT_TRUE(gives(c, expected));
}

TEST_P(Renormalize, ASeparableFilterDividesOnce) {
  // Dividing after each pass would give 16: the first row would count in full.
  Case c = of(Array::of(Type::float32, {2, 2}, {nan, 1, 7, 7}), Array::line({1, 1}));
  c.form = Form::separable;
  c.weights.push_back(c.weights[0]);
  c.options.extent = Extent::valid;
  EXPECT_TRUE(gives(c, Array::of(Type::float32, {1, 1}, {20})));
}

FALTUNG_TEST_ON(all, Renormalize);

class Combinations : public OnTarget {
 protected:
  Index count() const { return kind().specialize == Specialize::always ? 32 : sanitized ? 30 : 80; }
};

TEST_P(Combinations, OfAllOptionsOverSeveralTiles) {
  EXPECT_TRUE(random_cases_match_reference(
      count(), {.samples = kind().on_gpu ? 150'000 : 25'000, .awkward = 0.15, .types = 0.5, .extras = 0.4}));
}

TEST_P(Combinations, OfAllOptionsAtAnyRank) {
  const Index many = kind().specialize == Specialize::always ? count() : 8 * count();
  EXPECT_TRUE(random_cases_match_reference(
      many, {.ranks = {1, 9}, .filtered = {1, 6}, .samples = 1500, .work = 50'000, .types = 0.8, .extras = 0.5}));
}

FALTUNG_TEST_ON(all, Combinations);

}  // namespace
}  // namespace faltung::test
