// Plans that get other weights, and compound calls on unusual data.
#include "solvers/matrix.hpp"
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class OtherWeights : public OnTarget {
 protected:
  /// A plan of `first` that gets the weights of `second` gives what a call of that does, and earlier runs do not.
  void expect_replaced(const Case& first, const Case& second, const Indices& extents) {
    Staged old(target(), first, extents);
    Staged fresh(target(), second, extents);
    const Placed earlier(target(), first.initial_output(extents), first.output_layout, Role::output);
    const Placed later(target(), first.initial_output(extents), first.output_layout, Role::output);
    const auto plan = old.plan();
    target().run(*plan, old.input.view(), earlier.view());
    target().set_weights(*plan, fresh.filter);
    target().run(*plan, old.input.view(), later.view());
    target().run(*old.plan(), old.input.view(), old.output.view());
    target().run(*fresh.plan(), old.input.view(), fresh.output.view());
    EXPECT_TRUE(equal(earlier.read(), old.output.read())) << describe(first);
    EXPECT_TRUE(equal(later.read(), fresh.output.read(), second.tolerance)) << describe(second);
  }
};

TEST_P(OtherWeights, ServeEveryKindOfPlan) {
  const Index count = kind().specialize == Specialize::always ? 10 : sanitized ? 30 : 100;
  for (Index n = 0; n < count * rounds(); ++n) {
    Case first = draw_for_solvers(first_seed() + n, true);
    Indices extents = Matrix(first, first.input.extents()).outputs();
    if (n % 2 == 1) {
      first.input = random.integers(first.input.type(), std::exchange(extents, first.input.extents()));
      first.options.adjoint = true;
      std::swap(first.input_layout, first.output_layout);
    }
    first.before = random.integers(*first.output_type, extents);
    Case second = first;
    for (Array& part : second.weights) part = random.integers(part.type(), part.extents(), -120, 120);
    expect_replaced(first, second, extents);
  }
}

TEST_P(OtherWeights, ServeFftAndRenormalize) {
  target().chooses_methods = true;
  for (const Missing missing : {Missing::propagate, Missing::renormalize}) {
    Case first{
        .input = random.reals(Type::float32, {90, 80}),
        .weights = {random.integers(Type::float32, {15, 15}, 1, 9)},
        .options = {.missing = missing, .method = kind().engine == Engine::native ? Method::fft : Method::direct}};
    random.sprinkle(first.input, 0.001, not_a_number);
    Case second = first;
    second.weights = {random.reals(Type::float32, {15, 15})};
    second.tolerance = 1e-4;  // the plan compiles no transform for them, and another one rounds differently
    expect_replaced(first, second, {90, 80});
  }
}

TEST_P(OtherWeights, MustBeLikeThoseOfThePlan) {
  const Case c{.input = Array::line({1, 2, 3}), .weights = {Array::line({0, 2, 0})}};
  Staged staged(target(), c);
  const auto plan = staged.plan();
  for (const Array& weights : {Array::line({1, 1}), Array::line({1, 1, 1}, Type::float64)}) {
    const Placed other(target(), weights, {}, Role::host_input);
    EXPECT_TRUE(
        throws(ErrorCode::invalid_argument, {"filter"}, [&] { target().set_weights(*plan, {{other.view()}}); }));
  }
  target().run(*plan, staged.input.view(), staged.output.view());
  EXPECT_TRUE(equal(staged.output.read(), Array::line({2, 4, 6})));
}

FALTUNG_TEST_ON(all, OtherWeights);

class CompoundCalls : public OnTarget {
 protected:
  Array result(const Case& c, const Indices& extents) {
    Staged staged(target(), c, extents);
    staged.call();
    return staged.output.read();
  }
};

TEST_P(CompoundCalls, MayBeInPlace) {
  for (const bool adjoint : {false, true}) {
    const Case c{.input = random.reals(Type::float32, {40, 50}),
                 .weights = {random.reals(Type::float32, {3, 5})},
                 .options = {.boundary = Sides{wall(Boundary::odd_mirror, 2), extrapolate(2)}, .adjoint = adjoint}};
    const Array expected = result(c, {40, 50});
    const Staged staged(target(), c, {40, 50});
    target().call(c.op, staged.input.view(), staged.filter, staged.input.view(), c.options);
    EXPECT_TRUE(equal(staged.input.read(), expected));
  }
}

TEST_P(CompoundCalls, TakeAnEmptyInputThatPointsIntoTheOutput) {
  const Case c{.input = Array(Type::float32, {0, 5}),
               .weights = {Array(Type::float32, {3, 3}, 1)},
               .options = {.extent = Extent::valid, .beta = 2, .adjoint = true},
               .before = Array(Type::float32, {2, 7}, 3)};
  const Staged staged(target(), c, {2, 7});
  auto input = staged.input.view();
  input.data = staged.output.view().data;
  target().call(c.op, input, staged.filter, staged.output.view(), c.options);
  EXPECT_TRUE(equal(staged.output.read(), Array(Type::float32, {2, 7}, 6)));
}

