// What a step promises besides its bits: its errors, its limits and its plans.
#include <cmath>
#include <thread>

#include "host/allocations.hpp"
#include "runtime/application.hpp"
#include "step/drawn.hpp"
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

constexpr ErrorCode invalid = ErrorCode::invalid_argument;
constexpr float second_difference[] = {1, -2, 1};

Expr curvature(const Expr& x, const Options& options = {}) {
  return correlate(x, tensor(second_difference, 3), options);
}

class Steps : public OnTarget {
 protected:
  Placed line(const std::vector<Value>& values, Type type = Type::float32) {
    return {target(), Array::line(values, type)};
  }

  /// It must also leave its output as it was.
  testing::AssertionResult is_refused(const Target::Step& step, const std::vector<std::string>& words,
                                      const Options& options = {}) {
    const Placed x = line({1, 2, 3});
    const Placed other = line({1, 2});
    const Placed y = line({7, 7, 7});
    const auto result = throws(invalid, words, [&] {
      target().evaluate(step, {x.view(), other.view()}, {y.view()}, options);
    });
    return result ? equal(y.read(), Array::line({7, 7, 7})) : result;
  }
};

TEST_P(Steps, RefuseBadGraphs) {
  EXPECT_TRUE(is_refused([](const Exprs& x) { return Exprs{x[0] + x[1]}; }, {"+", "do not broadcast"}));
  EXPECT_TRUE(is_refused([](const Exprs& x) { return Exprs{x[1]}; }, {"output 0", "extents"}));
  EXPECT_TRUE(is_refused([](const Exprs& x) { return x; }, {"outputs", "returns 2"}));
  EXPECT_TRUE(
      is_refused([](const Exprs& x) { return Exprs{x[0] - reduce(x[0], Reduction::sum)}; }, {"only be a result"}));
  EXPECT_TRUE(
      is_refused([](const Exprs& x) { return Exprs{reduce(x[0], Reduction::sum)}; }, {"output 0", "one element"}));
  EXPECT_TRUE(is_refused([](const Exprs& x) { return Exprs{x[0] * std::complex(0.0, 1.0)}; }, {"output 0", "real"}));
  EXPECT_TRUE(is_refused([](const Exprs& x) { return Exprs{curvature(x[0], {.beta = 1})}; }, {"beta"}));
  EXPECT_TRUE(is_refused([](const Exprs& x) { return Exprs{curvature(x[0], {.axes = 1})}; }, {"axes"}));
  EXPECT_TRUE(is_refused([](const Exprs& x) { return Exprs{position(x[0], 1)}; }, {"position", "rank"}));
  EXPECT_TRUE(is_refused([](const Exprs& x) { return Exprs{x[0]}; }, {"options"}, {.boundary = Boundary::wrap}));
}

TEST_P(Steps, RefuseAnExprOfAnotherCall) {
  Expr kept;
  const Placed x = line({1, 2, 3});
  target().evaluate([&](const Exprs& given) { return Exprs{kept = given[0]}; }, {x.view()}, {x.view()});
  EXPECT_TRUE(is_refused([&](const Exprs& given) { return Exprs{given[0] + kept}; }, {"another function"}));
  EXPECT_TRUE(is_refused([&](const Exprs& /*given*/) { return Exprs{kept}; }, {"output 0", "another function"}));
  EXPECT_TRUE(throws(invalid, {"another function"}, [&] { kept = -kept; }));
}

TEST_P(Steps, RefuseBadArguments) {
  const Target::Step same = [](const Exprs& x) { return x; };
  const Placed x = line({1, 2, 3});
  EXPECT_TRUE(throws(invalid, {"output 1", "overlaps output 0"}, [&] {
    target().evaluate(same, {1, 2}, {x.view(), x.view()});
  }));
  EXPECT_TRUE(throws(invalid, {"output 0", "number"}, [&] { target().evaluate(same, {x.view()}, {1.0}); }));
  EXPECT_TRUE(throws(invalid, {"65 arrays"}, [&] { target().evaluate(same, Arguments(64, x.view()), {x.view()}); }));
}

