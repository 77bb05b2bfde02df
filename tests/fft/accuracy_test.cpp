// An output depends on its own footprint alone, whichever method a call takes.
#include <cstring>

#include "available.hpp"
#include "hostile.hpp"
#include "support/fixture.hpp"
#include "support/geometry.hpp"

namespace faltung::test {
namespace {

/// The direct sums in double, whose error is far below the bound of any type.
Array exact_sums(Case c) {
  c.output_type = is_complex(c.input.type()) ? Type::complex128 : Type::float64;
  c.input = c.input.as(*c.output_type);
  c.options.method = Method::direct;
  return result_of(*all_targets().front().open(), c);
}

/// The sum of the weights' magnitudes, of a bank's heaviest filter, and whether all are at least 0.
std::pair<long double, bool> weight_of(const Case& c) {
  long double product = 1;
  bool is_positive = true;
  for (const Array& part : c.weights) {
    const Index taps = part.size() / (c.form == Form::bank ? part.extents()[0] : 1);
    std::vector<long double> sums(part.size() / taps);
    for (Index i = 0; i < part.size(); ++i) {
      sums[i / taps] += std::abs(part[i]);
      is_positive = is_positive && part[i].real() >= 0;
    }
    product *= *std::max_element(sums.begin(), sums.end());
  }
  return {product, is_positive && !is_complex(c.input.type())};
}

class Accuracy : public OnFftTarget {
 protected:
  void SetUp() override {
    OnFftTarget::SetUp();
    if (!IsSkipped()) target().chooses_methods = true;
  }

  testing::AssertionResult is_local(const Case& c) {
    const Array actual = result_of(target(), c);
    const Array exact = exact_sums(c);
    const Array largest = footprint_maxima(c, [](Value x) { return std::isnan(std::abs(x)) ? infinity : std::abs(x); });
    const Array below_zero = footprint_maxima(c, [](Value x) { return x.real() < 0 ? 1.0L : 0.0L; });
    const auto [weight, is_positive] = weight_of(c);
    const long double tolerance = (has_doubles(c.input.type()) ? 1e-11L : 1e-4L) * weight;
    for (Index i = 0; i < actual.size(); ++i) {
      const bool has_wrong_sign = is_positive && below_zero[i] == Value(0) && actual[i].real() < 0;
      if (keeps_bound(actual[i], exact[i], tolerance * largest[i].real()) && !has_wrong_sign) continue;
      return testing::AssertionFailure() << "output " << i << " is " << actual[i] << " and not " << exact[i]
                                         << ", with samples up to " << largest[i].real() << " in " << to_string(c);
    }
    return testing::AssertionSuccess();
  }

  bool takes_fft(const Case& c) {
    return Staged(target(), c).plan()->describe().find("method: fft") != std::string::npos;
  }

  /// Each seed has other samples, weights and options.
  void check(Type type, const Indices& extents, const Indices& taps, Index count, const Options& options = {},
             Form form = Form::dense) {
    for (std::uint64_t seed = first_seed(); seed < first_seed() + count * rounds(); ++seed) {
      Random dice(seed);
      Case c{.input = Array(type, extents), .options = options, .form = form};
      const Index width = extents[extents.size() - 1];
      HostileSamples samples(seed, c.input.size() / width, width, has_doubles(type));
      for (Index i = 0; i < c.input.size(); ++i)
        c.input.set(i,
                    static_cast<long double>(samples.next()) * Value(1, is_complex(type) ? dice.fraction() + 0.1 : 0));
      const bool is_bell = dice.chance(0.6);
      if (form == Form::separable) {
        for (const Index length : taps) c.weights.push_back(weights(dice, type, length, is_bell));
      } else {
        c.weights = {weights(dice, type, taps, is_bell)};
      }
      c.options.boundary = dice.one_of(
          {Boundary::constant, Boundary::constant, Boundary::nearest, Boundary::wrap, Boundary::odd_reflect});
      c.options.fill = dice.one_of({0.0, 0.0, 1e20, -1e-20});
      c.options.extent = dice.one_of({Extent::same, Extent::full});
      c.planned = dice.chance(0.5);
      if (!takes_fft(c)) c.options.method = Method::fft;
      EXPECT_TRUE(is_local(c)) << "seed " << seed;
    }
  }

