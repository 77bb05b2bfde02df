// What a loop promises: the bits of single steps, its errors, its workspace and its plans.
#include <cstring>
#include <deque>

#include <faltung/iterate.hpp>

#include "host/allocations.hpp"
#include "runtime/application.hpp"
#include "step/drawn.hpp"
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

constexpr ErrorCode invalid = ErrorCode::invalid_argument;
constexpr float second_difference[] = {1, -2, 1};
constexpr Index rows = 24;
constexpr Index columns = 40;
constexpr std::size_t field_bytes = rows * columns * sizeof(float);

Expr laplacian(const Expr& x, const Options& options = {.boundary = Boundary::wrap}) {
  const auto arm = tensor(second_difference, 3);
  return correlate(x, star(arm, arm), options);
}

Exprs heat(const Exprs& x) { return {x[0] + 0.2 * laplacian(x[0])}; }
Exprs leapfrog(const Exprs& x) { return {2 * x[0] - x[1] + 0.25 * laplacian(x[0]), x[0]}; }
Exprs watched_heat(const Exprs& x) { return {heat(x)[0], reduce(abs(heat(x)[0] - x[0]), Reduction::max)}; }

struct Field {
  Array values;
  Layout layout = {};
};
using Fields = std::vector<Field>;

/// The inputs of a loop in a target's memory: the arrays, and then the numbers.
struct Inputs {
  Inputs(Target& target, const Fields& fields, const Arguments& numbers = {}) {
    for (const Field& field : fields) list.emplace_back(arrays.emplace_back(target, field.values, field.layout).view());
    for (const StepArgument& number : numbers) list.push_back(number);
  }

  std::deque<Placed> arrays;
  Arguments list;
};

testing::AssertionResult have_same_bits(const Inputs& actual, const Inputs& expected) {
  for (std::size_t n = 0; n < actual.arrays.size(); ++n) {
    const Array a = actual.arrays[n].read();
    const Array b = expected.arrays[n].read();
    if (a.size() > 0 && std::memcmp(a.data(), b.data(), a.size() * bytes_of(a.type())) != 0)
      return testing::AssertionFailure() << "input " << n << " has other bits: " << difference(a, b);
  }
  return testing::AssertionSuccess();
}

class Loops : public OnTarget {
 protected:
  Field field(Type type = Type::float32, const Layout& layout = {}) {
    return {random.reals(type, {rows, columns}), layout};
  }
  static Field scalar(Type type = Type::float32) { return {Array(type, {}, 1)}; }

  /// Whether a whole step is one kernel here, which needs no workspace of its own.
  bool fuses() const {
    return kind().engine == Engine::native && (!kind().on_gpu || kind().specialize == Specialize::always);
  }

  void take_single_steps(const Target::Step& step, const Inputs& inputs, Index states, Index steps) {
    const Arguments state(inputs.list.begin(), inputs.list.begin() + states);
    for (Index n = 0; n < steps; ++n) target().evaluate(step, inputs.list, state);
  }

  /// Tries a one-shot call, and then the runs of one plan.
  testing::AssertionResult matches_single_steps(const Target::Step& step, const Fields& state,
                                                const Fields& others = {}, const Arguments& numbers = {},
                                                const Options& options = {}) {
    Fields fields = state;
    fields.insert(fields.end(), others.begin(), others.end());
    const Inputs looped(target(), fields, numbers);
    const Inputs stepped(target(), fields, numbers);
    const LoopPlan plan = target().plan_iterate(step, looped.list, std::nullopt, options);
    for (const Index steps : {Index{3}, Index{0}, Index{1}, Index{2}, plan.depth(), 4 * plan.depth() + 7}) {
      steps == 3 ? target().iterate(step, looped.list, steps, options) : target().run(plan, looped.list, steps);
      take_single_steps(step, stepped, std::ssize(state), steps);
      if (auto result = have_same_bits(looped, stepped); !result)
        return result << "\nafter " << steps << " steps, with\n" << plan.describe();
    }
    return testing::AssertionSuccess();
  }

  std::size_t workspace_of(const Target::Step& step, const Fields& fields, const Options& options = {}) {
    return target().plan_iterate(step, Inputs(target(), fields).list, std::nullopt, options).workspace_bytes();
  }
};

