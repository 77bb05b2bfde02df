// Distributed loops have the bits of single steps on one rank.
#include <gmock/gmock.h>

#include <faltung/filter.hpp>

#include "host/allocations.hpp"
#include "mpi/scattered.hpp"

namespace faltung::test {
namespace {

using testing::HasSubstr;

constexpr std::array second{0.11F, -0.2F, 0.09F};
const auto d2 = tensor(second.data(), 3);

using Boundaries = detail::List<Sides>;
const Boundaries all_boundaries[] = {
    Boundary::wrap,
    {Sides{Boundary::mirror, Boundary::constant}, Boundary::wrap},
    {Sides{wall(Boundary::odd_reflect, 1.5), extrapolate(2)}, Sides{Boundary::nearest, wall(Boundary::reflect, 0.25)}}};

Expr laplacian(const Expr& u, const Boundaries& boundary = Boundary::wrap) {
  return correlate(u, star(d2, d2), {.boundary = boundary});
}

Exprs heat(const Exprs& x) { return {x[0] + laplacian(x[0])}; }

class Loops : public OnRanks {
 protected:
  /// The arrays have these types, and those of rank 0 are last.
  DistributedLoop compare(const Target::Step& step, const std::vector<Type>& fields, int scalars, int states,
                          Index side, Options options = {}) {
    const Ranks ranks = even_grid(2);
    const Cuts cuts(ranks, ++seed_, side < 10);
    Scattered arrays(*target, cuts, 2);
    arrays.is_row_major = options.workspace_limit == single_steps.workspace_limit;
    // A GPU's compiler takes far longer than all else.
    if (seed_ > 1) options.specialize = Specialize::never;
    for (const Type type : fields)
      arrays.add(random_.reals(type, {side * ranks.shape[0] + 1, side * ranks.shape[1] + 2}),
                 {seed_ % 2, 1 - seed_ % 2});
    for (int n = 0; n < scalars; ++n) arrays.add(Array(Type::float64, {}, 0.5));
    arrays.add(0.75);
    const std::vector<int> inputs = counting(0, fields.size() + scalars + 1);
    DistributedLoop loop = loop_on(ranks.grid, stream(seed_), step, arrays.blocks(inputs), 24, options);
    for (const std::optional<Index> steps : {std::optional<Index>(), {0}, {1}, {loop.depth}, {2 * loop.depth + 3}}) {
      for (Index n = 0; n < steps.value_or(24); ++n)
        target->evaluate(step, arrays.whole(inputs), arrays.whole(counting(0, states)));
      loop.run(stream(seed_), arrays.blocks(inputs), steps);
      EXPECT_EQ(arrays.fault(), "") << steps.value_or(24) << " steps of\n" << loop.description;
    }
    return loop;
  }

  static constexpr Options single_steps{.workspace_limit = 1 << 30};
  static constexpr Type f32 = Type::float32;

