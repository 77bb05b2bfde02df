// Direct sums whose rounding errors would pile up, overflow or underflow.
#include <cmath>
#include <tuple>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class Rounding : public OnTarget {
 protected:
  /// The mean of equal samples, whose errors all go one way.
  testing::AssertionResult keeps_the_mean(Type type, const Indices& taps, Form form, Options options = {}) {
    Indices extents = taps;
    extents[taps.size() - 1] += 19;
    options.extent = Extent::valid;
    options.method = Method::direct;
    Case c{.input = Array(type, extents, 1), .options = options, .form = form};
    for (const Index length : taps)
      c.weights.emplace_back(type, length, 1.0L / (form == Form::star ? length * taps.size() : length));
    if (form == Form::dense || form == Form::sparse) c.weights = {Array(type, taps, 1.0L / product(taps))};
    if (options.missing == Missing::renormalize) c.input.set(30, not_a_number);
    const Array result = result_of(target(), c);
    return equal(result, Array(type, result.extents(), 1), type == Type::float64 ? 5e-13 : 1e-5);
  }

  Case random_long(Type type, const Indices& extents, const Indices& taps) {
    return {.input = random.reals(type, extents),
            .weights = {random.reals(type, taps)},
            .options = {.method = Method::direct}};
  }
};

TEST_P(Rounding, LongSumsDoNotDrift) {
  EXPECT_TRUE(keeps_the_mean(Type::float32, {100'000}, Form::dense));
  EXPECT_TRUE(keeps_the_mean(Type::float32, {1'000'000}, Form::dense, {.workspace_limit = 0}));
  EXPECT_TRUE(keeps_the_mean(Type::float64, {1'000'000}, Form::dense));
  EXPECT_TRUE(keeps_the_mean(Type::complex64, {255, 255}, Form::dense));
  EXPECT_TRUE(keeps_the_mean(Type::float32, {255, 255}, Form::sparse));
  EXPECT_TRUE(keeps_the_mean(Type::float32, {255, 255}, Form::dense, {.missing = Missing::renormalize}));
  EXPECT_TRUE(keeps_the_mean(Type::float32, {3, 100'000}, Form::separable));
  EXPECT_TRUE(keeps_the_mean(Type::float32, {3, 100'000}, Form::star));
}

/// A launch for each part, in slabs within a limit, and the general kernel with no workspace at all.
TEST_P(Rounding, ThePartsOfAChainHaveTheSameBitsEveryWay) {
  Case bank = random_long(Type::float32, {2, 20, 50}, {2, 40, 60});
  bank.form = Form::bank;
  bank.options.axes = {1, 2};
  Case separable = random_long(Type::float32, {6, 40}, {3});
  separable.weights = {random.reals(Type::float32, 2100), random.reals(Type::float32, 3)};
  separable.form = Form::separable;
  for (Case c : {random_long(Type::float32, {300}, {1024}), random_long(Type::float32, {300}, {1025}),
                 random_long(Type::float32, {4, 90}, {2, 2500}), random_long(Type::float32, {40, 50}, {33, 33}),
                 random_long(Type::float32, {6, 7, 8}, {3, 37, 41}), random_long(Type::float64, {40}, {70'000}),
                 random_long(Type::float32, {20}, {140'000}), bank, separable}) {
    c.options.boundary = Boundary::reflect;
    c.tolerance = kind().has_reproducible_bits() ? 0 : 1e-4;
    const Array expected = reference(c);
    for (const std::size_t limit : {Options().workspace_limit, std::size_t{2000}, std::size_t{0}}) {
      c.options.workspace_limit = limit;
      EXPECT_TRUE(gives(c, expected));
    }
  }
}

TEST_P(Rounding, ASparseFilterOfFewTapsIsOneChainWhateverItsBox) {
  if (!kind().has_reproducible_bits()) GTEST_SKIP() << "this engine does not promise fused multiply-adds";
  Case c = random_long(Type::float32, {50, 60}, {41, 41});
  random.sprinkle(c.weights[0], 0.9, 0);
  c.form = Form::sparse;
  EXPECT_TRUE(matches_reference(c));
}

TEST_P(Rounding, PartsAreScaledAndStoredOnce) {
  Case c{.input = random.integers(Type::uint8, {50, 60}),
         .weights = {random.integers(Type::float32, {41, 55}, -1, 1)},
         .options = {.fill = 3, .stride = {1, 2}, .alpha = 0.25, .beta = -1, .method = Method::direct}};
  c.before = random.integers(Type::int16, {50, 30});
  EXPECT_TRUE(matches_reference(c));
}

TEST_P(Rounding, AnInfinityStaysInItsPartOfALongComplexSum) {
  Case c{.input = Array(Type::complex64, 2100, {1, 1}),
         .weights = {Array(Type::float32, 2070, 1)},
         .options = {.extent = Extent::valid, .method = Method::direct}};
  c.input.set(40, {infinity, 1});
  EXPECT_TRUE(gives(c, Array(Type::complex64, 31, {infinity, 2070})));
}

TEST_P(Rounding, RenormalizesByATinyWeight) {
  for (const Type type : {Type::float32, Type::complex64, Type::float64}) {
    for (const bool resident : {false, true}) {
      const Case c{.input = Array::line({7, not_a_number}, type),
                   .weights = {Array::line({type == Type::float64 ? 1e-310L : 1e-39L, 1}, type)},
                   .options = {.extent = Extent::valid, .missing = Missing::renormalize},
                   .resident_weights = resident,
                   .tolerance = 1e-5};
      EXPECT_TRUE(gives(c, Array::line({7}, type)));
    }
  }
}

TEST_P(Rounding, RenormalizesWhereProductsWouldUnderflow) {
  for (const auto& [type, sample, weight] :
       {std::tuple{Type::float32, 0x3p-95L, 1e-18L}, {Type::float64, 0.375L, 0x1p-1074L}}) {
    Case c{.input = Array::line({sample, not_a_number}, type),
           .weights = {Array::line({weight, 1}, type)},
           .options = {.extent = Extent::valid, .alpha = 2, .missing = Missing::renormalize}};
    EXPECT_NEAR(static_cast<double>(result_of(target(), c)[0].real() / sample), 2, 1e-6);
    c.resident_weights = c.planned = true;
    EXPECT_NEAR(static_cast<double>(result_of(target(), c)[0].real() / sample), 2, 1e-6);
    c.planned = type == Type::float64 && kind().engine == Engine::portable;  // only a plan looks at those weights
    c.tolerance = 1e-6;
    EXPECT_NEAR(static_cast<double>(result_of(target(), c)[0].real() / sample), 2, 1e-6);
  }
}

/// Deep in the hole, only weights at the very end of float's range are present.
TEST_P(Rounding, RenormalizesAtTheRimOfAGaussian) {
  Array bell(Type::float32, 29);
  Array stamp(Type::float32, {29, 29});
  long double total = 0;
  for (Index i = 0; i < 29; ++i) bell.set(i, std::exp(-0.5L * (i - 14) * (i - 14)));
  for (Index i = 0; i < stamp.size(); ++i) {
    stamp.set(i, bell[i / 29] * bell[i % 29]);
    total += stamp[i].real();
  }
  Case c{.input = Array(Type::float32, {40, 60}, 0.03L),
         .weights = {stamp},
         .options = {.boundary = Boundary::nearest, .missing = Missing::renormalize},
         .tolerance = 1e-5};
  for (Index i = 0; i < c.input.size(); ++i) {
    if (i % 60 >= 10 && i % 60 < 37) c.input.set(i, not_a_number);
  }
  for (const Form form : {Form::dense, Form::separable}) {
    c.form = form;
    if (form == Form::separable) c.weights = {bell, bell};
    for (const bool is_resident : {false, true}) {
      c.resident_weights = is_resident;
      EXPECT_TRUE(gives(c, Array(Type::float32, {40, 60}, 0.03L * total)));
    }
  }
}

FALTUNG_TEST_ON(all, Rounding);

}  // namespace
}  // namespace faltung::test