TEST_P(Loops, TakeAnyNumberOfSteps) {
  const Fields fields{field()};
  const Inputs once(target(), fields);
  const Inputs planned(target(), fields);
  const Inputs stepped(target(), fields);
  for (const Index steps : {0, 1, 2, 5, 24}) {
    target().iterate(heat, once.list, steps);
    target().run(target().plan_iterate(heat, once.list, steps), planned.list, std::nullopt);
    take_single_steps(heat, stepped, 1, steps);
    EXPECT_TRUE(have_same_bits(once, stepped)) << steps;
    EXPECT_TRUE(have_same_bits(planned, stepped)) << steps;
  }
  const LoopPlan plan = target().plan_iterate(heat, once.list, 24);
  for (Index steps = 0; steps < 2 * plan.depth() + 2; ++steps) {
    target().run(plan, planned.list, steps);
    take_single_steps(heat, stepped, 1, steps);
    EXPECT_TRUE(have_same_bits(planned, stepped)) << steps;
  }
}

TEST_P(Loops, KeepEarlierLevels) {
  EXPECT_TRUE(matches_single_steps(leapfrog, {field(), field()}));
  const auto oldest_first = [](const Exprs& x) { return Exprs{x[1], leapfrog({x[1], x[0]})[0]}; };
  EXPECT_TRUE(matches_single_steps(oldest_first, {field(), field()}));
  const auto three = [](const Exprs& x) { return Exprs{heat(x)[0] + 0.1 * (x[1] - x[2]), x[0], x[1]}; };
  EXPECT_TRUE(matches_single_steps(three, {field(), field(), field()}));
  const auto all_filtered = [](const Exprs& x) { return Exprs{heat(x)[0] - 0.05 * laplacian(x[1]), x[0]}; };
  EXPECT_TRUE(matches_single_steps(all_filtered, {field(), field()}));
}

TEST_P(Loops, MoveAndKeepArraysAsTheyAre) {
  const auto kept = [](const Exprs& x) { return Exprs{x[0], x[1] + 0.1 * laplacian(x[0] * x[1])}; };
  EXPECT_TRUE(matches_single_steps(kept, {field(), field()}));
  EXPECT_TRUE(matches_single_steps([](const Exprs& x) { return x; }, {field()}));
  const auto turned = [](const Exprs& x) { return Exprs{x[1], x[2], x[0]}; };
  EXPECT_TRUE(matches_single_steps(turned, {field(), field(), field()}));
  const auto spread = [](const Exprs& x) { return Exprs{x[0] + x[1] - x[2], x[0], x[0], x[4]}; };
  EXPECT_TRUE(matches_single_steps(spread, {field(), field(), field(), field()}, {field()}));
}

TEST_P(Loops, UpdateInPlaceWhatNoFilterReads) {
  const auto decay = [](const Exprs& x) { return Exprs{0.5 * x[0] + x[1], x[1] - 0.5 * x[0]}; };
  EXPECT_TRUE(matches_single_steps(decay, {field(), field()}));
  EXPECT_EQ(workspace_of(decay, {field(), field()}, {.workspace_limit = 0}), 0U);
  const auto summed = [](const Exprs& x) { return Exprs{heat(x)[0], x[1] + x[0]}; };
  EXPECT_TRUE(matches_single_steps(summed, {field(), field(Type::float64)}));
  const auto clock = [](const Exprs& x) { return Exprs{x[0] + 0.125, heat({x[1]})[0] + x[0]}; };
  EXPECT_TRUE(matches_single_steps(clock, {scalar(), field()}));
}

TEST_P(Loops, RoundTheStateAtEachStep) {
  for (const Type type : {Type::half, Type::bfloat16, Type::complex64})
    EXPECT_TRUE(matches_single_steps(heat, {field(type)})) << name_of(type);
  const auto saturating = [](const Exprs& x) { return Exprs{x[0] - shift(x[0], {1, 1}) + 9}; };
  EXPECT_TRUE(matches_single_steps(saturating, {{random.integers(Type::int8, {rows, columns})}}));
}

