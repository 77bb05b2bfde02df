// Inputs and outputs that share memory.
#include <algorithm>
#include <atomic>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

/// A case whose two layouts are in one piece of memory, all of which is checked.
struct Shared {
  Shared(Target& where, Case what)
      : target(where),
        c(std::move(what)),
        extents(expected_extents(c)),
        initial(initial_memory()),
        memory(target, initial, {}, Role::output),
        input(memory.view(c.input_layout, c.input.extents())),
        output(memory.view(c.output_layout, extents)),
        apart(target, c) {}

  void call() { target.call(c.op, input, apart.filter, output, c.options); }
  std::unique_ptr<AnyPlan> plan() { return target.plan(c.op, input, apart.filter, output, c.options); }

  /// How the memory differs from what separate arrays would have given.
  std::string fault() {
    c.before = gather(initial, c.output_layout, extents);
    Array expected = initial;
    scatter(reference(c), c.output_layout, expected);
    const std::string fault = difference(memory.read(), expected, c.tolerance);
    return fault.empty() ? fault : fault + "\n    in " + to_string(c);
  }

  Array initial_memory() const {
    const Index size = std::max(c.input_layout.end_for(c.input.extents()), c.output_layout.end_for(extents));
    Array all = Random(size).integers(c.input.type(), size);
    scatter(c.input, c.input_layout, all);
    return all;
  }

  Target& target;
  Case c;
  Indices extents;
  Array initial;
  Placed memory;
  View input;
  View output;
  Staged apart;  ///< the same case in arrays of its own
};

/// A random case whose input and output are boxes of one array, at the same corner or near each other.
Case overlapping_case(std::uint64_t seed) {
  Case c = random_case(seed, {.samples = 12'000, .work = 300'000, .awkward = 0.1, .extras = 0.2});
  Random draw(~seed);
  const Indices extents = expected_extents(c);
  const bool shifted = draw.chance(0.5);
  Indices whole = extents;
  for (std::size_t a = 0; a < whole.size(); ++a) whole[a] = std::max(extents[a], c.input.extents()[a]) + 2 * shifted;
  c.input_layout = c.output_layout = draw.padded_layout(whole, draw.permutation(static_cast<Index>(whole.size())));
  for (std::size_t a = 0; a < whole.size(); ++a) {
    if (shifted) c.input_layout.offset += draw.between(0, 2) * c.input_layout.strides[a];
    if (shifted) c.output_layout.offset += draw.between(0, 2) * c.output_layout.strides[a];
    if (draw.chance(0.1)) c.input_layout.strides[a] *= -1;
    if (c.input_layout.strides[a] < 0 && draw.chance(0.7)) c.output_layout.strides[a] *= -1;
  }
  return c;
}

class Overlap : public OnTarget {
 protected:
  /// A 3 x 3 filter on an image of 60 x 100.
  Case image(const Layout& input, const Layout& output) {
    return {.input = random.integers(Type::float32, {60, 100}),
            .weights = {random.integers(Type::float32, {3, 3})},
            .options = {.boundary = Boundary::wrap},
            .input_layout = input,
            .output_layout = output};
  }

  /// Runs a case through a plan, and returns the plan's workspace.
  std::size_t workspace_of(const Case& c) {
    Shared shared(target(), c);
    const auto plan = shared.plan();
    target().run(*plan, shared.input, shared.output);
    EXPECT_EQ(shared.fault(), "");
    return plan->workspace_bytes();
  }

  Index count() const { return kind().specialize == Specialize::always ? 16 : sanitized ? 60 : 150; }
};

TEST_P(Overlap, InPlace) {
  const Placed data(target(), Array::line({1, 2, 3, 4}));
  const Placed weights(target(), Array::line({1, 2, 1}));
  target().call(Op::correlate, data.view(), {{weights.view()}}, data.view(), {});
  EXPECT_TRUE(equal(data.read(), Array::line({4, 8, 12, 11})));
}

TEST_P(Overlap, InPartFlippedOrTransposed) {
  for (const Layout& output : {Layout{{}, 1}, Layout{{}, 5999}, Layout{{-100, -1}}, Layout{{1, 60}}}) {
    EXPECT_GT(workspace_of(image({}, output)), 0U);
  }
}

TEST_P(Overlap, IntoAnotherType) {
  const Case c{.input = random.integers(Type::int32, 5000),
               .weights = {Array::line({0.5, 1, 0.25})},
               .output_type = Type::float32};
  const Staged staged(target(), c);
  View as_floats = staged.input.view();
  as_floats.type = Type::float32;
  target().call(c.op, staged.input.view(), staged.filter, as_floats, {});
  const Array bits = staged.input.read();
  Array result(Type::float32, 5000);
  std::copy_n(bits.data(), 4 * 5000, result.data());
  EXPECT_TRUE(equal(result, reference(c)));
}

TEST_P(Overlap, TheWeightsMayBePartOfTheOutput) {
  const Case c{.input = random.integers(Type::float32, 9000),
               .weights = {Array::line({2, 2, 2})},
               .before = Array(Type::float32, 9000, 2)};
  const Staged staged(target(), c);
  target().call(c.op, staged.input.view(), {{staged.output.view({}, 3)}}, staged.output.view(), {});
  EXPECT_TRUE(equal(staged.output.read(), reference(c)));
}

