// Reproducible bits, on real data that uses all of them.
#ifdef _OPENMP
#include <omp.h>
#endif

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class Bits : public OnTarget {
 protected:
  /// Each form, on a batch of three volumes.
  std::vector<Case> forms() {
    const Options options{.axes = {1, 2, 3}, .boundary = Boundary::wrap, .alpha = 0.3};
    const Array input = random.reals(Type::float32, {3, 8, 20, 140});
    const std::vector<Array> factors{random.reals(Type::float32, 3), random.reals(Type::float32, 5),
                                     random.reals(Type::float32, 5)};
    return {{.input = input, .weights = {random.reals(Type::float32, {3, 3, 3})}, .options = options},
            {.input = input, .weights = factors, .options = options, .form = Form::separable},
            {.input = input, .weights = factors, .options = options, .form = Form::star}};
  }
};

/// Since each target has the reference's bits, they all have each other's: host and GPU, prebuilt and specialised.
TEST_P(Bits, AreThoseOfOneChainInTheDocumentedOrder) {
  if (!kind().has_reproducible_bits()) {
    GTEST_SKIP() << "this engine does not promise fused multiply-adds on this hardware";
  }
  const Index count = kind().specialize == Specialize::always ? 48 : sanitized ? 30 : 80;
  EXPECT_TRUE(random_cases_match_reference(count, {.ranks = {1, 5},
                                                   .filtered = {1, 5},
                                                   .samples = kind().on_gpu ? 150'000 : 25'000,
                                                   .awkward = 0.15,
                                                   .extras = 0.2,
                                                   .rounding = true}));
}

TEST_P(Bits, DoNotDependOnTheBatch) {
  for (Case c : forms()) {
    const Array three = result_of(target(), c);
    const detail::List<Range> first{{0, 1}, {0, 8}, {0, 20}, {0, 140}};
    c.input = crop(c.input, first);
    EXPECT_TRUE(gives(c, crop(three, first)));
  }
}

TEST_P(Bits, DoNotDependOnWindows) {
  for (Case c : forms()) {
    const Array whole = result_of(target(), c);
    for (const Range columns : {Range{0, 1}, Range{1, 67}, Range{67, 140}}) {
      c.options.window = {{0, 3}, {0, 8}, {0, 20}, columns};
      c.before = result_of(target(), c);
    }
    EXPECT_TRUE(equal(*c.before, whole));
  }
}

TEST_P(Bits, DoNotDependOnADomainSplit) {
  for (const Case& c : forms()) {
    const Array whole = result_of(target(), c);
    Case part = c;
    part.options.boundary = {Boundary::wrap, Boundary::ghost, Boundary::ghost};
    part.input = crop(c.input, {{0, 3}, {0, 8}, {3, 18}, {31, 102}});
    const Index halo = c.form == Form::dense ? 1 : 2;
    EXPECT_TRUE(gives(part, crop(whole, {{0, 3}, {0, 8}, {3 + halo, 18 - halo}, {31 + halo, 102 - halo}})));
  }
}

TEST_P(Bits, DoNotDependOnPlansPaddingOrWhereTheWeightsAre) {
  for (Case c : forms()) {
    const Array plain = result_of(target(), c);
    c.resident_weights = true;
    c.input_layout = strided_subview(c.input.extents());
    EXPECT_TRUE(gives(c, plain));
    c.planned = true;
    c.input_layout = {{}, 1};
    c.options.workspace_limit = 0;
    EXPECT_TRUE(gives(c, plain));
  }
}

TEST_P(Bits, DoNotDependOnWhetherResidentWeightsNeedPacking) {
  const std::vector<Layout> layouts{{}, {{}, 1}, {{1, 3}}, {{5, 1}}, {{-4, -1}}};
  const std::vector<std::pair<Type, Type>> types{
      {Type::float32, Type::float32}, {Type::float64, Type::float32}, {Type::complex64, Type::complex64}};
  EXPECT_TRUE(all_match_reference(5 * 3 * 2 * 2, [&](Index i) {
    Random draw(i);
    const auto [input, weights] = types[i / 5 % 3];
    return Case{.input = draw.integers(input, {9, 40}),
                .weights = {draw.integers(weights, {3, 4})},
                .options = {.conjugate = i / 30 == 0},
                .op = i / 15 % 2 == 0 ? Op::correlate : Op::convolve,
                .weight_layouts = {layouts[i % 5]},
                .resident_weights = true};
  }));
}

TEST_P(Bits, DoNotChangeWhenTheLibrarySpecializesByItself) {
  TargetKind automatic = kind();
  automatic.specialize = Specialize::automatic;
  Case c = forms()[0];
  const Array expected = result_of(target(), c);
  for (const bool planned : {false, true, false}) {
    c.planned = planned;
    EXPECT_EQ(fault_in(*automatic.open(), c, expected), "");
  }
}

TEST_P(Bits, RenormalizeKeepsThemWhereNothingIsAbsent) {
  for (Case c : forms()) {
    if (c.form == Form::star) continue;
    const Array plain = result_of(target(), c);
    c.options.missing = Missing::renormalize;
    EXPECT_TRUE(gives(c, plain));
  }
}

FALTUNG_TEST_ON(all, Bits);

class ThreadCounts : public Bits {};

TEST_P(ThreadCounts, DoNotChangeTheBits) {
#ifdef _OPENMP
  for (const Case& c : forms()) {
    const Array expected = result_of(target(), c);
    for (const int threads : {1, 2, 7}) {
      target().stream().then([threads] { omp_set_num_threads(threads); });
      EXPECT_TRUE(gives(c, expected)) << threads << " threads";
    }
  }
#else
  GTEST_SKIP() << "this build has no OpenMP";
#endif
}

INSTANTIATE_TEST_SUITE_P(Host, ThreadCounts, testing::Values("host_stream"), name_of_parameter);

}  // namespace
}  // namespace faltung::test