TEST_P(Loops, PlayTheGameOfLife) {
  const auto life = [](const Exprs& x) {
    const std::uint8_t ring[] = {1, 1, 1, 1, 0, 1, 1, 1, 1};
    const Expr around = correlate(x[0], tensor(ring, {3, 3}), {.boundary = Boundary::wrap});
    return Exprs{around == 3 || (x[0] && around == 2)};
  };
  EXPECT_TRUE(matches_single_steps(life, {{random.integers(Type::uint8, {rows, columns}, 0, 1)}}));

  const auto glider_at = [](Index corner) {
    Array cells(Type::uint8, {8, 8});
    for (const Index cell : {1, 10, 16, 17, 18}) cells.set(9 * corner + cell, 1);
    return cells;
  };
  const Placed cells(target(), glider_at(0));
  target().iterate(life, {cells.view()}, 12);
  EXPECT_TRUE(equal(cells.read(), glider_at(3)));
}

TEST_P(Loops, ServeAnyLayout) {
  const Layout in_ghost_cells{{columns + 2, 1}, columns + 3};
  const Layout left = layout_left({rows, columns});
  for (const Layout& layout : {in_ghost_cells, left, strided_subview({rows, columns}), Layout{{-columns, -1}}}) {
    EXPECT_TRUE(matches_single_steps(heat, {field(Type::float32, layout)})) << to_string(layout.strides);
  }
  EXPECT_TRUE(matches_single_steps(leapfrog, {field(Type::float32, in_ghost_cells), field(Type::float32, left)}));
  EXPECT_TRUE(matches_single_steps(leapfrog, {field(), field(Type::float32, {{}, 1})}));
}

TEST_P(Loops, TakeProfilesAndNumbers) {
  const auto step = [](const Exprs& x) {
    return Exprs{x[0] + x[3] * (x[1].along(0, 2) + x[2]) * laplacian(x[0]) + cast<float>(position(x[0], 1)) / x[4]};
  };
  EXPECT_TRUE(matches_single_steps(step, {field()}, {{random.reals(Type::float32, rows)}, scalar()}, {0.1, 64}));
  const auto cooled = [](const Exprs& x) { return Exprs{0.5 * x[0] + 1, heat({x[1]})[0] - x[0].along(1, 2)}; };
  EXPECT_TRUE(matches_single_steps(cooled, {{random.reals(Type::float32, columns)}, field()}));
}

TEST_P(Loops, ServeWalls) {
  const auto step = [](const Exprs& x) {
    const Sides inflow{wall(Boundary::odd_reflect, x[1]), wall(Boundary::reflect, x[2])};
    return Exprs{x[0] + 0.2 * laplacian(x[0], {.boundary = {inflow, Boundary::wrap}})};
  };
  EXPECT_TRUE(matches_single_steps(step, {field()}, {{random.reals(Type::float32, {1, columns})}}, {0.5}));
  const auto plain = [](const Exprs& x) {
    return Exprs{x[0] + 0.1 * laplacian(x[0], {.boundary = {wall(Boundary::odd_mirror, 1), extrapolate(1)}})};
  };
  EXPECT_TRUE(matches_single_steps(plain, {field()}));
}

TEST_P(Loops, ServeFiltersThatRunByThemselves) {
  std::vector<float> weights(3 * rows);
  for (std::size_t n = 0; n < weights.size(); ++n) weights[n] = 0.3F + static_cast<float>(n % 7) / 100;
  const auto banked = [&](const Exprs& x) {
    return Exprs{correlate(x[0], bank(tensor(weights.data(), {rows, 3}), 0), {.axes = 1})};
  };
  const auto two_grids = [&](const Exprs& x) {
    const auto hat = tensor(weights.data(), 3);
    const Expr coarse = correlate(x[0], separable(hat, hat), {.stride = 2});
    return Exprs{x[0] - correlate(coarse, separable(hat, hat), {.stride = 2, .adjoint = true})};
  };
  const auto smoothed = [&](const Exprs& x) { return Exprs{correlate(x[0], tensor(weights.data(), {1, 3}))}; };
  for (const Layout& layout : {Layout{}, Layout{{-1, rows + 1}}}) {
    EXPECT_TRUE(matches_single_steps(banked, {field(Type::float32, layout)}));
    EXPECT_TRUE(matches_single_steps(two_grids, {field(Type::float32, layout)}));
    EXPECT_TRUE(matches_single_steps(smoothed, {field(Type::float32, layout)}));
  }
}

