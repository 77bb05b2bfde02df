// Halos, messages, allocation, and mistakes.
#include <gmock/gmock.h>

#include "host/allocations.hpp"
#include "mpi/blocks.hpp"

namespace faltung::test {
namespace {

using testing::HasSubstr;

Case ones(const Indices& extents, Form form, const Indices& taps, const Options& options = {}) {
  Case c{.input = Array(Type::float32, extents, 1), .options = options, .form = form};
  for (const Index count : taps) c.weights.emplace_back(Type::float32, count, 1);
  if (form != Form::separable && form != Form::star) c.weights = {Array(Type::float32, taps, 1)};
  return c;
}

class Plans : public testing::Test {
 protected:
  Halo halo(const Case& c) { return halo_of(Staged(*target, c)); }

  DistributedPlan plan(MPI_Comm grid, const Case& c, const Indices& outputs) {
    const Staged staged(*target, c, outputs);
    return plan_on(grid, calling_thread(), staged, staged.output.view());
  }

  /// The error of planning when only the last rank has made a mistake, which must be the same on all.
  std::string error_with(const std::function<void(Case&)>& mistake, Index extra_outputs = 0) {
    Case c = ones({6, 8}, Form::dense, {5, 3});
    const bool last = world_rank() == world_size() - 1;
    if (last) mistake(c);
    Indices outputs = c.input.extents();
    outputs[0] += last ? extra_outputs : 0;
    std::string message = message_of([&] { plan(line.grid, c, outputs); });
    std::string first = message;
    first.resize(1000);
    MPI_Bcast(first.data(), 1000, MPI_CHAR, 0, MPI_COMM_WORLD);
    EXPECT_STREQ(message.c_str(), first.c_str());
    return message;
  }

