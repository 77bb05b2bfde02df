// Element types that the compiled engines do not know.
#include "interface/kokkos_fixture.hpp"

namespace faltung::test {
namespace {

#define UNUSUAL FALTUNG_KOKKOS_SUITE(UnusualTypes)
class UNUSUAL : public WithKokkos {};

/// Has + and *, and nothing else.
struct Pair {
  double first;
  double second;

  KOKKOS_FUNCTION friend Pair operator+(Pair a, Pair b) { return {a.first + b.first, a.second + b.second}; }
  KOKKOS_FUNCTION friend Pair operator*(double w, Pair a) { return {w * a.first, w * a.second}; }
};

/// A value and its derivative.
struct Dual {
  double first = 0;
  double second = 0;

  Dual() = default;
  KOKKOS_FUNCTION Dual(double value, double slope = 0) : first(value), second(slope) {}
  KOKKOS_FUNCTION friend Dual operator+(Dual a, Dual b) { return {a.first + b.first, a.second + b.second}; }
  KOKKOS_FUNCTION friend Dual operator*(Dual a, Dual b) {
    return {a.first * b.first, a.first * b.second + a.second * b.first};
  }
  KOKKOS_FUNCTION friend Dual operator-(Dual a) { return {-a.first, -a.second}; }
  KOKKOS_FUNCTION friend bool operator==(Dual a, Dual b) { return a.first == b.first && a.second == b.second; }
};

template <class T>
using Line = Kokkos::View<T*>;

template <class T>
Line<T> line_of(std::vector<T> values) {
  const Line<T> line("line", values.size());
  Kokkos::deep_copy(line, Kokkos::View<T*, Kokkos::HostSpace>(values.data(), values.size()));
  return line;
}

/// Both members of each element in turn.
template <class View>
std::vector<double> members(const View& view) {
  const auto copy = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  std::vector<double> all;
  for (std::size_t i = 0; i < copy.size(); ++i) all.insert(all.end(), {copy.data()[i].first, copy.data()[i].second});
  return all;
}

using Members = std::vector<double>;

TEST_F(UNUSUAL, AsWeightsNeedThePlanThatKnowsThem) {
  const Kokkos::DefaultHostExecutionSpace exec;
  long double tap = 3;
  double x = 2;
  double y = 0;
  auto typed = plan_correlate(exec, tensor(&x, 1), tensor(&tap, 1), tensor(&y, 1));
  typed(exec, tensor(&x, 1), tensor(&y, 1));
  const Plan<> any = std::move(typed);
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"Plan<>"}, [&] { any(exec, tensor(&x, 1), tensor(&y, 1)); }));
  EXPECT_EQ(y, 6);
}

TEST_F(UNUSUAL, NeedOnlyASumAndAProduct) {
  const auto values = line_of<Pair>({{1, 10}, {2, 20}, {3, 30}});
  const auto taps = line_of<double>({1, 2, 3});
  EXPECT_EQ(members(correlate(Exec(), values, taps)), (Members{8, 80, 14, 140, 8, 80}));

  convolve(Exec(), values, taps, values, {.boundary = Boundary::wrap, .alpha = 2, .beta = -1});
  EXPECT_EQ(members(values), (Members{25, 250, 18, 180, 23, 230}));
}

TEST_F(UNUSUAL, WhatATypeLacksIsAnError) {
  const auto values = line_of<Pair>({{1, 10}, {2, 20}});
  const auto output = line_of<Pair>({{7, 7}, {7, 7}});
  const auto taps = line_of<double>({1, 2, 3});
  const auto refuses = [&](const Options& options, const std::vector<std::string>& words) {
    EXPECT_TRUE(throws(ErrorCode::unsupported, words, [&] { correlate(Exec(), values, taps, output, options); }));
    EXPECT_TRUE(
        throws(ErrorCode::unsupported, words, [&] { (void)plan_correlate(Exec(), values, taps, output, options); }));
  };
  refuses({.fill = 1}, {"fill", "constructed from a number"});
  refuses({.boundary = Boundary::odd_reflect}, {"odd boundary", "negated"});
  refuses({.alpha = std::complex<double>(0, 1)}, {"alpha", "complex"});
  refuses({.missing = Missing::renormalize}, {"renormalize"});
  EXPECT_EQ(members(output), (Members{7, 7, 7, 7}));
}

