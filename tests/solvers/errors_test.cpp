// What does not fit is refused, and nothing is written.
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class SolverErrors : public OnTarget {
 protected:
  testing::AssertionResult refuses(Case c, const Indices& outputs, const std::vector<std::string>& words,
                                   ErrorCode code = ErrorCode::invalid_argument) {
    if (c.input.size() == 0) c.input = Array(Type::float32, {6, 4}, 1);
    if (c.weights.empty()) c.weights = {Array(c.input.type(), {3, 3}, 1)};
    Staged staged(target(), c, outputs);
    const auto result = throws(code, words, [&] { staged.call(); });
    return result ? equal(staged.output.read(), c.initial_output(outputs)) : result;
  }

  testing::AssertionResult refuses(const Options& options, const std::vector<std::string>& words,
                                   ErrorCode code = ErrorCode::invalid_argument) {
    return refuses({.options = options}, {6, 4}, words, code);
  }
};

TEST_P(SolverErrors, WallsThatDoNotFit) {
  EXPECT_TRUE(refuses({.boundary = extrapolate(4)}, {"axis 1", "4 samples", "needs 5"}));
  EXPECT_TRUE(refuses({.boundary = extrapolate(9)}, {"degree 9", "0 to 8"}));
  EXPECT_TRUE(refuses({.boundary = extrapolate(-1)}, {"degree -1"}));
  EXPECT_TRUE(refuses({.boundary = wall(Boundary::wrap, 1)}, {"wrap", "no value"}));
  EXPECT_TRUE(refuses({.boundary = wall(Boundary::odd_mirror, 1), .dilation = 4}, {"axis 1", "fold twice"}));
  EXPECT_TRUE(refuses({.boundary = wall(Boundary::constant, std::complex(0.0, 1.0))}, {"wall's value", "cannot hold"}));
  EXPECT_TRUE(refuses({.input = Array(Type::int8, {6, 4}), .options = {.boundary = wall(Boundary::reflect, 0.5)}},
                      {6, 4}, {"cannot hold 0.5"}));
  EXPECT_TRUE(refuses({.boundary = wall(Boundary::reflect, 1), .workspace_limit = 8}, {"workspace_limit"},
                      ErrorCode::out_of_memory));
}

TEST_P(SolverErrors, BanksThatDoNotFit) {
  const auto with = [](const Indices& extents, const Indices& axes, const Options& options = {}) {
    return Case{.weights = {Array(Type::float32, extents)}, .options = options, .bank_axes = axes};
  };
  EXPECT_TRUE(refuses(with({6, 3, 3}, 0, {.extent = Extent::valid}), {4, 2}, {"6 filters", "output has extent 4"}));
  EXPECT_TRUE(refuses(with({6, 5, 3, 3}, {0, 1}), {6, 4}, {"5 filters", "axis 1"}));
  EXPECT_TRUE(refuses(with({6, 6, 3, 3}, {0, -2}), {6, 4}, {"bank", "repeated"}));
  EXPECT_TRUE(refuses(with({6, 4}, {0, 1}), {6, 4}, {"no axis of taps"}));
  EXPECT_TRUE(refuses(with({6, 3, 3}, 0, {.method = Method::fft}), {6, 4}, {"fft"}, ErrorCode::unsupported));
}

TEST_P(SolverErrors, AdjointsThatDoNotExist) {
  EXPECT_TRUE(refuses({.stride = 2, .adjoint = true}, {"adjoint's", "{3, 2}"}));
  EXPECT_TRUE(refuses({.missing = Missing::renormalize, .adjoint = true}, {"renormalize"}));
  EXPECT_TRUE(refuses({.upsample = 0}, {"upsample", "at least 1"}));
  EXPECT_TRUE(refuses({.upsample = Index{1} << 60}, {"upsample", "64-bit"}));
}

TEST_P(SolverErrors, AnAdjointHasTheLargestExtentsThatFit) {
  const Case c{.input = Array(Type::float32, {6, 4}), .weights = {Array(Type::float32, {3, 3})}};
  const Staged staged(target(), c);
  const auto extents = [&](const Options& options) {
    return library_extents(staged.input.view(), staged.filter, options);
  };
  EXPECT_EQ(extents({.stride = {2, 3}, .adjoint = true}), (Indices{12, 12}));
  EXPECT_EQ(extents({.extent = Extent::valid, .stride = 2, .adjoint = true}), (Indices{14, 10}));
  EXPECT_EQ(extents({.adjoint = true, .upsample = {5, 3}}), (Indices{2, 2}));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"no call", "extent 6"}, [&] { extents({.adjoint = true, .upsample = 2}); }));
}

TEST_P(SolverErrors, WeightGradientsOfOtherShapes) {
  const Placed x(target(), Array(Type::float32, {6, 4}));
  const Placed dw(target(), Array(Type::float32, {3, 3}, 7));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"cotangent", "{4, 2}"},
                     [&] { target().weight_gradient(x.view(), x.view(), dw.view(), {.extent = Extent::valid}); }));
  EXPECT_TRUE(equal(dw.read(), Array(Type::float32, {3, 3}, 7)));
}

FALTUNG_TEST_ON(all, SolverErrors);

}  // namespace
}  // namespace faltung::test