TEST_P(CompoundCalls, KeepIntegersExact) {
  constexpr long double large = 0x1p62L + 1;
  const Case walled{.input = Array::line({-large, large, 5}, Type::int64),
                    .weights = {Array::line({1, 2, 1}, Type::int8)},
                    .options = {.boundary = Sides{extrapolate(1), wall(Boundary::odd_reflect, 3)}}};
  EXPECT_TRUE(equal(result(walled, 3), Array::line({-0x1p63L, large + 5, large + 11}, Type::int64)));
  const Case narrow{.input = Array::line({0, 255}, Type::uint8),
                    .weights = {Array::line({1, 0, 1}, Type::uint8)},
                    .options = {.boundary = wall(Boundary::odd_reflect, 50'000'001)},
                    .output_type = Type::int32};
  EXPECT_TRUE(equal(result(narrow, 2), Array::line({100'000'257, 99'999'747}, Type::int32)));
}

TEST_P(CompoundCalls, KeepANanToItsFootprint) {
  const Case c{
      .input = Array::line({1, not_a_number, 1, 1}), .weights = {Array::line({1, 1, 1})}, .options = {.upsample = 2}};
  EXPECT_TRUE(equal(result(c, 7), Array::line({1, not_a_number, not_a_number, not_a_number, 1, 2, 1})));
}

TEST_P(CompoundCalls, UpsampleBeforeAnySideAddsItsValue) {
  const Case walled{.input = Array(Type::float32, {1, 3}),
                    .weights = {Array(Type::float32, {3, 3}, 1)},
                    .options = {.boundary = {wall(Boundary::constant, 1), Boundary::nearest}, .upsample = 2}};
  EXPECT_TRUE(equal(result(walled, {1, 5}), Array(Type::float32, {1, 5}, 6)));
  for (const Boundary later : {Boundary::wrap, Boundary::odd_reflect}) {
    const Case folded{
        .input = Array(Type::float32, {1, 3}),
        .weights = {Array(Type::float32, {5, 3}, 1)},
        .options = {.boundary = {Sides{Boundary::constant, Boundary::reflect}, later}, .fill = 1, .upsample = {1, 2}}};
    EXPECT_TRUE(equal(result(folded, {1, 5}), Array(Type::float32, {1, 5}, 9)));
  }
}

TEST_P(CompoundCalls, LeaveTheZerosOutOfAWeightGradient) {
  const Placed x(target(), Array::line({1, 2, 3}));
  const Placed dy(target(), Array::line({1, not_a_number, 1, 1, 1}));
  const Placed dw(target(), Array(Type::float32, 3), {}, Role::output);
  target().weight_gradient(x.view(), dy.view(), dw.view(), {.upsample = 2});
  EXPECT_TRUE(equal(dw.read(), Array::line({not_a_number, 6, not_a_number})));
  target().weight_gradient(x.view(), x.view(), dw.view(), {.stride = Index{1} << 40, .upsample = Index{1} << 40});
  EXPECT_TRUE(equal(dw.read(), Array::line({0, 14, 0})));
}

TEST_P(CompoundCalls, Renormalize) {
  const Case c{.input = Array::line({not_a_number, 2, 4}),
               .weights = {Array::line({1, 1, 1})},
               .options = {.boundary = wall(Boundary::constant, 6), .missing = Missing::renormalize}};
  EXPECT_TRUE(equal(result(c, 3), Array::line({12, 9, 12})));
}

TEST_P(CompoundCalls, HaveTheBitsOfTheWholeInAWindowAndInLittleWorkspace) {
  Case c{.input = random.reals(Type::float32, {30, 40, 50}),
         .weights = {random.reals(Type::float32, {3, 3, 5})},
         .options = {.boundary = {extrapolate(3), wall(Boundary::reflect, 0.3), wall(Boundary::odd_reflect, 0.7)}}};
  const Array whole = result(c, c.input.extents());
  c.options.workspace_limit = 20'000;
  EXPECT_TRUE(equal(result(c, c.input.extents()), whole));
  c.options.window = {{0, 2}, {5, 40}, {40, 50}};
  EXPECT_TRUE(equal(crop(result(c, c.input.extents()), c.options.window), crop(whole, c.options.window)));
}

TEST_P(CompoundCalls, SumALongWeightGradientWithoutDrift) {
  const Index n = sanitized ? 200'000 : 3'000'000;
  const Placed x(target(), Array(Type::float32, n, 0.1F));
  const Placed dw(target(), Array(Type::float32, 3), {}, Role::output);
  target().weight_gradient(x.view(), x.view(), dw.view(), {.boundary = Boundary::wrap});
  EXPECT_TRUE(equal(dw.read(), Array(Type::float32, 3, 0.01L * n), 1e-5));
}

FALTUNG_TEST_ON(all, CompoundCalls);

}  // namespace
}  // namespace faltung::test