TEST_F(UNUSUAL, DualWeightsGiveDerivativesWithRespectToTheFilter) {
  const auto values = line_of<double>({1, 2, 3});
  const auto resident = line_of<Dual>({{1, 1}, {2, 0}, {3, 0}});
  const Options options{.boundary = Sides{Boundary::odd_reflect, Boundary::constant}, .fill = 5};
  const Members expected{7, -1, 14, 1, 23, 2};
  EXPECT_EQ(members(correlate(Exec(), values, resident, options)), expected);

  const Dual on_host[] = {{1, 1}, {2, 0}, {3, 0}};
  EXPECT_EQ(members(correlate(Exec(), values, tensor(on_host, {3}), options)), expected);
}

TEST_F(UNUSUAL, EveryFormOfFilterTakesThem) {
  const Kokkos::View<Dual**, Kokkos::LayoutRight> image("image", 2, 2);
  Kokkos::deep_copy(image, Dual(1, 1));
  const auto taps = line_of<Dual>({{0, 0}, {2, 1}, {1, 0}});
  const auto plain = line_of<double>({1, 1, 1});
  EXPECT_EQ(members(correlate(Exec(), image, separable(taps, plain))), (Members{6, 8, 6, 8, 4, 6, 4, 6}));
  EXPECT_EQ(members(correlate(Exec(), image, star(taps, plain))), (Members{5, 6, 5, 6, 4, 5, 4, 5}));
  EXPECT_EQ(members(correlate(Exec(), image, sparse(taps),
                              {.axes = {1}, .fill = __builtin_nan(""), .window = {{0, 2}, {0, 1}}})),
            (Members{3, 4, 0, 0, 3, 4, 0, 0}));
}

TEST_F(UNUSUAL, AnUntypedPlanServesStandardWeightsAndRefusesOthers) {
  const auto values = line_of<Dual>({{1, 1}, {2, 0}});
  const auto output = line_of<Dual>({{7, 7}, {7, 7}});
  const Plan<> typeless = plan_correlate(Exec(), values, line_of<Dual>({{3, 1}}), output);
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"Plan<>", "keep the type"}, [&] { typeless(Exec(), values, output); }));
  EXPECT_EQ(members(output), (Members{7, 7, 7, 7}));

  const Plan<> whole = plan_correlate(Exec(), values, line_of<short>({3}), output);
  whole(Exec(), values, output);
  EXPECT_EQ(members(output), (Members{3, 3, 6, 0}));
}

#if !defined(__CUDACC__) && !defined(__HIP__)  // a GPU has no long double
TEST_F(UNUSUAL, LongDoublesKeepTheirPrecision) {
  const long double tiny = std::numeric_limits<long double>::epsilon();
  const auto values = line_of<long double>({1, tiny, 2.5});
  const auto taps = line_of<double>({1, 1});
  EXPECT_EQ(correlate(Exec(), values, taps, {.extent = Extent::valid})(0), 1 + tiny);

  const auto rounded = line_of<signed char>({1, 1, 1});
  correlate(Exec(), values, line_of<double>({100}), rounded, {.beta = 0.5});
  EXPECT_EQ(std::vector<int>(rounded.data(), rounded.data() + 3), (std::vector<int>{100, 0, 127}));

  const auto wide = line_of<long double>({tiny, tiny});
  correlate(Exec(), taps, line_of<float>({1}), wide, {.beta = 1});
  EXPECT_EQ(wide(1), 1 + tiny);
}
#endif

}  // namespace
}  // namespace faltung::test
