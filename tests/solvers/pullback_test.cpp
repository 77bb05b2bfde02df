// Gradients of expressions against finite differences.
#include <deque>
#include <map>

#include <faltung/faltung.hpp>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

using Exprs = std::vector<Expr>;
using Arguments = std::vector<StepArgument>;

constexpr double taps[] = {0.5, -1.25, 2, 0.75, 1, -0.5};

Expr blur(const Expr& x, const Options& options) { return correlate(x, tensor(taps, {2, 3}), options); }

class Pullbacks : public OnTarget {
 protected:
  Array evaluated(const Target::Step& step, const std::vector<Array>& inputs, const Array& like) {
    std::deque<Placed> placed;
    Arguments arguments;
    for (const Array& input : inputs) arguments.emplace_back(placed.emplace_back(target(), input).view());
    const Placed output(target(), like, {}, Role::output);
    target().evaluate(step, arguments, {output.view()}, {.specialize = Specialize::never});
    return output.read();
  }

  /// Compares the derivative along a random direction of each input, for a result of these extents.
  testing::AssertionResult agrees(const Target::Step& step, const std::vector<Array>& inputs, const Indices& extents,
                                  Type type = Type::float64) {
    const Array cotangent = random.reals(type, extents);
    const auto dot = [](const Array& a, const Array& b) {
      long double sum = 0;
      for (Index n = 0; n < a.size(); ++n) sum += (std::conj(a[n]) * b[n]).real();
      return sum;
    };
    std::deque<Placed> placed;
    Arguments arguments;
    Arguments outputs;
    for (const Array& input : inputs)
      outputs.emplace_back(placed.emplace_back(target(), input, Layout{}, Role::output).view());
    for (const Array& input : inputs)
      arguments.emplace_back(placed.emplace_back(target(), input, layout_left(input.extents())).view());
    arguments.emplace_back(placed.emplace_back(target(), cotangent).view());
    target().evaluate(pullback(step, std::ssize(inputs)), arguments, outputs);

    for (std::size_t n = 0; n < inputs.size(); ++n) {
      constexpr long double h = 1e-6;
      const Array direction = random.reals(inputs[n].type(), inputs[n].extents());
      const auto moved = [&](long double distance) {
        std::vector<Array> near = inputs;
        for (Index i = 0; i < direction.size(); ++i) near[n].set(i, inputs[n][i] + distance * direction[i]);
        return dot(cotangent, evaluated(step, near, cotangent));
      };
      const long double expected = (moved(h) - moved(-h)) / (2 * h);
      const long double found = dot(placed[n].read(), direction);
      if (!(std::abs(found - expected) < 1e-6 * (1 + std::abs(expected))))
        return testing::AssertionFailure() << "input " << n << " has " << found << ", not " << expected;
    }
    return testing::AssertionSuccess();
  }

  Array field(const Indices& extents, Type type = Type::float64) { return random.reals(type, extents); }
};

using Binary = Expr (*)(const Expr&, const Expr&);

#define OPERATION(body)                                                                                \
  {                                                                                                    \
#body, []([[maybe_unused]] const Expr& a, [[maybe_unused]] const Expr& b) -> Expr { return body; } \
  }

TEST_P(Pullbacks, OfRealOperations) {
  const std::map<std::string, Binary> operations{OPERATION(-a + b * b - a),
                                                 OPERATION(a / (b + 2)),
                                                 OPERATION(3 * a % (b + 1.2)),
                                                 OPERATION(fma(a, b, a)),
                                                 OPERATION(min(a, b) + 2 * max(a, 0)),
                                                 OPERATION(abs(a) * sqrt(b + 2)),
                                                 OPERATION(floor(3 * a) * b),
                                                 OPERATION(exp(a) * log(b + 2)),
                                                 OPERATION(sin(a) * cos(b) + tanh(a)),
                                                 OPERATION(pow(a + 2, b) + pow(b, 3)),
                                                 OPERATION(atan2(a, b)),
                                                 OPERATION(where(a > b, a * a, b)),
                                                 OPERATION(cast<int>(4 * a) * b),
                                                 OPERATION(position(a, 0) * a + (a < 0))};
  for (const auto& [name, operation] : operations) {
    const Binary own = operation;
    EXPECT_TRUE(agrees([&](const Exprs& x) { return Exprs{own(x[0], x[1])}; }, {field({5, 4}), field({5, 4})}, {5, 4}))
        << name;
  }
}

TEST_P(Pullbacks, OfComplexOperations) {
  const std::map<std::string, Binary> operations{OPERATION(a * conj(a) * b + a),
                                                 OPERATION(b / (a + 3) - a / (b + 2)),
                                                 OPERATION(abs(a) * a + real(a) * b + imag(a)),
                                                 OPERATION(fma(a, a, b)),
                                                 OPERATION(exp(a) * sqrt(a + 2) + log(a + 3)),
                                                 OPERATION(sin(a) * cos(a * b) + tanh(a / 2)),
                                                 OPERATION(pow(a + 2, a * b))};
  for (const auto& [name, operation] : operations) {
    const Binary own = operation;
    EXPECT_TRUE(agrees([&](const Exprs& x) { return Exprs{own(x[0], x[1])}; }, {field(7, Type::complex128), field(7)},
                       7, Type::complex128))
        << name;
  }
}