TEST_P(Loops, LeaveTheReductionsOfTheLastStep) {
  EXPECT_TRUE(matches_single_steps(watched_heat, {field(), scalar(Type::float64)}));
  const auto normalised = [](const Exprs& x) {
    const Expr next = heat(x)[0] / (1 + x[1]) + x[1];
    return Exprs{next, reduce(next, Reduction::max)};
  };
  EXPECT_TRUE(matches_single_steps(normalised, {field(), scalar()}));
  const auto with_the_one_before = [](const Exprs& x) { return Exprs{watched_heat(x)[0], watched_heat(x)[1], x[1]}; };
  EXPECT_TRUE(matches_single_steps(with_the_one_before, {field(), scalar(), scalar()}));
  const auto by_its_norm = [](const Exprs& x) {
    return Exprs{heat(x)[0] / (1 + x[1]), reduce(heat(x)[0], Reduction::norm2)};
  };
  Field padded = field(Type::float64);
  padded.layout = {{columns + 2, 1}, columns + 3};
  EXPECT_TRUE(matches_single_steps(by_its_norm, {padded, scalar(Type::float64)}));
}

TEST_P(Loops, ServeEmptyArrays) {
  const Field empty{Array(Type::float32, {0, 5})};
  EXPECT_EQ(workspace_of(heat, {empty}), 0U);
  const auto step = [](const Exprs& x) { return Exprs{heat(x)[0], reduce(x[0], Reduction::sum), x[2] + 1}; };
  EXPECT_TRUE(matches_single_steps(step, {empty, scalar(), scalar()}));
}

TEST_P(Loops, RefuseBadStatesAndWriteNothing) {
  const Fields fields{field(), field(), {Array(Type::float32, columns, 1)}, field(Type::float64)};
  const Inputs inputs(target(), fields);
  const Arguments& x = inputs.list;
  const auto is_refused = [&](const std::vector<std::string>& words, const Target::Step& step, const Arguments& given,
                              Index steps = 2, const Options& options = {}) {
    const auto once = throws(invalid, words, [&] { target().iterate(step, given, steps, options); });
    return once ? throws(invalid, words, [&] { target().plan_iterate(step, given, steps, options); }) : once;
  };
  const auto sum = [](const Exprs& v) { return Exprs{v[0] + v[1]}; };
  const auto shrinks = [](const Exprs& v) { return Exprs{laplacian(v[0], {.extent = Extent::valid})}; };
  EXPECT_TRUE(is_refused({"input 0", "keeps its shape"}, shrinks, {x[0]}));
  EXPECT_TRUE(is_refused({"input 0", "keeps its shape"}, sum, {x[2], x[0]}));
  EXPECT_TRUE(is_refused({"input 0", "keeps its type"}, sum, {x[0], x[3]}));
  EXPECT_TRUE(is_refused({"input 1", "one element"}, watched_heat, {x[0], x[2]}));
  EXPECT_TRUE(is_refused({"inputs", "returns 2"}, [](const Exprs& v) { return Exprs{v[0], v[0]}; }, {x[0]}));
  EXPECT_TRUE(is_refused({"inputs", "returns 0"}, [](const Exprs& /*v*/) { return Exprs{}; }, {x[0]}));
  EXPECT_TRUE(is_refused({"input 1", "number"}, leapfrog, {x[0], 1.0}));
  EXPECT_TRUE(is_refused({"input 1", "null"}, leapfrog, {x[0], nullptr}));
  View constant = x[1].array;
  constant.writable = false;
  EXPECT_TRUE(is_refused({"input 1", "const"}, leapfrog, {x[0], constant}));
  EXPECT_TRUE(is_refused({"input 0", "overlaps input 1"}, leapfrog, {x[0], x[0]}));
  EXPECT_TRUE(is_refused({"input 0", "overlaps input 1"}, sum, {x[0], inputs.arrays[0].view({}, columns)}));
  EXPECT_TRUE(is_refused({"input 0"}, heat, {inputs.arrays[0].view({{0, 1}}, {rows, columns})}));
  EXPECT_TRUE(is_refused({"steps", "-1"}, heat, {x[0]}, -1));
  EXPECT_TRUE(is_refused({"options"}, heat, {x[0]}, 2, {.boundary = Boundary::wrap}));
  EXPECT_TRUE(have_same_bits(inputs, Inputs(target(), fields)));
}

