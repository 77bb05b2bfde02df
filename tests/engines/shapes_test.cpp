// Everyday calls that suit no tile. Each is right, and takes no general kernel where any other can be had.
#include <gmock/gmock.h>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Shapes : public OnTarget {
 protected:
  Array whole(const Indices& extents, Type type = Type::float32) { return random.integers(type, extents, -3, 3); }

  std::string description_of(const Case& c) { return Staged(target(), c).plan()->describe(); }

  void check(Case c) {
    const Array expected = reference(c);
    EXPECT_TRUE(gives(c, expected));
    c.resident_weights = true;
    EXPECT_TRUE(gives(c, expected));
    if (kind().engine == Engine::native && (!kind().on_gpu || kind().specialize == Specialize::always)) {
      EXPECT_THAT(description_of(c), Not(HasSubstr("general"))) << to_string(c);
    }
  }

  /// Factors that are too long for one kernel, on samples with a few NaNs and a large hole.
  Case blur_with_holes(Type type, Type weights) {
    Case c{.input = random.reals(type, {14, 20, 90}),
           .options = {.missing = Missing::renormalize},
           .form = Form::separable};
    for (const Index taps : {45, 31, 21}) {
      Array& factor = c.weights.emplace_back(random.reals(weights, taps));
      for (Index k = 0; k < taps; ++k) factor.set(k, (factor[k] + 2.0L) / (2.0L * taps));
    }
    for (Index i = 0; i < c.input.size(); ++i) {
      if (i % 90 < 30 || (i % 90 < 50 && random.chance(0.01))) c.input.set(i, not_a_number);
    }
    c.tolerance = 2e-5;
    return c;
  }
};

TEST_P(Shapes, AxesShorterThanTheirFilters) {
  for (const Sides& sides : {Sides(Boundary::reflect), Sides(Boundary::odd_mirror, Boundary::reflect),
                             Sides(Boundary::wrap), Sides(Boundary::odd_reflect, Boundary::constant)}) {
    check({.input = whole({5, 30, 300}), .weights = {whole(33)}, .options = {.axes = 0, .boundary = sides, .fill = 2}});
    check({.input = whole({200, 3}), .weights = {whole({3, 14})}, .options = {.boundary = sides, .fill = 2}});
  }
}

TEST_P(Shapes, FactorsShareAPassOnlyWhereAKernelTakesThem) {
  check({.input = whole({12, 30, 70}), .weights = std::vector(3, whole(25)), .form = Form::separable});
}

TEST_P(Shapes, NoPassNegatesTheFill) {
  using enum Boundary;
  const std::array kinds{Sides(constant), Sides(odd_reflect), Sides(odd_mirror, constant)};
  for (std::size_t n = 0; n < 27; ++n) {
    const Case c{.input = whole({4, 5, 6}),
                 .weights = {whole(21), whole(20), whole(19)},
                 .options = {.boundary = {kinds.at(n / 9), kinds.at(n / 3 % 3), kinds.at(n % 3)}, .fill = 2},
                 .form = Form::separable};
    EXPECT_TRUE(gives(c, reference(c)));
  }
}

TEST_P(Shapes, FewTapsInAWideBox) {
  Array weights(Type::float32, {301, 401});
  for (int n = 0; n < 20; ++n) weights.set(random.between(0, weights.size() - 1), n + 1);
  check(
      {.input = whole({40, 50}), .weights = {weights}, .options = {.boundary = Boundary::wrap}, .form = Form::sparse});
}

TEST_P(Shapes, AStarOfSixAxes) {
  check({.input = whole({4, 3, 5, 4, 3, 6}),
         .weights = std::vector(6, whole(5)),
         .options = {.boundary = Boundary::odd_reflect},
         .form = Form::star});
}

TEST_P(Shapes, TinyCubes) {
  check({.input = whole({700, 4, 4, 4}),
         .weights = {whole({3, 3, 3})},
         .options = {.axes = {1, 2, 3}, .boundary = Boundary::wrap}});
}

TEST_P(Shapes, AnOutputInAnotherLayout) {
  check({.input = whole({150, 170}), .weights = {whole({5, 5})}, .output_layout = layout_left({150, 170})});
}

