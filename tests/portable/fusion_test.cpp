// Sources and sinks through the public interface.
#include "interface/kokkos_fixture.hpp"

namespace faltung::test {
namespace {

#define FUSION FALTUNG_KOKKOS_SUITE(Fusion)
class FUSION : public WithKokkos {};

template <class T, class Layout = Kokkos::LayoutRight>
using Volume = Kokkos::View<T***, Layout>;
template <class T>
using Line = Kokkos::View<T*>;

/// Reads a View, or gives a NaN for an index out of range.
struct Checked {
  Volume<double> values;

  KOKKOS_FUNCTION double operator()(Index i, Index j, Index k) const {
    const Index at[] = {i, j, k};
    for (int a = 0; a < 3; ++a) {
      if (at[a] < 0 || at[a] >= static_cast<Index>(values.extent(a))) return __builtin_nan("");
    }
    return values(i, j, k);
  }
};

/// Writes a View, and counts the calls for each element.
struct Counted {
  Volume<double> values;
  Volume<int> calls;

  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k, double sum) const {
    values(i, j, k) = sum;
    Kokkos::atomic_add(&calls(i, j, k), 1);
  }
};

template <class View>
View view_like(const Indices& extents) {
  return View("view", extents[0], extents[1], extents[2]);
}

/// A View that is never read, whose axes lie in memory in `order`.
Volume<double, Kokkos::LayoutStride> outline(const Indices& extents, const Indices& order, double* data) {
  Index strides[3];
  Index stride = 1;
  for (int n = 2; n >= 0; --n) strides[order[n]] = std::exchange(stride, stride * extents[order[n]]);
  return Volume<double, Kokkos::LayoutStride>(
      data, Kokkos::LayoutStride(extents[0], strides[0], extents[1], strides[1], extents[2], strides[2]));
}

Plan<> plan_for(Case& c, const auto& input, const auto& output) {
  std::vector<Tensor<double>> parts;
  for (Array& part : c.weights) parts.push_back(tensor(reinterpret_cast<double*>(part.data()), part.extents()));
  const auto plan = [&](const auto& filter) -> Plan<> {
    if (c.op == Op::convolve) return plan_convolve(Exec(), input, filter, output, c.options);
    return plan_correlate(Exec(), input, filter, output, c.options);
  };
  switch (c.form) {
    case Form::separable: return plan(separable(parts));
    case Form::star: return plan(star(parts));
    case Form::sparse: return plan(sparse(parts[0]));
    case Form::bank: return plan(bank(parts[0], c.bank_axis));
    default: return plan(parts[0]);
  }
}

Array calls_expected(const Indices& extents, const Options& options) {
  Array calls(Type::int32, extents, 1);
  Indices at = zeros_like(extents);
  for (Index n = 0; n < calls.size() && !options.window.empty(); ++n, advance(at, extents)) {
    for (int a = 0; a < 3; ++a) {
      if (at[a] < options.window[a].begin || at[a] >= options.window[a].end) calls.set(n, 0);
    }
  }
  return calls;
}

TEST_F(FUSION, FunctorsGetTheCallersIndicesInAnyCall) {
  for (Index n = 0; n < 150 * rounds(); ++n) {
    Case c = random_case(first_seed() + n, {.ranks = {3, 4}, .filtered = {1, 4}, .samples = 8000, .extras = 0.4});
    c.input = c.input.as(Type::float64);
    for (Array& part : c.weights) part = part.as(Type::float64);
    c.output_type = Type::float64;
    c.options.beta = 0;
    c.options.method = Method::direct;
    // On a GPU, each plan would compile a native kernel that never runs.
    c.options.engine = detail::portable::is_host<Exec> && n % 2 == 0 ? Engine::automatic : Engine::portable;
    c.before.reset();
    const Array expected = reference(c);
    if (expected.size() == 0 || c.input.size() == 0) continue;
    SCOPED_TRACE(to_string(c));

    const Checked read{filled(view_like<Volume<double>>(c.input.extents()), c.input)};
    const Counted write{filled(view_like<Volume<double>>(expected.extents()), c.initial_output(expected.extents())),
                        view_like<Volume<int>>(expected.extents())};
    const auto input = outline(c.input.extents(), random.permutation(3), read.values.data());
    const auto output = outline(expected.extents(), random.permutation(3), write.values.data());
    plan_for(c, input, output)(Exec(), source(input, read), sink(output, write));
    ASSERT_TRUE(equal(contents(write.values), expected, 1e-9));
    ASSERT_TRUE(equal(contents(write.calls, Type::int32), calls_expected(expected.extents(), c.options)));
  }
}

template <class Field>
struct WaveStep {
  Field u, previous, speed;

  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k, float laplacian) const {
    previous(i, j, k) = 2 * u(i, j, k) - previous(i, j, k) + speed(i, j, k) * laplacian;
  }
};