TEST_P(Loops, PlansTakeOtherArraysAndNumbersLikeTheirOwn) {
  const auto step = [](const Exprs& x) { return Exprs{x[0] + x[2] * laplacian(x[0] * x[1])}; };
  const Fields fields{field(), field()};
  const LoopPlan plan = target().plan_iterate(step, Inputs(target(), fields, {0.0}).list, std::nullopt);
  const Inputs looped(target(), {{fields[0].values, {{}, 1}}, fields[1]}, {0.1});
  const Inputs stepped(target(), fields, {0.1});
  target().run(plan, looped.list, 9);
  take_single_steps(step, stepped, 1, 9);

  const Arguments& x = looped.list;
  View constant = x[0].array;
  constant.writable = false;
  EXPECT_TRUE(throws(invalid, {"steps", "each run"}, [&] { target().run(plan, x, std::nullopt); }));
  EXPECT_TRUE(throws(invalid, {"steps", "-1"}, [&] { target().run(plan, x, -1); }));
  EXPECT_TRUE(throws(invalid, {"inputs"}, [&] { target().run(plan, {x[0], x[1]}, 1); }));
  EXPECT_TRUE(throws(invalid, {"input 0", "overlaps"}, [&] { target().run(plan, {x[0], x[0], x[2]}, 1); }));
  EXPECT_TRUE(throws(invalid, {"input 0", "const"}, [&] { target().run(plan, {constant, x[1], x[2]}, 1); }));
  EXPECT_TRUE(throws(invalid, {"input 1"}, [&] { target().run(plan, {x[0], looped.arrays[1].view({}, 3), x[2]}, 1); }));
  EXPECT_TRUE(throws(invalid, {"input 2"}, [&] { target().run(plan, {x[0], x[1], std::complex(0.0, 1.0)}, 1); }));
  EXPECT_TRUE(throws(invalid, {"plan"}, [&] { target().run(LoopPlan(), x, 1); }));
  EXPECT_TRUE(have_same_bits(looped, stepped));
}

TEST_P(Loops, NeedAtMostOneCopyOfTheState) {
  const Inputs x(target(), {field(), field()});
  const std::size_t of_a_step = target().plan_evaluate(heat, {x.list[0]}, {x.list[1]}).workspace_bytes();
  EXPECT_EQ(of_a_step == 0, fuses());
  EXPECT_EQ(workspace_of(heat, {field()}), field_bytes + of_a_step);
  EXPECT_EQ(workspace_of(heat, {field(Type::float32, strided_subview({rows, columns}))}), field_bytes + of_a_step);
  EXPECT_LE(workspace_of(leapfrog, {field(), field()}), 2 * field_bytes + of_a_step);

  EXPECT_TRUE(matches_single_steps(leapfrog, {field(), field()}, {}, {}, {.workspace_limit = of_a_step}));
  EXPECT_EQ(workspace_of(leapfrog, {field(), field()}, {.workspace_limit = of_a_step}), of_a_step);
}

TEST_P(Loops, KeepTheLimitOnTheWorkspace) {
  const Fields fields{field(), scalar()};
  const Inputs inputs(target(), fields);
  const std::size_t bytes = workspace_of(watched_heat, fields);
  EXPECT_EQ(workspace_of(watched_heat, fields, {.workspace_limit = bytes}), bytes);
  for (const std::size_t limit : {std::size_t{0}, field_bytes - 1, field_bytes}) {
    EXPECT_TRUE(throws(ErrorCode::out_of_memory, {"workspace_limit", " " + std::to_string(limit)},
                       [&] { target().iterate(watched_heat, inputs.list, 4, {.workspace_limit = limit}); }));
  }
  EXPECT_TRUE(have_same_bits(inputs, Inputs(target(), fields)));
}