TEST_P(Shapes, ABankAlongTheContiguousAxis) {
  check({.input = whole({50, 300}, Type::complex64),
         .weights = {whole({300, 16})},
         .options = {.axes = 0},
         .form = Form::bank,
         .bank_axis = 1});
}

TEST_P(Shapes, ALargeStride) { check({.input = whole(30'000), .weights = {whole(129)}, .options = {.stride = 64}}); }

TEST_P(Shapes, PassesFilterTheFill) {
  for (const Boundary first : {Boundary::constant, Boundary::odd_reflect}) {
    check({.input = whole({9, 10, 11}),
           .weights = {whole(31), whole(25), whole(21)},
           .options = {.boundary = {first, Boundary::constant, Boundary::constant}, .fill = 3},
           .form = Form::separable});
  }
}

TEST_P(Shapes, RenormalizedFactorsGoInPasses) {
  for (const auto& [samples, weights] : {std::pair{Type::float32, Type::float32},
                                         {Type::complex128, Type::float64},
                                         {Type::complex64, Type::complex64}}) {
    Case c = blur_with_holes(samples, weights);
    for (const double fill : {0.0, std::nan("")}) {
      c.options.fill = fill;
      c.options.boundary = {Boundary::odd_reflect, Boundary::nearest, Boundary::constant};
      check(c);
      EXPECT_THAT(description_of(c), HasSubstr("presence"));
      c.options.alpha = 2;
      c.input_layout = strided_subview(c.input.extents());
    }
  }
}

TEST_P(Shapes, RenormalizedPassesTakeTurnsInThreeArrays) {
  Case c = blur_with_holes(Type::float32, Type::float32);
  c.input = random.reals(Type::float32, {32, 64, 64});
  const std::string description = description_of(c);
  EXPECT_THAT(description, HasSubstr("workspace: " + std::to_string(3 * 4 * c.input.size()) + " bytes"));
  EXPECT_THAT(description, HasSubstr("2 of weigh"));
}

TEST_P(Shapes, TheGateOfRenormalizedTransformsLiesInTheWorkspace) {
  if (kind().engine != Engine::native) GTEST_SKIP() << "only the native engines have FFT";
  Case c{.input = whole({128, 128}),
         .weights = {Array(Type::float32, {15, 15})},
         .options = {.missing = Missing::renormalize, .method = Method::fft}};
  for (Index k = 0; k < c.weights[0].size(); ++k) c.weights[0].set(k, 1);
  EXPECT_GE(Staged(target(), c).plan()->workspace_bytes(), 3 * sizeof(float) * c.input.size() + sizeof(unsigned));
}

TEST_P(Shapes, ATotalThatOverflowsLeavesThePlainSums) {
  Case c{.input = Array(Type::float32, {80, 80}),
         .weights = std::vector(2, Array(Type::float32, {61})),
         .options = {.boundary = Boundary::reflect},
         .form = Form::separable};
  for (Index n = 0; n < c.input.size(); ++n) c.input.set(n, 1e-25);
  for (Index k = 0; k < 2 * Index{61}; ++k) c.weights[k / 61].set(k % 61, 1e20);
  c.tolerance = 1e-5;
  const Array plain = reference(c);
  c.options.missing = Missing::renormalize;
  EXPECT_TRUE(gives(c, plain));
}

TEST_P(Shapes, RenormalizedPassesAreThePlainSumsWhereNothingIsAbsent) {
  if (!kind().has_reproducible_bits()) GTEST_SKIP() << "this engine does not promise fused multiply-adds here";
  Case c = blur_with_holes(Type::float32, Type::float32);
  for (const bool cancels : {false, true}) {
    for (Index k = 0; k < 21 && cancels; ++k) c.weights[2].set(k, k - 10);
    Case plain = c;
    plain.options.missing = Missing::propagate;
    const detail::List<Range> clear{{0, 14}, {0, 20}, {60, 90}};
    EXPECT_TRUE(equal(crop(result_of(target(), c), clear), crop(result_of(target(), plain), clear)));
  }
}

FALTUNG_TEST_ON(all, Shapes);

}  // namespace
}  // namespace faltung::test
