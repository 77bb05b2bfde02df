// Distributed steps: their bits, their messages, and their errors.
#include <gmock/gmock.h>

#include <algorithm>

#include <faltung/filter.hpp>
#include <faltung/gradients.hpp>

#include "host/allocations.hpp"
#include "mpi/scattered.hpp"
#include "step/drawn.hpp"

namespace faltung::test {
namespace {

using testing::HasSubstr;

constexpr std::array second{0.3F, -0.7F, 0.45F};
const auto d2 = tensor(second.data(), 3);

Exprs wave(const Exprs& x) {
  return {2 * x[0] - x[1] + x[2] * correlate(x[0], star(d2, d2, d2), {.boundary = Boundary::wrap})};
}

Indices order_of(const Indices& strides) {
  Indices order = counting(0, strides.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return std::abs(strides[a]) > std::abs(strides[b]); });
  return order;
}

class Steps : public OnRanks {
 protected:
  /// Runs a step on the whole arrays and on their blocks, twice, and returns the plan.
  DistributedStep compare(Scattered& arrays, const Ranks& ranks, const Target::Step& step,
                          const std::vector<int>& inputs, const std::vector<int>& outputs, Index seed = 1,
                          const Options& options = {}) {
    DistributedStep plan =
        step_on(ranks.grid, stream(seed), step, arrays.blocks(inputs), arrays.blocks(outputs), options);
    for (int run = 0; run < 2; ++run) {
      target->evaluate(step, arrays.whole(inputs), arrays.whole(outputs));
      plan.run(stream(seed), arrays.blocks(inputs), arrays.blocks(outputs));
    }
    return plan;
  }

  void check_random_steps(int count, const StepMix& mix) {
    int with_halos = 0;
    count = GetParam() ? count / 8 : count;
    for (int seed = 0; seed < count; ++seed) {
      Random shared(seed * 100 + world_size());
      const DrawnStep step(shared.bits(), mix);
      const std::size_t rank = step.nodes[0].value.array.extents().size();
      const Ranks ranks(random_shape(shared, static_cast<int>(rank)));
      const Cuts cuts(ranks, shared.bits(), shared.chance(0.4));
      Scattered arrays(*target, cuts, rank);
      const std::vector<int> inputs = counting(0, step.layouts.size());
      for (const int n : inputs) {
        const Evaluated& input = step.nodes[n].value;
        const auto number = static_cast<double>(input.array[0].real());
        if (!input.is_plain) arrays.add(input.array, order_of(input.strides));
        if (input.is_plain)
          arrays.add(is_integral(input.array.type()) ? StepArgument(static_cast<int>(number)) : number);
      }
      std::vector<int> outputs = counting(inputs.size(), step.outputs.size());
      for (std::size_t n = 0; n < outputs.size(); ++n) {
        const DrawnStep::Output& output = step.outputs[n];
        arrays.add(Array(output.expected.type(), output.expected.extents(), 77), order_of(output.layout.strides));
        if (output.input >= 0) outputs[n] = output.input;
      }
      // A GPU's compiler takes far longer than all else.
      const Options options{.specialize = seed % 8 == 1 ? Specialize::automatic : Specialize::never};
      const DistributedStep plan = compare(arrays, ranks, std::cref(step), inputs, outputs, seed, options);
      EXPECT_EQ(arrays.fault(), "") << "seed " << seed << step.text() << "\n" << plan.description;
      with_halos += exchanges(plan.description) ? 1 : 0;
    }
    EXPECT_GE(with_halos, world_size() > 1 ? count / 4 : 0) << "too few steps have halos to prove much";
  }