  /// Random ones, or real ones that fall from 1 to next to nothing.
  static Array weights(Random& dice, Type type, const Indices& taps, bool is_bell) {
    if (!is_bell) return dice.reals(type, taps);
    Array bell(has_doubles(type) ? Type::float64 : Type::float32, taps);
    for (Index i = 0; i < bell.size(); ++i) bell.set(i, std::exp(-30 * std::pow(2.0L * i / bell.size() - 1, 2)));
    return bell;
  }
};

TEST_P(Accuracy, OfImages) { check(Type::float32, {200, 260}, {21, 23}, 16); }
TEST_P(Accuracy, OfImagesInDouble) { check(Type::float64, {120, 150}, {21, 21}, 8); }
TEST_P(Accuracy, OfComplexImages) { check(Type::complex64, {100, 130}, {19, 21}, 6); }
TEST_P(Accuracy, OfWideFilters) { check(Type::float32, {190, 210}, {45, 63}, 6); }
TEST_P(Accuracy, OfSignals) { check(Type::float32, {40'000}, {1500}, 10); }
TEST_P(Accuracy, OfSmallBatches) { check(Type::float32, {24, 32, 32}, {21, 21}, 6, {.axes = {1, 2}}); }
TEST_P(Accuracy, OfChannels) { check(Type::float32, {3000, 8}, {701}, 6, {.axes = 0}); }
TEST_P(Accuracy, OfBanks) { check(Type::float32, {3, 70, 90}, {3, 21, 21}, 4, {.axes = {1, 2}}, Form::bank); }
TEST_P(Accuracy, OfStridesAndDilations) {
  check(Type::float32, {150, 160}, {13, 11}, 8, {.stride = {2, 3}, .dilation = {3, 2}, .method = Method::fft});
}
TEST_P(Accuracy, OfSeparableFilters) { check(Type::float32, {40, 1500}, {9, 2501}, 4, {}, Form::separable); }

// No block of a GPU holds these.
TEST_P(Accuracy, OfVolumes) { check(Type::float32, {36, 40, 44}, {17, 17, 17}, 6); }
TEST_P(Accuracy, OfVeryLongFilters) {
  check(Type::float64, {50'000}, {17'000}, 6, {.stride = 5, .method = Method::fft});
}

TEST_P(Accuracy, ANoDataValueStaysInItsFootprint) {
  Case c{.input = Array(Type::float32, {2500, 2500}, 15),
         .weights = {Array(Type::float32, {21, 21}, 1.0L / 441)},
         .options = {.boundary = Boundary::nearest}};
  c.input.set(100 * 2500 + 100, 1e20L);
  EXPECT_TRUE(takes_fft(c));
  const Array result = result_of(target(), c);
  Index others = 0;
  for (Index i = 0; i < result.size(); ++i) others += std::abs(result[i].real() - 15) > 1e-3 ? 1 : 0;
  EXPECT_EQ(others, 441);
}

/// At the rim of a hole, little weight is present, and a transform's error would be divided by it.
TEST_P(Accuracy, OfRenormalizedSums) {
  for (const Index hole : {0, 70}) {
    Case c{.input = random.reals(Type::float32, {600, 700}),
           .weights = {weights(random, Type::float32, {41, 41}, true)},
           .options = {.boundary = Boundary::reflect, .missing = Missing::renormalize}};
    for (Index i = 0; i < c.input.size(); ++i) {
      if ((i / 700 < hole && i % 700 < hole) || random.chance(1e-3)) c.input.set(i, not_a_number);
    }
    EXPECT_TRUE(takes_fft(c));
    EXPECT_TRUE(equal(result_of(target(), c), exact_sums(c), 1e-5 * static_cast<double>(weight_of(c).first))) << hole;
  }
}

TEST_P(Accuracy, TheEndsOfTheRangeAreNoDifferent) {
  for (const auto& [sample, weight] : {std::pair{3e38L, 1e-3L}, {1e-37L, 1.0L}, {1e-30L, 1e35L}, {1e30L, 1e-38L}}) {
    EXPECT_TRUE(is_local({.input = Array(Type::float32, {90, 90}, sample),
                          .weights = {Array(Type::float32, {21, 21}, weight)},
                          .options = {.method = Method::fft}}));
  }
}

/// The direct kernels' own bits show that they did all the work.
TEST_P(Accuracy, GivesWayToDirectSumsWhereTransformsCannotPay) {
  const Index side = kind().on_gpu ? 2900 : 700;
  for (const Indices& taps : {Indices{21, 21}, Indices{1, 1500}, Indices{1, kind().on_gpu ? 20'000 : 2100}}) {
    const Indices extents = taps[0] > 1 ? Indices{side, side} : Indices{1, taps[1] > 2100 ? 40'000'000 : side * side};
    Case c{.input = Array(Type::float32, extents), .weights = {random.reals(Type::float32, taps)}, .planned = true};
    // Each step is a level down. The narrower the vectors of direct sums are, the more levels FFT can afford.
    const Index step = taps[1] / (kind().on_gpu ? 4 : 10);
    auto* const samples = reinterpret_cast<float*>(c.input.data());
    for (Index i = 0; i < c.input.size(); ++i) {
      samples[i] =
          std::ldexp(static_cast<float>(1 + random.fraction()), 100 - 6 * static_cast<int>(i % extents[1] / step % 32));
    }
    EXPECT_TRUE(takes_fft(c));
    const Array automatic = result_of(target(), c);
    c.options.method = Method::direct;
    EXPECT_EQ(std::memcmp(automatic.data(), result_of(target(), c).data(), automatic.size() * sizeof(float)), 0)
        << to_string(c);
  }
}

TEST_P(Accuracy, HasTheSameBitsInEachRun) {
  for (const Indices& taps : {Indices{45, 45}, Indices{131, 131}}) {
    Case c{.input = random.reals(Type::float32, {300, 300}), .weights = {random.reals(Type::float32, taps)}};
    for (int n = 0; n < 40; ++n) c.input.set(random.between(0, c.input.size() - 1), 1e6 * (1 + random.fraction()));
    EXPECT_TRUE(is_local(c));
    EXPECT_TRUE(gives(c, result_of(target(), c)));
  }
}

/// On samples that scouts take as they are, on some that cost them more, and on some that they give up.
TEST_P(Accuracy, EachOutputIsAddedToOnce) {
  const Index side = kind().on_gpu ? 2600 : 500;
  for (const auto& [extent, taps] : {std::pair<Index, Index>{200, 63}, {side, 21}, {side / 2, 131}}) {
    Case c{.input = Array(Type::float32, {extent, extent}, 1),
           .weights = {Array(Type::float32, {taps, taps}, 1)},
           .options = {.alpha = 0, .beta = 2},
           .before = Array(Type::float32, {extent, extent}, 3)};
    const Array expected(Type::float32, {extent, extent}, 6);
    EXPECT_TRUE(takes_fft(c));
    EXPECT_TRUE(gives(c, expected));
    for (const Index share : {20, 1}) {
      for (Index i = 0; i < c.input.size() / share; ++i)
        c.input.set(i, i % extent < 60 ? 0 : std::pow(10.0, -(i % extent * 4 / taps % 30)));
      EXPECT_TRUE(gives(c, expected));
    }
  }
}

/// Scouts with a NaN are done after the rehearsal, and the others in it.
TEST_P(Accuracy, EveryTileOfALargeArrayIsDone) {
  const Index side = kind().on_gpu ? 2900 : 700;
  Case c{.input = Array(Type::float32, {side, side}, 2),
         .weights = {Array(Type::float32, {25, 25}, 0.25)},
         .options = {.boundary = Boundary::nearest},
         .tolerance = 1e-5};
  for (int n = 0; n < 100; ++n) c.input.set(random.between(0, c.input.size() - 1), not_a_number);
  EXPECT_TRUE(takes_fft(c));
  Case direct = c;
  direct.options.method = Method::direct;
  EXPECT_TRUE(gives(c, result_of(target(), direct)));
}

FALTUNG_TEST_ON(streams, Accuracy);

}  // namespace
}  // namespace faltung::test