  std::unique_ptr<Target> target = stream_target(false).open();
  Ranks line{{world_size()}};
};

TEST_F(Plans, TellTheirHalo) {
  Case c = ones({9, 9, 9}, Form::dense, {4, 3}, {.axes = {2, 0}, .anchor = {3, 1}, .dilation = {1, 2}});
  EXPECT_EQ(halo(c), (Halo{{2, 0, 3}, {2, 0, 0}, true}));
  EXPECT_EQ(plan(line.grid, c, {9, 9, 9}).halo, halo(c));
  c.op = Op::convolve;
  EXPECT_EQ(halo(c), (Halo{{2, 0, 0}, {2, 0, 3}, true}));

  EXPECT_EQ(halo(ones({9, 9}, Form::star, {5, 3}, {.boundary = Boundary::ghost})), (Halo{{2, 1}, {2, 1}, false}));
  EXPECT_TRUE(halo(ones({9, 9}, Form::separable, {5, 3})).corners);
  EXPECT_FALSE(halo(ones({9, 9}, Form::dense, {5, 1})).corners);
  Case cross = ones({9, 9}, Form::sparse, {3, 3});
  for (const Index corner : {0, 2, 6}) cross.weights[0].set(corner, 0);
  EXPECT_TRUE(halo(cross).corners);
  cross.weights[0].set(8, 0);
  EXPECT_FALSE(halo(cross).corners);
}

TEST_F(Plans, SendOneMessageANeighbourAndAStarOnlyFaces) {
  std::vector<int> shape(3);
  MPI_Dims_create(world_size(), 3, shape.data());
  const Ranks cube(shape);
  Index around = 1;
  Index beside = 0;
  Index padded = 1;
  Index faces = 0;
  for (const int ranks : shape) {
    around *= std::min(ranks, 3);
    beside += std::min(ranks, 3) - 1;
    padded *= ranks > 1 ? 14 : 10;
    faces += ranks > 1 ? 2 : 0;
  }
  const auto describe = [&](Form form) {
    return plan(cube.grid, ones({10, 10, 10}, form, {5, 5, 5}, {.boundary = Boundary::wrap}), {10, 10, 10}).description;
  };
  const auto sends = [](Index samples, Index messages) {
    return HasSubstr("sends: " + std::to_string(4 * samples) + " bytes in " + std::to_string(messages) + " message");
  };
  EXPECT_THAT(describe(Form::separable), sends(padded - 1000, around - 1));
  EXPECT_THAT(describe(Form::star), sends(faces * 200, beside));
}

TEST_F(Plans, AllocateNothingAsTheyRun) {
  const Case c = ones({12, 40}, Form::separable, {5, 5}, {.boundary = Boundary::wrap});
  const Staged staged(*target, c);
  const View input = staged.input.view();
  const View output = staged.output.view();
  const DistributedPlan made = plan_on(line.grid, calling_thread(), staged, output);
  made.run(calling_thread(), input, output);  // the host engine's scratch grows once for each thread
  const std::size_t before = detail::host::allocations.bytes;
  made.run(calling_thread(), input, output);
  EXPECT_EQ(detail::host::allocations.bytes, before);
  EXPECT_EQ(difference(staged.output.read(), Array(Type::float32, {12, 40}, 25)), "");
}

TEST_F(Plans, GiveASinkEachOutputOnceWithTheBlocksIndex) {
  const std::string no_kokkos = all_targets().at(1).absence();
  if (!no_kokkos.empty()) GTEST_SKIP() << no_kokkos;
  const auto value = [](int i) { return static_cast<double>((i + 4 * world_size()) % (4 * world_size())); };
  std::vector<double> values;
  std::vector<double> expected;
  for (int i = 0, global = 4 * world_rank(); i < 4; ++i, ++global) {
    values.push_back(value(global));
    expected.push_back(1000 * i + value(global - 1) + 2 * value(global) + 4 * value(global + 1));
  }
  EXPECT_EQ(through_sink(line.grid, values), expected);
}

TEST_F(Plans, ThrowOnAllRanksIfOneFailsOnceItsMessagesAreUnderWay) {
  const std::string no_kokkos = all_targets().at(1).absence();
  if (!no_kokkos.empty()) GTEST_SKIP() << no_kokkos;
  // Only the first launch finds that a plan with walls was made without a sink.
  const auto [error, afterwards] = with_a_late_failure(line.grid, world_rank() == 0);
  EXPECT_THAT(error, HasSubstr("rank 0: plan: with walls"));
  EXPECT_EQ(afterwards, 3);
}

TEST_F(Plans, ThrowOneRanksMistakeOnAll) {
  const std::string last = "rank " + std::to_string(world_size() - 1) + ": ";
  EXPECT_THAT(error_with([](Case& c) { c.options.anchor = 7; }), HasSubstr(last + "anchor"));
  EXPECT_THAT(error_with([](Case&) {}, 1),
              HasSubstr("output: axis 0 has extent " + std::to_string(6 * world_size() + 1)));
  EXPECT_THAT(error_with([](Case& c) { c.options.engine = Engine::portable; }), HasSubstr(last + "engine"));
  if (world_size() == 1) return;
  EXPECT_THAT(error_with([](Case& c) { c.input = Array(Type::float32, {6, 9}); }), HasSubstr("do not line up"));
  EXPECT_THAT(error_with([](Case& c) { c.input = Array(Type::float32, {6, 8, 1}); }), HasSubstr("do not line up"));
  EXPECT_THAT(error_with([](Case& c) { c.input = c.input.as(Type::float64); }), HasSubstr(last + "the element types"));
  EXPECT_THAT(error_with([](Case& c) { c.input_layout = layout_left({6, 8}); }), HasSubstr("differ in layout"));
  EXPECT_THAT(error_with([](Case& c) { c.weights[0].set(4, 2); }), HasSubstr(last + "filter: it differs"));
  EXPECT_THAT(error_with([](Case& c) { c.options.boundary = Boundary::wrap; }), HasSubstr(last + "options"));
  EXPECT_THAT(error_with([](Case& c) { c.options.alpha = 2; }), HasSubstr(last + "options"));
  EXPECT_EQ(error_with([](Case& c) { c.input = Array(Type::float32, {1, 8}); }), "no error");
}

TEST_F(Plans, RefuseOtherCommunicatorsAndArrays) {
  const Case c = ones({6}, Form::dense, {3});
  EXPECT_THAT(message_of([&] { plan(MPI_COMM_WORLD, c, {6}); }), HasSubstr("not Cartesian"));
  EXPECT_THAT(message_of([&] { plan(MPI_COMM_NULL, c, {6}); }), HasSubstr("MPI_COMM_NULL"));
  EXPECT_THAT(message_of([&] { plan(Ranks({world_size(), 1}).grid, c, {6}); }), HasSubstr("2 dimensions"));
  EXPECT_THAT(message_of(run_empty_plan), HasSubstr("empty"));

  const DistributedPlan made = plan(line.grid, c, {6});
  const Staged other(*target, c, {7});
  const View input = other.input.view();
  const Staged right(*target, c);
  const View output = world_rank() == 0 ? other.output.view() : right.output.view();
  EXPECT_THAT(message_of([&] { made.run(calling_thread(), input, output); }), HasSubstr("rank 0: output: its extents"));
  EXPECT_EQ(difference(right.output.read(), c.initial_output({6})), "");
  EXPECT_THAT(message_of([&] { made.run(calling_thread(), input, input); }), HasSubstr("overlap"));
}

}  // namespace
}  // namespace faltung::test
