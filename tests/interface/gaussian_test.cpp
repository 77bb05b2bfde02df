#include <faltung/gaussian.hpp>

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <span>

#include <faltung/convolution.hpp>

namespace faltung {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::span<const double> taps_of(const Tensor<double>& filter) { return {filter.data(), filter.buffer().size()}; }

TEST(Gaussian, ReachesFourSigmaAndAddsUpToOne) {
  const auto bell = gaussian(1.5);
  ASSERT_EQ(bell.extents(), Indices{13});
  EXPECT_NEAR(std::reduce(taps_of(bell).begin(), taps_of(bell).end()), 1, 1e-15);
  EXPECT_NEAR(taps_of(bell)[9] / taps_of(bell)[6], std::exp(-2), 1e-15);
  EXPECT_EQ(gaussian<float>(1.5, 0, 2).extents(), Indices{5});
  EXPECT_THAT(taps_of(gaussian(1e-300, 0, 1)), testing::ElementsAre(0, 1, 0));
}

TEST(Gaussian, DifferentiatesWhenConvolved) {
  double factorial = 1;
  for (int order = 1; order <= 4; factorial *= ++order) {
    std::vector<double> power;
    for (int x = -20; x <= 20; ++x) power.push_back(std::pow(x, order));
    const auto derivative =
        convolve(calling_thread(), tensor(power.data(), {41}), gaussian(2, order, 20), {.extent = Extent::valid});
    EXPECT_THAT(taps_of(derivative), testing::ElementsAre(DoubleNear(factorial, 1e-10)));
  }
}

TEST(Gaussian, RefusesWhatHasNoMeaning) {
  for (const double sigma : {0.0, -1.0, double{NAN}, double{INFINITY}})
    EXPECT_THAT([&] { (void)gaussian(sigma); }, ThrowsMessage<Error>(HasSubstr("sigma")));
  EXPECT_THAT([] { (void)gaussian(1, -1); }, ThrowsMessage<Error>(HasSubstr("order")));
  EXPECT_THAT([] { (void)gaussian(1, 0, -1); }, ThrowsMessage<Error>(HasSubstr("radius")));
  EXPECT_THAT([] { (void)gaussian(1e300); }, ThrowsMessage<Error>(HasSubstr("radius")));
}

}  // namespace
}  // namespace faltung