/// The limit has room for the copies that deep passes need, but not for the parts of the reduction as well.
TEST_P(Loops, TakeSingleStepsWhereDeepPassesWouldPassTheLimit) {
  const auto step = [](const Exprs& x) { return Exprs{leapfrog(x)[0], x[0], reduce(abs(x[0]), Reduction::max)}; };
  const Field large{Array(Type::float64, {512, 1024})};
  const Inputs inputs(target(), {large, large, scalar()});
  const std::size_t limit = 2 * large.values.size() * sizeof(double) + (fuses() ? 0 : 1 << 20);
  const LoopPlan plan = target().plan_iterate(step, inputs.list, 97, {.workspace_limit = limit});
  EXPECT_EQ(plan.depth(), 1);
  EXPECT_LE(plan.workspace_bytes(), limit);
}

FALTUNG_TEST_ON(all, Loops);

using LoopsOnStreams = Loops;

TEST_P(LoopsOnStreams, TakeTheWorkspaceOfTheCaller) {
  const Fields fields{field(), scalar()};
  const Inputs looped(target(), fields);
  const Inputs stepped(target(), fields);
  const LoopPlan plan = target().plan_iterate(watched_heat, looped.list, std::nullopt);
  const auto bytes = static_cast<Index>(plan.workspace_bytes());
  const Placed workspace(target(), Array(Type::uint8, bytes), {}, Role::output);
  const StreamRef stream = target().stream();
  plan(stream, looped.list, 21, workspace.view());
  take_single_steps(watched_heat, stepped, 2, 21);
  EXPECT_FALSE(equal(workspace.read(), Array(Type::uint8, bytes)));
  EXPECT_TRUE(throws(invalid, {"workspace"}, [&] { plan(stream, looped.list, 1, workspace.view({}, bytes - 1)); }));
  EXPECT_TRUE(throws(invalid, {"workspace", "overlaps"}, [&] { plan(stream, looped.list, 1, looped.list[0].array); }));
  EXPECT_TRUE(have_same_bits(looped, stepped));
}

TEST_P(LoopsOnStreams, ShareTheWorkspaceOfAPlanBetweenStreams) {
  const Fields fields{field()};
  const auto other = kind().open();
  const Inputs first(target(), fields);
  const Inputs second(*other, {field()});
  const Inputs stepped(target(), fields);
  {
    const LoopPlan plan = target().plan_iterate(heat, first.list, 41);
    for (int turn = 0; turn < 3; ++turn) {
      other->run(plan, second.list, std::nullopt);
      target().run(plan, first.list, std::nullopt);
    }
  }
  take_single_steps(heat, stepped, 1, 123);
  EXPECT_TRUE(have_same_bits(first, stepped));
}

/// A host stream allocates for each task that it is given, so the calling thread stands in for it.
TEST_P(LoopsOnStreams, AllocateNothingInARun) {
  const StreamRef stream = kind().on_gpu ? target().stream() : calling_thread();
  const Inputs inputs(target(), {field(), scalar()});
  target().wait();
  const LoopPlan plan = plan_iterate(stream, watched_heat, inputs.list, {.specialize = kind().specialize});
  const auto run = [&] {
    for (Index steps = 0; steps < 2 * plan.depth() + 2; ++steps) plan(stream, inputs.list, steps);
  };
  run();
  const std::size_t requests = Pool::of(stream.device()).statistics().requests;
  const std::size_t bytes = detail::host::allocations.bytes;
  run();
  EXPECT_EQ(detail::host::allocations.bytes, bytes);
  EXPECT_EQ(Pool::of(stream.device()).statistics().requests, requests);
}

FALTUNG_TEST_ON(streams, LoopsOnStreams);

using LoopsInGraphs = Loops;

TEST_P(LoopsInGraphs, AreCapturedInAGraphThatOutlivesThePlan) {
  const Fields fields{field(), scalar()};
  const Inputs looped(target(), fields);
  const Inputs stepped(target(), fields);
  LoopPlan plan = target().plan_iterate(watched_heat, looped.list, 21);
  const auto launch =
      application::capture(target().stream().native_handle(), [&] { target().run(plan, looped.list, std::nullopt); });
  plan = {};
  launch();
  launch();
  take_single_steps(watched_heat, stepped, 2, 42);
  EXPECT_TRUE(have_same_bits(looped, stepped));
}

INSTANTIATE_TEST_SUITE_P(Gpu, LoopsInGraphs, testing::ValuesIn(target_names(true, Targets::streams)),
                         name_of_parameter);

}  // namespace
}  // namespace faltung::test