TEST_F(FUSION, AWaveStepIsOneLaunchWithStaticTaps) {
  using Field = Volume<float, Kokkos::LayoutLeft>;
  const Indices extents{70, 45, 21};
  const auto draw = [&](const Indices& shape) { return random.integers(Type::float32, shape); };
  const Array previous = draw(extents);
  const Array speed = draw(extents);
  Case c{.input = draw(extents), .weights = {draw({9}), draw({5}), draw({3})}, .form = Form::star};
  c.options.boundary = Boundary::wrap;
  c.options.engine = Engine::portable;
  const auto arms =
      star(filled(Kokkos::View<float[9]>("x"), c.weights[0]), filled(Kokkos::View<float[5]>("y"), c.weights[1]),
           filled(Kokkos::View<float[3]>("z"), c.weights[2]));

  for (const bool in_order : {true, false}) {
    c.options.axes = in_order ? Indices{0, 1, 2} : Indices{1, 2, 0};
    const WaveStep<Field> step{filled(view_like<Field>(extents), c.input), filled(view_like<Field>(extents), previous),
                               filled(view_like<Field>(extents), speed)};
    const auto plan = plan_correlate(Exec(), step.u, arms, sink(step.previous, step), c.options);
    EXPECT_EQ(plan.describe().find("static taps") != std::string::npos, in_order) << plan.describe();
    EXPECT_NE(plan.describe().find("launches: 1\n"), std::string::npos);
    plan(Exec(), step.u, sink(step.previous, step));

    Array next = reference(c);
    for (Index n = 0; n < next.size(); ++n) next.set(n, 2.0L * c.input[n] - previous[n] + speed[n] * next[n]);
    EXPECT_TRUE(equal(contents(step.previous, Type::float32), next));
  }
}

struct Squares {
  Line<int> values;
  KOKKOS_FUNCTION int operator()(Index i) const { return values(i) * values(i); }
};

template <class T>
struct Store {
  Line<T> values;
  KOKKOS_FUNCTION void operator()(Index i, T sum) const { values(i) = sum; }
};

/// Tap k is k + 1.
struct Ramp {
  Line<int> calls;
  KOKKOS_FUNCTION int operator()(Index k) const { return Kokkos::atomic_fetch_add(&calls(k), 1) + int(k) + 1; }
};

TEST_F(FUSION, OnAHostTheNativeKernelsSumBetweenTheFunctors) {
  if (!detail::portable::is_host<Exec>) GTEST_SKIP() << "the space is not a host's";
  const Indices extents{50, 61, 70};
  Case c{.input = random.integers(Type::float64, extents), .weights = {random.integers(Type::float64, {3, 4, 2})}};
  c.options.boundary = Boundary::wrap;
  const Array expected = reference(c);
  const Checked read{filled(view_like<Volume<double>>(extents), c.input)};
  const Counted write{view_like<Volume<double>>(extents), view_like<Volume<int>>(extents)};
  const Plan<> plan = plan_for(c, source(read.values, read), sink(write.values, write));
  EXPECT_NE(plan.describe().find("between the functors"), std::string::npos) << plan.describe();
  EXPECT_EQ(plan.workspace_bytes(), 0);
  const auto check = [&](const auto& input, const auto& output) {
    Kokkos::deep_copy(write.values, 0);
    plan(Exec(), input, output);
    EXPECT_TRUE(equal(contents(write.values), expected));
  };
  check(source(read.values, read), sink(write.values, write));
  check(read.values, sink(write.values, write));
  check(source(read.values, read), write.values);
  check(read.values, write.values);
  EXPECT_TRUE(equal(contents(write.calls, Type::int32), Array(Type::int32, extents, 2)));
}

