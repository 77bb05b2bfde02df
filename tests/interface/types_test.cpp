// Element types: the type of the sums, and what the load and the store do.
#include <cstring>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

/// Element i has the bits i.
Array all_bit_patterns(Type type) {
  Array array(type, 65'536);
  for (Index i = 0; i < array.size(); ++i) {
    const auto bits = static_cast<std::uint16_t>(i);
    std::memcpy(array.data() + 2 * i, &bits, 2);
  }
  return array;
}

/// The values of type `wide` that decide rounding to `narrow`: each narrow number, each midpoint between neighbours,
/// and the wide numbers next to a midpoint. Past the largest number, the next power of two is the neighbour.
Array rounding_cases(Type narrow, Type wide) {
  const Array numbers = all_bit_patterns(narrow);
  std::vector<Value> values{not_a_number, infinity, -infinity, 0x1p127, 0x1p-149};
  for (Index i = 0; i < numbers.size(); ++i) {
    const long double number = numbers[i].real();
    if (!std::isfinite(number)) continue;
    const long double next = numbers[i + 1].real();
    const long double middle = number + (std::isinf(next) ? number - numbers[i - 1].real() : next - number) / 2;
    const int digits = wide == Type::float32 ? 23 : 52;
    const long double step = std::ldexp(1.0L, std::max(std::ilogb(middle) - digits, digits == 23 ? -149 : -1074));
    values.insert(values.end(), {number, middle - step, middle, middle + step});
  }
  return Array::line(values, wide);
}

class Types : public OnTarget {
 protected:
  /// A filter of one tap, which leaves the conversions alone.
  static Case copying(const Array& input, Type output, Type weight = Type::float32) {
    return {.input = input, .weights = {Array::line({1}, weight)}, .output_type = output};
  }
};

TEST_P(Types, AnyInputGoesWithAnyWeightsAndOutput) {
  const Index n = all_types.size();
  const Index count = kind().specialize == Specialize::always ? 2 * n : 2 * n * n;
  EXPECT_TRUE(all_match_reference(count, [&](Index i) {
    const Type input = all_types.at(i % n);
    const Type weight = i % (2 * n) < n ? Type::float32 : all_types.at((i + i / n / 2 + 5) % n);
    Type output = all_types.at((i + i / n / 2) % n);
    if ((is_complex(input) || is_complex(weight)) && !is_complex(output)) output = all_types.at(n - 1 - i / n % 2);
    Random draw(i);
    return Case{.input = draw.integers(input, {9, 150}, -100, 100),
                .weights = {draw.integers(weight, {3, 3}, -3, 3, is_integral(weight) ? 1 : 0.5)},
                .options = {.boundary = {Boundary::odd_reflect, Boundary::constant}, .fill = -300},
                .output_type = output};
  }));
}

TEST_P(Types, CorrelateConjugatesAndConvolveDoesNot) {
  for (const Type type : {Type::complex64, Type::complex128}) {
    Case c{.input = Array::line({{0, 1}}, type), .weights = {Array::line({{0, 2}}, type)}};
    EXPECT_TRUE(gives(c, Array::line({2}, type)));
    c.op = Op::convolve;
    EXPECT_TRUE(gives(c, Array::line({-2}, type)));
    c.op = Op::correlate;
    c.options.conjugate = false;
    EXPECT_TRUE(gives(c, Array::line({-2}, type)));
  }
}

TEST_P(Types, RealWeightsKeepTheComplexPartsApart) {
  // A weight with an imaginary 0 would turn the infinity into a NaN in the other part.
  const Array input = Array::line({{infinity, 3}}, Type::complex64);
  EXPECT_TRUE(gives(copying(input, Type::complex64), input));
}

TEST_P(Types, ARealSumAddsToAComplexOutput) {
  Case c = copying(Array::line({5}), Type::complex64);
  c.before = Array::line({{1, 2}}, Type::complex64);
  EXPECT_TRUE(gives(c, Array::line({5}, Type::complex64)));
  c.options.beta = 2;
  EXPECT_TRUE(gives(c, Array::line({{7, 4}}, Type::complex64)));
  c.input.set(0, infinity);
  EXPECT_TRUE(gives(c, Array::line({{infinity, 4}}, Type::complex64)));
}

TEST_P(Types, WideIntegersAreExact) {
  const std::int64_t wide = (std::int64_t{1} << 62) + 1;
  const Array input = Array::line({wide}, Type::int64);
  EXPECT_TRUE(gives(copying(input, Type::int64, Type::int32), input));

  Case c{
      .input = Array::line({1}, Type::int64), .weights = {Array::line({1, 1}, Type::int64)}, .options = {.fill = wide}};
  EXPECT_TRUE(gives(c, Array::line({wide + 1}, Type::int64)));
  c.options = {.alpha = wide, .beta = 1 - wide};
  c.before = c.input;
  EXPECT_TRUE(gives(c, c.input));
}

TEST_P(Types, SumsAreKeptInTheCommonTypeOfInputAndWeights) {
  const auto sum = [](const std::vector<Value>& samples, Type input, Type weight) {
    return Case{.input = Array::line(samples, input),
                .weights = {Array(weight, 2, 1)},
                .options = {.extent = Extent::valid},
                .output_type = Type::float64};
  };
  const auto exactly = [](long double value) { return Array::line({value}, Type::float64); };
  EXPECT_TRUE(gives(sum({2048, 1}, Type::half, Type::half), exactly(2049)));
  EXPECT_TRUE(gives(sum({256, 1}, Type::bfloat16, Type::bfloat16), exactly(257)));
  EXPECT_TRUE(gives(sum({0x1p24, 1}, Type::float32, Type::float32), exactly(0x1p24)));
  EXPECT_TRUE(gives(sum({0x1p24, 1}, Type::float32, Type::float64), exactly(0x1p24 + 1)));
  EXPECT_TRUE(gives(sum({0x1p24, 1}, Type::int32, Type::float32), exactly(0x1p24 + 1)));
  EXPECT_TRUE(gives(sum({0x1p32 - 1, 0x1p32 - 1}, Type::uint32, Type::uint8), exactly(0x1p33 - 2)));
}

TEST_P(Types, FactorsMayDifferInType) {
  for (const Form form : {Form::separable, Form::star}) {
    EXPECT_TRUE(
        matches_reference({.input = random.integers(Type::int16, {9, 70}),
                           .weights = {random.integers(Type::int8, 3), random.integers(Type::float64, 5, -9, 9, 0.25)},
                           .form = form,
                           .output_type = Type::float32}));
  }
}

FALTUNG_TEST_ON(all, Types);

class Conversions : public Types {};

TEST_P(Conversions, IntegerOutputsSaturateAndDoNotWrap) {
  Case c{.input = Array(Type::uint8, 3, 200),
         .weights = {Array(Type::uint8, 3, 1)},
         .options = {.boundary = Boundary::reflect}};
  EXPECT_TRUE(gives(c, Array(Type::uint8, 3, 255)));
  c.output_type = Type::int32;
  EXPECT_TRUE(gives(c, Array(Type::int32, 3, 600)));
  c.output_type = Type::uint64;
  c.options.alpha = -1;
  EXPECT_TRUE(gives(c, Array(Type::uint64, 3, 0)));
}

TEST_P(Conversions, IntegerOutputsRoundAndDoNotTruncate) {
  const Array white(Type::uint8, 20, 255);
  EXPECT_TRUE(
      gives({.input = white, .weights = {Array(Type::float32, 7, 1.0 / 7)}, .options = {.boundary = Boundary::reflect}},
            white));
  const Array halves =
      Array::line({-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.75, 126.5, 127.5, -128.5, not_a_number, -infinity});
  EXPECT_TRUE(
      gives(copying(halves, Type::int8), Array::line({-2, -2, 0, 0, 2, 2, 3, 126, 127, -128, 0, -128}, Type::int8)));
}

TEST_P(Conversions, EachIntegerTypeRoundsAtItsLimits) {
  std::vector<Value> values{not_a_number, infinity, -infinity, 0.49999997, 0.49999999999999994};
  for (const int power : {0, 7, 8, 15, 16, 22, 23, 24, 31, 32, 51, 52, 53, 63, 64, 100}) {
    for (const long double step : {-1025.0L, -1.5L, -1.0L, -0.75L, -0.5L, 0.0L, 0.5L, 1.0L, 1.5L}) {
      values.insert(values.end(), {std::ldexp(1.0L, power) + step, -std::ldexp(1.0L, power) - step});
    }
  }
  const std::array sums{Type::float32, Type::float64, Type::int64};
  EXPECT_TRUE(all_match_reference(8 * 3, [&](Index i) {
    return copying(Array::line(values, sums.at(i / 8)), all_types.at(i % 8), sums.at(i / 8));
  }));
}

TEST_P(Conversions, ASeparableFilterRoundsOnce) {
  const Array ones(Type::uint8, {4, 40}, 1);
  EXPECT_TRUE(
      gives({.input = ones, .weights = {Array::line({4}), Array::line({0.25})}, .form = Form::separable}, ones));
  EXPECT_TRUE(
      gives({.input = ones, .weights = {Array::line({0x1p-10}), Array::line({1024})}, .form = Form::separable}, ones));
}

TEST_P(Conversions, EverySixteenBitFloatLoadsAndStores) {
  for (const Type narrow : {Type::half, Type::bfloat16}) {
    const Array numbers = all_bit_patterns(narrow);
    EXPECT_TRUE(gives(copying(numbers, Type::float32), numbers.as(Type::float32)));
    for (const Type wide : {Type::float32, Type::float64}) {
      const Array cases = rounding_cases(narrow, wide);
      EXPECT_TRUE(gives(copying(cases, narrow), cases.as(narrow)));
    }
  }
}

FALTUNG_TEST_ON(all, Conversions);

template <class Narrow>
void check_conversions(Type type) {
  const Array numbers = all_bit_patterns(type);
  Array widened(Type::float32, numbers.extents());
  for (Index i = 0; i < numbers.size(); ++i) {
    Narrow number;
    std::memcpy(static_cast<void*>(&number), numbers.data() + 2 * i, 2);
    widened.set(i, static_cast<float>(number));
  }
  EXPECT_TRUE(equal(widened, numbers));

  const Array cases = rounding_cases(type, Type::float64);
  Array narrowed(type, cases.extents());
  for (Index i = 0; i < cases.size(); ++i) {
    const Narrow number(static_cast<double>(cases[i].real()));
    std::memcpy(narrowed.data() + 2 * i, &number, 2);
  }
  EXPECT_TRUE(equal(narrowed, cases.as(type)));
}

TEST(StorageTypes, HalfConvertsExactly) {
  EXPECT_EQ(all_bit_patterns(Type::half)[0x7bff], Value(65'504));
  check_conversions<Half>(Type::half);
}

TEST(StorageTypes, BFloat16ConvertsExactly) {
  EXPECT_EQ(all_bit_patterns(Type::bfloat16)[0xbfc0], Value(-1.5));
  check_conversions<BFloat16>(Type::bfloat16);
}

}  // namespace
}  // namespace faltung::test
