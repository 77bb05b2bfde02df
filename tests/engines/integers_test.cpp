// Integer sums are exact, and then saturate.
#include "support/fixture.hpp"
#include "support/geometry.hpp"

namespace faltung::test {
namespace {

using enum detail::ElementType;

constexpr long double two_to(int n) { return n == 0 ? 1 : 2 * two_to(n - 1); }  // NOLINT(misc-no-recursion)
constexpr long double top = two_to(63);

Case valid(Type samples, const std::vector<Value>& x, Type weights, const std::vector<Value>& w, Type output) {
  return {.input = Array::line(x, samples),
          .weights = {Array::line(w, weights)},
          .options = {.extent = Extent::valid},
          .output_type = output};
}

class Integers : public OnTarget {
 protected:
  /// The host narrows the sums by the weights' values where it can see them.
  testing::AssertionResult always_gives(Case c, const std::vector<Value>& values) {
    const Array expected = Array::of(*c.output_type, expected_extents(c), values);
    for (const int way : {0, 1, 2}) {
      c.resident_weights = way > 0;
      c.planned = way == 2;
      if (auto result = gives(c, expected); !result) return result;
    }
    return testing::AssertionSuccess();
  }
};

TEST_P(Integers, Uint64KeepsItsUpperHalf) {
  EXPECT_TRUE(always_gives(valid(uint64, {top + 5, 2 * top - 1}, int8, {1}, uint64), {top + 5, 2 * top - 1}));
  EXPECT_TRUE(always_gives(valid(uint64, {top + 5, top + 12, top + 3}, int8, {-1, 1}, int8), {7, -9}));
  EXPECT_TRUE(always_gives(valid(uint8, {1, 0}, uint64, {2 * top - 2}, uint64), {2 * top - 2, 0}));
  EXPECT_TRUE(
      always_gives(valid(uint32, {two_to(32) - 1}, uint32, {two_to(32) - 1}, uint64), {2 * top - two_to(33) + 1}));
}

TEST_P(Integers, SumsSaturateAndDoNotWrap) {
  const Case c = valid(int64, {top / 2, top / 2, top / 2, -top, -top, -top}, int8, {1, 1, 1}, int64);
  EXPECT_TRUE(always_gives(c, {top - 1, 0, -top, -top}));
  EXPECT_TRUE(always_gives(valid(int64, {-top, -top, 5}, int64, {-top, -top}, uint64), {2 * top - 1, 2 * top - 1}));
  EXPECT_TRUE(always_gives(valid(int64, {-top, -top}, int64, {-top, -top}, float32), {two_to(127)}));
  EXPECT_TRUE(always_gives(valid(uint64, {top + 1024, 1}, int8, {1, 1}, float64), {top + 2048}));  // just over a tie
}

TEST_P(Integers, HugeTermsCancelExactly) {
  const Type type = Type::uint64;
  Case c = valid(type, {2 * top - 1, 2 * top - 2, 2 * top - 4}, Type::int64, {top / 4, -top / 4}, type);
  EXPECT_TRUE(always_gives(c, {top / 4, top / 2}));

  c.input = Array::of(type, {2, 2, 2}, {top, top, top, top, top, top, top, top + 1});
  c.weights = std::vector(3, Array::line({-two_to(60), two_to(60)}, Type::int64));
  c.form = Form::separable;
  c.output_type = Type::float64;
  EXPECT_TRUE(always_gives(c, {two_to(180)}));

  c.input = Array(Type::int8, {1, 1, 1}, 1);
  c.weights = std::vector(3, Array::line({top - 1}, Type::int64));
  c.form = Form::star;
  EXPECT_TRUE(always_gives(c, {3 * top}));
}

TEST_P(Integers, FillAlphaAndBetaAreExactToo) {
  Case c = valid(uint8, {1, 2}, int8, {1, 1}, uint64);
  c.options = {.fill = ~0ULL - 1};
  EXPECT_TRUE(always_gives(c, {2 * top - 1, 3}));
  c.options = {.alpha = 1LL << 62};
  EXPECT_TRUE(always_gives(c, {top / 2, 3 * top / 2}));
  c.options = {.alpha = -1, .beta = 1};
  c.before = Array::line({2 * top - 1, 2}, uint64);
  EXPECT_TRUE(always_gives(c, {2 * top - 2, 0}));
  c.options = {.beta = 4};
  c.output_type = int64;
  c.before = Array::line({top / 2, -top / 4}, int64);
  EXPECT_TRUE(always_gives(c, {top - 1, -top + 3}));

  c = valid(int64, {-top}, int8, {1, 0}, uint64);
  c.options = {.boundary = Boundary::odd_reflect};
  EXPECT_TRUE(always_gives(c, {top}));
}

/// Large enough for tiles, with values that int64 holds and with values that it does not.
TEST_P(Integers, DifferencesOfLargeSamplesOnTiles) {
  for (const long double base : {0.0L, two_to(40), two_to(62), top + 77}) {
    const Array small = random.integers(Type::uint8, {70, 90}, 0, 200);
    Case c{.input = small,
           .weights = {Array::of(Type::int32, {3, 3}, {0, 1, 0, 1, -4, 1, 0, 1, 0})},
           .options = {.boundary = Boundary::mirror},
           .output_type = Type::int64};
    const Array expected = reference(c);
    c.input = Array(Type::uint64, small.extents());
    for (Index i = 0; i < small.size(); ++i) c.input.set(i, small[i] + base);
    c.planned = true;
    EXPECT_TRUE(gives(c, expected));

    c.output_type = Type::uint64;
    const Staged apart(target(), c);
    const Placed both(target(), c.input, {}, Role::output);
    target().call(c.op, both.view(), apart.filter, both.view(), c.options);
    EXPECT_TRUE(equal(both.read(), expected.as(Type::uint64)));
  }
}

TEST_P(Integers, WideSamplesAreNotRoundedToFloat) {
  for (const Type type : {Type::int32, Type::uint32, Type::int64, Type::uint64}) {
    EXPECT_TRUE(always_gives(
        valid(type, {1'700'000'000, 1'700'000'001, 1'700'000'003}, Type::float32, {-1, 1}, Type::float32), {1, 2}));
  }
}

FALTUNG_TEST_ON(all, Integers);

}  // namespace
}  // namespace faltung::test