  Random random{1};
};

TEST_P(Steps, OfOneTypeHaveTheBitsOfOneRank) { check_random_steps(120, {.types = 0, .awkward = 0}); }

TEST_P(Steps, OfAnyTypesAndLayoutsDoSoToo) { check_random_steps(160, {.samples = 1000, .types = 0.6, .awkward = 0.7}); }

TEST_P(Steps, OfManyNodesDoSoToo) { check_random_steps(16, {.samples = 1000, .operations = 80}); }

TEST_P(Steps, HaveWallsWithProfilesAndTheirGradients) {
  const Ranks ranks = even_grid(2);
  const Cuts cuts(ranks, 1, false);
  Scattered arrays(*target, cuts, 2);
  for (const Indices& extents : {Indices{26, 19}, {1, 19}, {26}, {26, 19}, {26, 19}, {26, 19}})
    arrays.add(random.reals(Type::float32, extents));
  const auto flow = [](Expr u, Expr inflow, Expr width) {
    const Sides ends{wall(Boundary::odd_reflect, inflow), extrapolate(2)};
    const Sides banks{wall(Boundary::reflect, width.along(0, 2)), wall(Boundary::constant, 2)};
    return correlate(u * u, separable(d2, d2), {.boundary = {ends, banks}}) * width.along(0, 2);
  };
  const auto step = [&](const Exprs& x) { return Exprs{flow(x[0], x[1], x[2]), pullback(flow)(x)[0]}; };
  compare(arrays, ranks, step, {0, 1, 2, 3}, {4, 5});
  EXPECT_EQ(arrays.fault(), "");
}

TEST_P(Steps, ReduceOverAllRanksToTheSameBitsOnEach) {
  const Ranks ranks = even_grid(2);
  const Cuts cuts(ranks, 3, true);
  Scattered arrays(*target, cuts, 2);
  arrays.add(random.reals(Type::float64, {31, 17}));
  arrays.add(random.integers(Type::complex64, {17}));
  for (const Type type : {Type::float64, Type::float64, Type::int32, Type::int64, Type::complex128})
    arrays.add(Array(type, {}));
  const auto step = [](const Exprs& x) {
    const Expr y = correlate(x[0], star(d2, d2), {.boundary = Boundary::wrap, .stride = 2});
    return Exprs{reduce(y, Reduction::sum), reduce(y, Reduction::norm2), reduce(position(y, 0) + 3, Reduction::min),
                 reduce(position(x[0], 1), Reduction::sum), reduce(x[1], Reduction::sum)};
  };
  compare(arrays, ranks, step, {0, 1}, counting(2, 5));
  EXPECT_EQ(arrays.fault(), "");

  double sum = 0;
  target->stream().copy_bytes(&sum, arrays.blocks({2})[0].array.data, sizeof(sum)).synchronize();
  double first = sum;
  MPI_Bcast(&first, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  EXPECT_EQ(sum, first);
}

TEST_P(Steps, SendOneMessageANeighbourForAllArrays) {
  const Ranks line({world_size()});
  const Cuts cuts(line, 1, false);
  Scattered arrays(*target, cuts, 2);
  for (const Type type : {Type::float32, Type::float64, Type::float32, Type::float64})
    arrays.add(random.reals(type, {9 * world_size(), 10}));
  const auto step = [](const Exprs& x) {
    const auto laplacian = [](const Expr& u) { return correlate(u, star(d2, d2), {.boundary = Boundary::wrap}); };
    return Exprs{laplacian(laplacian(x[0])) + laplacian(x[1]) * x[2]};
  };
  const DistributedStep plan = compare(arrays, line, step, {0, 1, 2}, {3});
  EXPECT_EQ(arrays.fault(), "");
  EXPECT_EQ(plan.halo, (Halo{{2, 2}, {2, 2}, true}));
  const std::string bytes = std::to_string(world_size() == 1 ? 0 : 2 * 10 * (2 * 4 + 8));
  EXPECT_THAT(plan.description,
              HasSubstr("sends: " + bytes + " bytes in " + std::to_string(std::min(world_size() - 1, 2))));
}

TEST_P(Steps, RunInPlaceInSlabsAndAllocateNothing) {
  if (world_size() > 2) return;  // it is large, and more ranks add nothing
  const Ranks line({world_size()});
  const Cuts cuts(line, 1, false);
  Scattered arrays(*target, cuts, 3);
  arrays.is_row_major = true;
  for (int n = 0; n < 2; ++n) arrays.add(random.reals(Type::float32, {70 * world_size(), 64, 128}));
  arrays.add(0.25);
  const DistributedStep plan = compare(arrays, line, wave, {0, 1, 2}, {1});
  EXPECT_EQ(arrays.fault(), "");
  const Arguments inputs = arrays.blocks({1, 0, 2});
  const Arguments outputs = arrays.blocks({0});
  const std::size_t before = detail::host::allocations.bytes;
  plan.run(stream(), inputs, outputs);
  EXPECT_TRUE(GetParam() || detail::host::allocations.bytes == before);
  EXPECT_THAT(message_of([&] { plan.run(stream(), inputs, arrays.blocks({1})); }), HasSubstr("it overlaps input 0"));
}

TEST_P(Steps, ThrowOneRanksMistakeOnAll) {
  const Ranks line({world_size()});
  const Cuts cuts(line, 1, false);
  Scattered arrays(*target, cuts, 3);
  for (int n = 0; n < 3; ++n) arrays.add(random.reals(Type::float32, {4 * world_size(), 3, 5}));
  arrays.add(Array(Type::float32, {4 * world_size(), 3, 6}));
  arrays.add(2);
  arrays.add(2.5);
  const bool is_last = world_rank() == world_size() - 1;
  const std::string last = "rank " + std::to_string(world_size() - 1) + ": ";
  const auto planning = [&](const Target::Step& step, const std::vector<int>& inputs, int output) {
    return message_of([&] {
      step_on(line.grid, stream(), is_last ? step : wave, arrays.blocks(is_last ? inputs : std::vector{0, 1, 4}),
              arrays.blocks({is_last ? output : 2}));
    });
  };
  EXPECT_THAT(planning(wave, {0, 1, 4}, 4), HasSubstr(last + "output 0: it is a number"));
  EXPECT_THAT(planning([](const Exprs&) -> Exprs { throw std::logic_error("mine"); }, {0, 1, 4}, 2), HasSubstr("mine"));
  EXPECT_THAT(planning(wave, {0, 1, 4}, 3),
              HasSubstr(world_size() == 1 ? "its extents are" : "output 0: the blocks do not line up"));
  if (world_size() > 1) {
    EXPECT_THAT(planning(wave, {0, 1, 1}, 2), HasSubstr(last + "inputs and outputs: their counts"));
    EXPECT_THAT(planning([](const Exprs& x) { return Exprs{wave(x)[0] + 1}; }, {0, 1, 4}, 2),
                HasSubstr(last + "function"));
  }

  const DistributedStep plan = step_on(line.grid, stream(), wave, arrays.blocks({0, 1, 4}), arrays.blocks({2}));
  const auto running = [&](const std::vector<int>& inputs) {
    return message_of([&] {
      plan.run(stream(), arrays.blocks(is_last ? inputs : std::vector{0, 1, 4}), arrays.blocks({2}));
    });
  };
  EXPECT_THAT(running({0, 3, 4}), HasSubstr(last + "input 1: its extents"));
  EXPECT_THAT(running({0, 1, 5}), HasSubstr(last + "input 2: the number is of type"));
  EXPECT_THAT(running({0, 1}), HasSubstr(last + "inputs: there are 2"));
  EXPECT_EQ(arrays.fault(), "") << "nothing may be written";
  EXPECT_EQ(running({0, 1, 4}), "no error");
  target->evaluate(wave, arrays.whole({0, 1, 4}), arrays.whole({2}));
  EXPECT_EQ(arrays.fault(), "");
}

TEST_P(Steps, RefuseAFilterAlongBlocksThatCountAsBroadcast) {
  if (world_size() == 1) return;
  const Ranks line({world_size()});
  const Placed coarse(*target, Array(Type::float32, {1}));
  const Placed fine(*target, Array(Type::float32, {2}));
  const auto step = [](const Exprs& x) { return Exprs{correlate(x[0], d2)}; };
  EXPECT_THAT(message_of([&] { step_on(line.grid, stream(), step, {coarse.view()}, {fine.view()}); }),
              HasSubstr("counts as broadcast"));
}

FALTUNG_TEST_ON_RANKS(Steps);

}  // namespace
}  // namespace faltung::test