 private:
  Random random_{1};
  Index seed_ = 0;
};

TEST_P(Loops, ShareAnExchangeAmongStepsWithEveryBoundary) {
  for (const Boundaries& boundary : all_boundaries) {
    const auto step = [&](const Exprs& x) {
      return Exprs{x[0] + x[1] * laplacian(x[0], boundary) + cast<float>(position(x[0], 0) % 7) / 64};
    };
    EXPECT_GE(compare(step, {f32}, 0, 1, 24).depth, world_size() > 1 ? 2 : 1);
    if (!GetParam()) compare(step, {f32}, 0, 1, 3);
  }
}

TEST_P(Loops, HaveAStateOfSeveralArrays) {
  const auto leapfrog = [](const Exprs& x) { return Exprs{2 * x[0] - x[1] + x[2] * laplacian(x[0]), x[0]}; };
  const auto reaction = [](const Exprs& x) {
    return Exprs{x[0] + laplacian(x[0]) - x[0] * x[1] / 8, x[1] / 2 + laplacian(x[2]), x[2]};
  };
  compare(leapfrog, {f32, f32, f32}, 0, 2, 24);
  EXPECT_THAT(compare(leapfrog, {f32, f32, f32}, 0, 2, 24, single_steps).description, HasSubstr("copies: 0 bytes"));
  for (const Options& options : {Options(), single_steps}) compare(reaction, {f32, f32, Type::half}, 0, 3, 24, options);
}

TEST_P(Loops, NestAWrapInAWallAndABank) {
  const Ranks ranks = even_grid(2);
  Random random(2);
  Case stretched{.weights = {random.reals(f32, {24 * ranks.shape[0] + 1, 3})},
                 .options = {.axes = 0, .boundary = Boundary::wrap},
                 .bank_axes = 0};
  const auto step = [&](const Exprs& x) {
    return Exprs{laplacian(filtered(laplacian(x[0], Boundary::reflect), stretched))};
  };
  compare(step, {f32}, 0, 1, 24);
}

TEST_P(Loops, ReduceTheLastStepOrEveryOneThatIsRead) {
  const auto watched = [](const Exprs& x) { return Exprs{heat(x)[0], reduce(laplacian(x[0]), Reduction::norm2)}; };
  const auto limited = [](const Exprs& x) {
    return Exprs{x[0] + laplacian(x[0]) / cast<float>(1 + x[1]), reduce(abs(x[0]), Reduction::max)};
  };
  compare(watched, {f32}, 1, 2, 24);
  EXPECT_EQ(compare(limited, {f32}, 1, 2, 24).depth, 1);
}

TEST_P(Loops, AllocateNothingAndThrowOneRanksMistakeOnAll) {
  const Ranks line({world_size()});
  const Cuts cuts(line, 1, false);
  Scattered arrays(*target, cuts, 2);
  arrays.add(Random(3).reals(f32, {20 * world_size(), 9}));
  arrays.add(Array(f32, {20 * world_size(), 8}));
  const Arguments state = arrays.blocks({0});
  const auto planning = [&](const Target::Step& step, const Options& options = {}) {
    return message_of([&] { loop_on(line.grid, stream(), step, state, 4, options); });
  };
  EXPECT_THAT(planning([](const Exprs& x) { return Exprs{cast<double>(x[0])}; }), HasSubstr("a state keeps its type"));
  EXPECT_THAT(planning([](const Exprs& x) { return Exprs{laplacian(x[0], Boundary::ghost)}; }),
              HasSubstr("keeps its shape"));
  EXPECT_THAT(planning(heat, {.workspace_limit = 100}), HasSubstr("workspace_limit"));

  const DistributedLoop loop = loop_on(line.grid, stream(), heat, state, std::nullopt);
  const bool is_first = world_rank() == 0;
  EXPECT_THAT(message_of([&] { loop.run(stream(), state, {}); }), HasSubstr("each run must give one"));
  EXPECT_THAT(message_of([&] { loop.run(stream(), state, is_first ? -1 : 1); }), HasSubstr("rank 0: steps"));
  EXPECT_THAT(message_of([&] { loop.run(stream(), arrays.blocks({is_first ? 1 : 0}), 1); }),
              HasSubstr("rank 0: input 0"));
  if (world_size() > 1) {
    EXPECT_THAT(message_of([&] { loop.run(stream(), state, is_first ? 2 : 1); }),
                HasSubstr("differs between the ranks"));
  }
  EXPECT_EQ(arrays.fault(), "") << "nothing may be written";

  loop.run(stream(), state, 2 * loop.depth + 1);
  const std::size_t before = detail::host::allocations.bytes;
  loop.run(stream(), state, 2 * loop.depth + 1);
  EXPECT_TRUE(GetParam() || detail::host::allocations.bytes == before);
}

FALTUNG_TEST_ON_RANKS(Loops);

}  // namespace
}  // namespace faltung::test