TEST_F(FUSION, AxesOfOneTapDoNotChangeTheKernelBetweenTheFunctors) {
  if (!detail::portable::is_host<Exec>) GTEST_SKIP() << "the space is not a host's";
  const Indices extents{12, 61, 130};
  const Checked read{filled(view_like<Volume<double>>(extents), random.integers(Type::float64, extents))};
  const auto kernel_for = [&](const Indices& taps, const Indices& axes, Index stride) {
    Case c{.input = contents(read.values), .weights = {random.integers(Type::float64, taps)}};
    c.options = {.axes = axes, .boundary = Boundary::reflect, .stride = stride};
    const Array expected = reference(c);
    const auto output = view_like<Volume<double>>(expected.extents());
    const Plan<> plan = plan_for(c, source(read.values, read), output);
    plan(Exec(), source(read.values, read), output);
    EXPECT_TRUE(equal(contents(output), expected)) << to_string(c);
    const std::string text = plan.describe();
    return text.substr(text.find("kernel: "));
  };
  for (const Index stride : {1, 2, 7}) {
    for (const Indices& taps : {Indices{1, 9, 9}, {9, 1, 9}, {9, 9, 1}, {1, 1, 1}}) kernel_for(taps, {0, 1, 2}, stride);
  }
  EXPECT_EQ(kernel_for({1, 9, 9}, {0, 1, 2}, 1), kernel_for({9, 9}, {1, 2}, 1));
}

TEST_F(FUSION, ASourceThatAccumulatesInPlaceHasTheBitsOfSeparateArrays) {
  const Indices extents{5, 30, 40};
  const Array samples = random.reals(Type::float64, extents);
  const auto weights = filled(view_like<Volume<double>>({2, 3, 3}), random.reals(Type::float64, {2, 3, 3}));
  const auto u = filled(view_like<Volume<double>>(extents), samples);
  const auto v = filled(view_like<Volume<double>>(extents), samples);
  for (const auto& output : {v, u})
    correlate(Exec(), source(u, Checked{u}), weights, output, {.alpha = 0.3, .beta = 0.7});
  EXPECT_TRUE(equal(contents(u), contents(v)));
}

TEST_F(FUSION, ASourceAndASinkWorkInPlace) {
  const auto values = filled(Line<int>("values", 4), Array::line({1, 2, 3, 4}, Type::int32));
  const Line<int> calls("calls", 3);
  correlate(Exec(), source(values, Squares{values}), source(calls, Ramp{calls}), sink(values, Store<int>{values}),
            {.alpha = 2});
  EXPECT_TRUE(equal(contents(values, Type::int32), Array::line({28, 72, 140, 82}, Type::int32)));
  EXPECT_TRUE(equal(contents(calls, Type::int32), Array::line({1, 1, 1}, Type::int32)));
}

TEST_F(FUSION, AnUntypedPlanFindsTheTypeOfItsWeights) {
  const auto values = filled(Line<int>("values", 3), Array::line({4097, 2, 3}, Type::int32));
  const Line<double> output("output", 3);
  const auto first_sum = [&](auto weight) {
    const Plan<> plan = plan_correlate(Exec(), values, tensor(&weight, {1}), output);
    plan(Exec(), source(values, Squares{values}), output);
    return contents(output)[0].real();
  };
  EXPECT_EQ(first_sum(1), 4097 * 4097);
  EXPECT_EQ(first_sum(0.5), 4097 * 4097 / 2.0);
  EXPECT_EQ(first_sum(0.25F), 4097 * 4097 / 4.0);  // a float cannot hold it, so these are summed in double
}