TEST_P(Pullbacks, AddUpWhatWasBroadcast) {
  const auto step = [](const Exprs& x) {
    return Exprs{x[0] * x[1] + sin(x[2]).along(0, 3) * x[0] + x[3] * x[3] * x[1] + x[4]};
  };
  EXPECT_TRUE(agrees(step, {field({3, 1, 1500}), field({4, 1}), field(3), field({}), field(1500)}, {3, 4, 1500}));
}

TEST_P(Pullbacks, OfNestedFiltersWithProfiles) {
  const auto step = [](const Exprs& x) {
    const Expr inner = blur(x[0] * x[0], {.boundary = {Sides{wall(Boundary::odd_reflect, x[1]), extrapolate(1)},
                                                       wall(Boundary::mirror, x[2].along(0, 2))}});
    const Expr coarse = blur(tanh(inner), {.boundary = Boundary::reflect, .stride = 2});
    return Exprs{blur(coarse, {.boundary = Boundary::nearest, .stride = 2, .adjoint = true}) *
                 shift(x[0], {1, -2}, {.boundary = Boundary::wrap})};
  };
  EXPECT_TRUE(agrees(step, {field({6, 8}), field(8), field(6)}, {6, 8}));
}

TEST_P(Pullbacks, OfSumsAndNorms) {
  for (const Reduction reduction : {Reduction::sum, Reduction::norm2}) {
    const auto step = [&](const Exprs& x) {
      return Exprs{reduce(blur(x[0], {.extent = Extent::valid}) - x[1], reduction)};
    };
    EXPECT_TRUE(agrees(step, {field({6, 8}), field(6)}, {}));
  }
}

TEST_P(Pullbacks, OfPullbacks) {
  const auto cubed = [](const Expr& x) { return blur(x * x * x, {.boundary = Boundary::mirror}); };
  EXPECT_TRUE(agrees(pullback(cubed), {field({6, 8}), field({6, 8})}, {6, 8}));
}

TEST_P(Pullbacks, TakeWhatTheFunctionClosesOverAsConstant) {
  const auto step = [](const Exprs& u) {
    const Exprs gradients = pullback([&](const Expr& a, const Expr& b) { return a * u[0] + 2 * b; })(u[0], u[0], 1);
    return Exprs{gradients[0] + 10 * gradients[1]};
  };
  EXPECT_TRUE(equal(evaluated(step, {Array::line({1, 2, 3})}, Array(Type::float32, 3)), Array::line({21, 22, 23})));
}

TEST_P(Pullbacks, RefuseAGradientThatDoesNotExistOnlyIfItIsWanted) {
  const Placed x(target(), Array::line({1, 2, 3}));
  const Placed mask(target(), Array::line({1, 0, 1}, Type::uint8));
  const Placed dx(target(), Array::line({7, 7, 7}), {}, Role::output);
  const auto refuses = [&](const auto& function, const Arguments& inputs, const Arguments& outputs,
                           const std::vector<std::string>& words) {
    return throws(ErrorCode::invalid_argument, words, [&] { target().evaluate(pullback(function), inputs, outputs); });
  };
  const auto masked = [](const Expr& m, const Expr& a) { return m * a * a; };
  EXPECT_TRUE(refuses(masked, {mask.view(), x.view(), 1}, {dx.view(), nullptr}, {"output 0", "uint8"}));
  EXPECT_TRUE(refuses(masked, {mask.view(), x.view()}, {nullptr, dx.view()}, {"0 cotangents", "1 results"}));
  EXPECT_TRUE(
      refuses([](const Expr& a) { return reduce(a, Reduction::max); }, {x.view(), 1}, {dx.view()}, {"no derivative"}));
  EXPECT_TRUE(refuses([](const Expr& a) { return correlate(a, tensor(taps, 2), {.missing = Missing::renormalize}); },
                      {x.view(), 1}, {dx.view()}, {"renormalize", "no derivative"}));
  EXPECT_TRUE(refuses([](const Expr& a) { return reduce(a, Reduction::sum); }, {x.view(), x.view()}, {dx.view()},
                      {"cotangent 0", "extents"}));
  EXPECT_TRUE(equal(dx.read(), Array::line({7, 7, 7})));
  target().evaluate(pullback(masked), {mask.view(), x.view(), 1}, {nullptr, dx.view()});
  EXPECT_TRUE(equal(dx.read(), Array::line({2, 0, 6})));
}

FALTUNG_TEST_ON(all, Pullbacks);

TEST(Pullback, FusesAndLeavesOutItsLastGradients) {
  std::vector<double> u(64 * 64, 1.0);
  std::vector<double> du(u.size());
  const auto step = [](const Expr& a, const Expr& scale) { return scale * blur(a * a, {.boundary = Boundary::wrap}); };
  const auto x = tensor(u.data(), {64, 64});
  const Stream stream(Device::host());
  const StepPlan plan = plan_evaluate(stream, pullback(step), {x, 0.5, x}, {tensor(du.data(), {64, 64})});
  plan(stream, {x, 2.0, x}, {tensor(du.data(), {64, 64})});
  stream.synchronize();
  EXPECT_EQ(du[100], 10);
  EXPECT_EQ(plan.workspace_bytes(), 0U);
  EXPECT_NE(plan.describe().find("launches: 1\n"), std::string::npos) << plan.describe();
}

}  // namespace
}  // namespace faltung::test