TEST_P(Overlap, ComponentsAndNeighboursNeedNoWorkspace) {
  EXPECT_EQ(workspace_of(image({{300, 3}, 0}, {{300, 3}, 2})), 0U);
  EXPECT_EQ(workspace_of(image({{301, 3}, 1}, {{301, 3}, 0})), 0U);
  EXPECT_EQ(workspace_of(image({{200, 1}, 0}, {{200, 1}, 100})), 0U);
  EXPECT_EQ(workspace_of(image({}, {{}, 6000})), 0U);
}

TEST_P(Overlap, NoSharedElementGoesUnnoticed) {
  const auto check = [](Target& where, Index i) -> std::string {
    Random draw(first_seed() + i);
    const Index step = draw.between(1, 4);
    const Index pitch = 3 * step + draw.between(-step + 1, 4);
    const Layout input{{draw.one_of({pitch, pitch, 2 * pitch}), draw.one_of({step, -step})}, draw.between(0, 30)};
    const Layout output{{draw.one_of({pitch, pitch, pitch + 1}), step}, draw.between(0, 30)};
    Shared shared(where, {.input = draw.integers(Type::float32, {3, 3}),
                          .weights = {draw.integers(Type::float32, {3, 3})},
                          .input_layout = input,
                          .output_layout = output});
    Array marks(Type::float32, shared.initial.extents());
    scatter(Array(Type::float32, {3, 3}, 1), input, marks);
    const bool meet = !equal(gather(marks, output, {3, 3}), Array(Type::float32, {3, 3}));
    return meet && shared.plan()->workspace_bytes() == 0 ? "no workspace for " + to_string(shared.c) : "";
  };
  EXPECT_EQ(faults_among(kind(), rounds() * 2 * count(), check), std::vector<std::string>());
}

TEST_P(Overlap, ALimitTilesTheWork) {
  Case c = image({}, {});
  const std::size_t unlimited = workspace_of(c);
  for (const Boundary boundary : {Boundary::wrap, Boundary::mirror, Boundary::constant}) {
    c.options = {.boundary = boundary, .beta = 1, .workspace_limit = unlimited / 4};
    EXPECT_LE(workspace_of(c), unlimited / 4);
  }
}

TEST_P(Overlap, ALimitThatNothingFitsIsAnError) {
  Case c = image({}, {});
  c.options.workspace_limit = 16;
  Shared shared(target(), c);
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, {"workspace_limit", "16"}, [&] { shared.call(); }));
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, {"workspace_limit", "16"}, [&] { shared.plan(); }));
  EXPECT_TRUE(equal(shared.memory.read(), shared.initial));
}

TEST_P(Overlap, ASeparableFilterDoesWithoutWorkspaceIfItMust) {
  const Array factor = random.integers(Type::float32, 5, -2, 2);
  EXPECT_EQ(workspace_of({.input = random.integers(Type::float32, {6, 7, 8, 20}),
                          .weights = {factor, factor, factor, factor},
                          .options = {.workspace_limit = 0},
                          .form = Form::separable,
                          .output_layout = {{}, 7000}}),
            0U);
}

TEST_P(Overlap, APlanRefusesOverlapThatItWasNotMadeFor) {
  Shared shared(target(), image({}, {{}, 150}));
  const auto for_separate_arrays = shared.apart.plan();
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"plan", "overlap"},
                     [&] { target().run(*for_separate_arrays, shared.input, shared.output); }));

  Options tiled = shared.c.options;
  tiled.workspace_limit = 6000;
  const auto in_place = target().plan(Op::correlate, shared.input, shared.apart.filter, shared.input, tiled);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"plan", "overlap"},
                     [&] { target().run(*in_place, shared.input, shared.output); }));
  EXPECT_TRUE(equal(shared.memory.read(), shared.initial));

  target().run(*in_place, shared.apart.input.view(), shared.apart.output.view());
  EXPECT_TRUE(equal(shared.apart.output.read(), reference(shared.c)));
}

TEST_P(Overlap, AtRandom) {
  const auto check = [](Target& where, Index i) {
    Shared shared(where, overlapping_case(first_seed() + i));
    shared.call();
    return shared.fault();
  };
  EXPECT_EQ(faults_among(kind(), rounds() * count(), check), std::vector<std::string>());
}

TEST_P(Overlap, AtRandomWithinALimit) {
  std::atomic<int> tiled = 0;
  const auto check = [&](Target& where, Index i) -> std::string {
    Case c = overlapping_case(first_seed() - i);
    c.options.workspace_limit = product(expected_extents(c)) * bytes_of(c.input.type()) * (i % 3 + 1) / 4;
    Shared shared(where, c);
    try {
      const auto plan = shared.plan();
      if (plan->workspace_bytes() > c.options.workspace_limit) return "the limit is passed in " + to_string(c);
      if (plan->workspace_bytes() > 0) ++tiled;
      where.run(*plan, shared.input, shared.output);
    } catch (const Error& error) {
      return error.code() == ErrorCode::out_of_memory ? "" : error.what();
    }
    return shared.fault();
  };
  EXPECT_EQ(faults_among(kind(), rounds() * count(), check), std::vector<std::string>());
  EXPECT_GT(tiled, count() / 8);
}

FALTUNG_TEST_ON(all, Overlap);

}  // namespace
}  // namespace faltung::test