TEST_F(FUSION, ASinkGetsTheComplexTypeOfItsArrays) {
  using Number = Kokkos::complex<float>;
  const auto input = filled(Line<Number>("input", 2), Array::line({{0, 1}, {3, 0}}, Type::complex64));
  const Line<Number> output("output", 2);
  const std::complex<float> weight(0, 2);
  correlate(Exec(), input, tensor(&weight, {1}), sink(output, Store<Number>{output}));
  EXPECT_TRUE(equal(contents(output, Type::complex64), Array::line({{2, 0}, {0, -6}}, Type::complex64)));

  using detail::portable::SumTypes;
  static_assert(std::is_same_v<SumTypes<std::complex<float>, double, float>::Value, std::complex<double>>);
  static_assert(std::is_same_v<SumTypes<float, Number, std::complex<float>>::Value, std::complex<float>>);
  static_assert(std::is_same_v<SumTypes<Half, Half, Half>::Value, float>);
}

TEST_F(FUSION, BetaWithASinkIsAnError) {
  const auto values = filled(Line<int>("values", 2), Array::line({1, 2}, Type::int32));
  const Line<int> calls("calls", 1);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"beta"}, [&] {
    correlate(Exec(), source(values, Squares{values}), calls, sink(values, Store<int>{values}), {.beta = 1});
  }));
  EXPECT_TRUE(equal(contents(values, Type::int32), Array::line({1, 2}, Type::int32)));
}

template <class Value>
struct Keeps {
  Line<Value> values;

  template <class Sum>
  KOKKOS_FUNCTION void operator()(Index i, Sum sum) const {
    static_assert(std::is_same_v<Sum, Value>);
    values(i) = sum;
  }
};

template <class Value>
struct Gives {
  Value value;
  KOKKOS_FUNCTION Value operator()(Index /*i*/) const { return value; }
};

TEST_F(FUSION, LongSumsOfFunctorsDoNotDrift) {
  const std::vector<float> mean(200'000, 1.0F / 200'000);
  const auto weights = tensor(mean.data(), {mean.size()});
  const Line<float> shape("shape", mean.size() + 4);
  const Line<float> output("output", 5);
  const auto error = [&](const auto& filter, Options options) {
    options.extent = Extent::valid;
    options.method = Method::direct;
    correlate(Exec(), source(shape, Gives<float>{1}), filter, sink(output, Keeps<float>{output}), options);
    return std::abs(contents(output, Type::float32)[4].real() - 1);
  };
  EXPECT_LT(error(weights, {}), 2e-5);
  EXPECT_LT(error(weights, {.workspace_limit = 0}), 2e-5);
  EXPECT_LT(error(weights, {.missing = Missing::renormalize}), 2e-5);
  EXPECT_LT(error(sparse(weights), {}), 2e-5);
}

TEST_F(FUSION, SumsThatAreWidenedReachTheOutputThroughWorkspace) {
  const std::vector<float> weights{1e-30F, 2, 1};
  const Line<float> values("values", 9);
  correlate(Exec(), source(values, Gives<float>{7}), tensor(weights.data(), {3}), values,
            {.boundary = Boundary::wrap, .missing = Missing::renormalize});
  EXPECT_TRUE(equal(contents(values, Type::float32), Array(Type::float32, 9, 21)));
}

TEST_F(FUSION, IntegerSumsSaturateInASinkAndInAResult) {
  const Line<std::int64_t> sums("sums", 3);
  const std::vector<int> ones{1, 1};
  correlate(Exec(), source(sums, Gives<std::int64_t>{3LL << 61}), tensor(ones.data(), {2}),
            sink(sums, Keeps<std::int64_t>{sums}));
  EXPECT_TRUE(equal(contents(sums, Type::int64), Array::line({0x3p61L, 0x1p63L - 1, 0x1p63L - 1}, Type::int64)));

  const std::vector<unsigned> weights{1, 1};
  const Line<std::uint64_t> large("large", 2);
  Kokkos::deep_copy(large, (1ULL << 63) + 1);
  const auto result = correlate(Exec(), large, tensor(weights.data(), {2}));
  EXPECT_TRUE(equal(contents(result, Type::uint64), Array::line({0x1p63L + 1, 0x1p64L - 1}, Type::uint64)));
}

}  // namespace
}  // namespace faltung::test