TEST_P(Steps, ServeLongChainsAndSharedNodesUpToTheLimit) {
  const auto chain = [](int length) {
    return [=](const Exprs& x) {
      Expr y = x[0];
      for (int n = 0; n < length; ++n) y = n % 2 == 0 ? max(y, y) : y + 1;
      return Exprs{y};
    };
  };
  const Placed x = line({1, 2, 3});
  target().evaluate(chain(4000), {x.view()}, {x.view()}, {.specialize = Specialize::never});
  EXPECT_TRUE(equal(x.read(), Array::line({2001, 2002, 2003})));
  EXPECT_TRUE(is_refused(chain(100'000), {"4096 nodes"}));
}

TEST_P(Steps, ServeDeeplyNestedFilters) {
  const auto turns = [](const Exprs& x) {
    Expr y = x[0];
    for (int n = 0; n < 41; ++n)
      y = max(shift(y, 1, {.boundary = Boundary::wrap}), shift(y, -2, {.boundary = Boundary::wrap}));
    return Exprs{y};
  };
  const Placed x = line({1, 2, 3});
  target().evaluate(turns, {x.view()}, {x.view()});
  EXPECT_TRUE(equal(x.read(), Array::line({3, 1, 2})));
}

TEST_P(Steps, ServeEmptyArrays) {
  const Placed x = line({});
  const Placed sum(target(), Array(Type::float64, {}, 7));
  const auto step = [](const Exprs& given) {
    return Exprs{curvature(given[0]) + 1, reduce(given[0] + 1, Reduction::sum)};
  };
  target().evaluate(step, {x.view()}, {x.view(), sum.view()});
  EXPECT_TRUE(equal(sum.read(), Array(Type::float64, {}, 0)));
}

TEST_P(Steps, HaveTheFunctionsOfTheStandardLibrary) {
  const Value z(0.75, -1.25);
  const Value w(-0.5, 2);
  for (const Type type : {Type::float32, Type::float64, Type::complex64, Type::complex128}) {
    const Value a = is_complex(type) ? z : z.real();
    const Value b = is_complex(type) ? w : w.real();
    const Placed x = line({a}, type);
    const Placed y = line({b}, type);
    const Placed all = line(std::vector<Value>(10), type);
    Arguments outputs;
    for (Index n = 0; n < 10; ++n) outputs.emplace_back(all.view({{}, n}, 1));
    const auto step = [](const Exprs& v) {
      const Expr& u = v[0];
      return Exprs{exp(u),  log(u),    sin(u),  cos(u), tanh(u), pow(u, v[1]), atan2(real(u), real(v[1])),
                   sqrt(u), abs(v[1]), u / v[1]};
    };
    target().evaluate(step, {x.view(), y.view()}, outputs);
    const Array expected =
        Array::line({std::exp(a), std::log(a), std::sin(a), std::cos(a), std::tanh(a), std::pow(a, b),
                     std::atan2(a.real(), b.real()), std::sqrt(a), std::abs(b), a / b},
                    type);
    EXPECT_TRUE(equal(all.read(), expected, type == Type::float32 || type == Type::complex64 ? 5e-7 : 2e-15))
        << name_of(type);
  }
}

TEST_P(Steps, SelectByComparisonsOfEachKind) {
  for (const Type type : {Type::float32, Type::float64}) {
    std::vector<Value> samples, expected;
    for (int n = 0; n < 531; ++n) {
      const double x = n % 7 == 6 ? std::nan("") : n % 7;
      samples.emplace_back(x);
      expected.emplace_back((x + 1 < 3 ? 1 : 0) + (2 * x <= 6 ? x : 8) + (x > x - 1 ? 0 : 16) + (4 >= x * x ? 32 : 64));
    }
    const Placed x = line(samples, type);
    const auto step = [](const Exprs& given) {
      const Expr& u = given[0];
      const Expr zero = where(u < 9, 0 * u, 0);
      return Exprs{where(u + 1 < 3, zero + 1, 0) + where(2 * u <= 6, u, 8) + where(u > u - 1, zero, 16) +
                   where(4 >= u * u, 32, zero + 64)};
    };
    target().evaluate(step, {x.view()}, {x.view()});
    EXPECT_TRUE(equal(x.read(), Array::line(expected, type)));
  }
}

TEST_P(Steps, PlansTakeOtherArraysAndNumbers) {
  const Placed u = line({1, 4, 9, 16});
  const Placed v = line({0, 0, 0, 0});
  const auto heat = [](const Exprs& x) {
    return Exprs{x[0] + 2 * x[1] * curvature(x[0], {.boundary = Boundary::nearest})};
  };
  const StepPlan plan = target().plan_evaluate(heat, {u.view(), 0.0}, {v.view()});
  target().run(plan, {u.view(), 0.5}, {v.view()});
  EXPECT_TRUE(equal(v.read(), Array::line({4, 6, 11, 9})));
  target().run(plan, {v.view(), 1}, {u.view()});
  EXPECT_TRUE(equal(u.read(), Array::line({8, 12, -3, 13})));

  const Placed shorter = line({0, 0});
  EXPECT_TRUE(throws(invalid, {"input 0"}, [&] { target().run(plan, {shorter.view(), 1}, {v.view()}); }));
  EXPECT_TRUE(throws(invalid, {"input 1", "number"}, [&] { target().run(plan, {u.view(), u.view()}, {v.view()}); }));
  EXPECT_TRUE(throws(invalid, {"inputs"}, [&] { target().run(plan, {u.view()}, {v.view()}); }));
  EXPECT_TRUE(throws(invalid, {"plan"}, [&] { target().run(StepPlan(), {u.view(), 1}, {v.view()}); }));
}

TEST_P(Steps, NeedWorkspaceOnlyWhereAnOutputIsReadElsewhere) {
  const Placed u = line({1, 4, 9, 16});
  const Target::Step twice = [](const Exprs& x) { return Exprs{2 * x[0]}; };
  EXPECT_EQ(target().plan_evaluate(twice, {u.view()}, {u.view()}).workspace_bytes(), 0U);
  const Target::Step filtered = [](const Exprs& x) { return Exprs{2 * curvature(x[0])}; };
  EXPECT_GT(target().plan_evaluate(filtered, {u.view()}, {u.view()}).workspace_bytes(), 0U);
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, {"workspace_limit"},
                     [&] { target().evaluate(filtered, {u.view()}, {u.view()}, {.workspace_limit = 0}); }));
  const StepPlan pair =
      target().plan_evaluate([](const Exprs& x) { return x; }, {1, 2}, {u.view({}, 2), u.view({{}, 2}, 2)});
  EXPECT_TRUE(throws(invalid, {"output 1", "overlaps output 0"}, [&] {
    target().run(pair, {1, 2}, {u.view({{}, 1}, 2), u.view({}, 2)});
  }));
  const StepPlan apart = target().plan_evaluate(twice, {u.view({}, 2)}, {u.view({{}, 2}, 2)});
  EXPECT_TRUE(throws(invalid, {"output 0", "overlaps input 0"}, [&] {
    target().run(apart, {u.view({}, 2)}, {u.view({{}, 1}, 2)});
  }));
}

TEST_P(Steps, HalosReachThroughNestedFilters) {
  const Placed u(target(), Array(Type::float32, {8, 8}));
  const auto nested = [](const Exprs& x) { return Exprs{curvature(x[1] * shift(x[0], {2, 0}), {.axes = 1})}; };
  const StepPlan plan =
      target().plan_evaluate(nested, {u.view(), u.view()}, {u.view()}, {.specialize = Specialize::never});
  EXPECT_EQ(plan.halo(0).low, Indices({0, 1}));
  EXPECT_EQ(plan.halo(0).high, Indices({2, 1}));
  EXPECT_TRUE(plan.halo(0).corners);
  EXPECT_EQ(plan.halo(1).high, Indices({0, 1}));
  EXPECT_FALSE(plan.halo(1).corners);
  EXPECT_EQ(plan.halo().high, Indices({2, 1}));
}

FALTUNG_TEST_ON(all, Steps);

using StepsOnStreams = Steps;

TEST_P(StepsOnStreams, WaitForAnotherStreamThatWritesTheirBuffer) {
  const Placed x = line({1, 4, 9});
  const Placed y = line({0, 0, 0});
  const auto middle = tensor(Buffer<float>::zeroed(target().stream(), 3), 3);
  const Target::Step step = [](const Exprs& given) { return Exprs{curvature(given[0]) + 1}; };
  const auto other = kind().open();
  const StepPlan first = other->plan_evaluate(step, {x.view()}, {middle});
  const StepPlan second = target().plan_evaluate(step, {middle}, {y.view()});
  other->stream().then([] { std::this_thread::sleep_for(std::chrono::milliseconds(30)); });
  other->run(first, {x.view()}, {middle});
  target().run(second, {middle}, {y.view()});
  EXPECT_TRUE(equal(y.read(), Array::line({-2, -15, 30})));
}

/// A host stream allocates for each task that it is given, so the calling thread stands in for it.
TEST_P(StepsOnStreams, AllocateNothingInARun) {
  const StreamRef stream = kind().on_gpu ? target().stream() : calling_thread();
  const Placed u(target(), Array(Type::float32, {40, 50}, 1));
  const Placed sum(target(), Array(Type::float64, {}));
  const auto step = [](const Expr& x, const Expr& dt) {
    const Expr next = x + dt * curvature(x * x, {.axes = 0});
    return std::tuple{next, reduce(next, Reduction::sum)};
  };
  const std::vector<StepArgument> inputs{u.view(), 0.5};
  const std::vector<StepArgument> outputs{u.view(), sum.view()};
  target().wait();
  const StepPlan plan = plan_evaluate(stream, step, inputs, outputs, {.specialize = kind().specialize});
  plan(stream, inputs, outputs);
  const std::size_t requests = Pool::of(stream.device()).statistics().requests;
  const std::size_t bytes = detail::host::allocations.bytes;
  plan(stream, inputs, outputs);
  EXPECT_EQ(detail::host::allocations.bytes, bytes);
  EXPECT_EQ(Pool::of(stream.device()).statistics().requests, requests);
}

FALTUNG_TEST_ON(streams, StepsOnStreams);

using StepsInGraphs = Steps;

TEST_P(StepsInGraphs, AreCapturedInAGraphThatOutlivesThePlan) {
  const Placed u = line({1, 4, 9, 16});
  const Placed sum(target(), Array(Type::float64, {}));
  const auto step = [](const Exprs& x) {
    const Expr next = shift(x[0], 1) + 1;
    return Exprs{next, reduce(next, Reduction::sum)};
  };
  StepPlan plan = target().plan_evaluate(step, {u.view()}, {u.view(), sum.view()});
  const auto launch = application::capture(target().stream().native_handle(), [&] {
    target().run(plan, {u.view()}, {u.view(), sum.view()});
  });
  plan = {};
  launch();
  launch();
  EXPECT_TRUE(equal(u.read(), Array::line({11, 18, 2, 1})));
  EXPECT_TRUE(equal(sum.read(), Array(Type::float64, {}, 32)));
}

INSTANTIATE_TEST_SUITE_P(Gpu, StepsInGraphs, testing::ValuesIn(target_names(true, Targets::streams)),
                         name_of_parameter);

}  // namespace
}  // namespace faltung::test
