// Blocks on several ranks give the bits of one rank.
#include <gmock/gmock.h>

#include <algorithm>

#include "mpi/blocks.hpp"

namespace faltung::test {
namespace {

void check_random_cases(bool on_gpu, int count, const Mix& mix) {
  const auto target = stream_target(on_gpu).open();
  int exchanges = 0;
  for (int seed = 0; seed < count; ++seed) {
    Random shared(seed * 100 + world_size());
    Random own(seed * 100 + 50 + world_rank());
    Case whole = random_case(shared.bits(), mix);
    const int axes = static_cast<int>(whole.input.extents().size());
    const Indices order = shared.permutation(axes);
    whole.input_layout = ordered_layout(shared, whole.input.extents(), order);
    whole.options.specialize = Specialize::never;
    const Ranks ranks(random_shape(shared, axes));
    const StreamRef stream = on_gpu || seed % 4 == 0 ? target->stream() : calling_thread();
    const Outcome outcome = run_in_blocks(*target, stream, whole, ranks, random_block(shared, whole, ranks),
                                          [&](const Indices& extents) { return ordered_layout(own, extents, order); });
    EXPECT_EQ(outcome.fault, "") << "seed " << seed;
    exchanges += outcome.description.find("transport: none") == std::string::npos ? 1 : 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, &exchanges, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_GE(exchanges, (world_size() - 1) * count / 5) << "too few cases have halos to prove much";
}

constexpr Mix rounded_sums{.samples = 6000, .work = 200'000, .extras = 0.2, .rounding = true};
constexpr Mix all_types_and_options{.samples = 4000, .work = 100'000, .types = 0.7, .extras = 0.3};

/// A cube in even blocks on the most even grid, so that corners meet, with each kind of side against each other.
void check_cubes(bool on_gpu, const std::vector<Form>& forms, const std::vector<Extent>& extents) {
  const auto target = stream_target(on_gpu).open();
  std::vector<int> shape(3);
  MPI_Dims_create(world_size(), 3, shape.data());
  const Ranks ranks(shape);
  const Indices block{5, 6, 7};
  const detail::List<Sides> boundaries[] = {
      Boundary::wrap,
      {Sides{Boundary::odd_mirror, Boundary::constant}, Sides{Boundary::constant, Boundary::odd_reflect},
       Boundary::wrap},
      {Boundary::wrap, Sides{Boundary::ghost, Boundary::mirror}, Sides{Boundary::nearest, Boundary::reflect}}};
  Random random(1);
  for (const Form form : forms) {
    for (const Extent extent : extents) {
      for (const auto& boundary : boundaries) {
        Case whole{.input = random.reals(Type::float32, {5 * shape[0], 6 * shape[1], 7 * shape[2]}), .form = form};
        whole.options = {.extent = extent, .boundary = boundary, .fill = 0.75, .specialize = Specialize::never};
        for (const Index taps : {5, 4, 3}) whole.weights.push_back(random.reals(Type::float32, taps));
        if (form == Form::dense) whole.weights = {random.reals(Type::float32, {5, 4, 3})};
        const bool in_place = extent == Extent::same && &boundary != &boundaries[2];
        EXPECT_EQ(run_in_blocks(*target, target->stream(), whole, ranks, block, layout_right, in_place).fault, "");
      }
    }
  }
}

TEST(Bits, OfRoundedSums) { check_random_cases(false, 100, rounded_sums); }

TEST(Bits, OfAllTypesAndOptions) { check_random_cases(false, 60, all_types_and_options); }

TEST(Bits, WhereCornersMeet) {
  check_cubes(false, {Form::dense, Form::separable, Form::star}, {Extent::same, Extent::full, Extent::valid});
}

TEST(Bits, OfColumnMajorBlocksOfOneLayer) {
  const auto target = stream_target(false).open();
  Random random(2);
  const int size = std::max(world_size(), 2);
  Case whole{.input = random.reals(Type::float32, {size, 9}), .weights = {random.reals(Type::float32, {3, 3})}};
  whole.input_layout = layout_left(whole.input.extents());
  whole.options.boundary = Boundary::mirror;
  const Ranks ranks({world_size()});
  EXPECT_EQ(run_in_blocks(*target, calling_thread(), whole, ranks, {size / world_size(), 9}, layout_left).fault, "");
}

TEST(Bits, OfAnInteriorInSlabs) {
  if (world_size() != 2) return;  // it is large, and more ranks add nothing
  const auto target = stream_target(false).open();
  Random random(3);
  Case whole{.input = random.reals(Type::float32, {140, 1 << 13}), .weights = {random.reals(Type::float32, {3, 3})}};
  EXPECT_EQ(run_in_blocks(*target, calling_thread(), whole, Ranks({2}), {70, 1 << 13}, layout_right).fault, "");
}

TEST(Rounding, IsAllThatFftChanges) {
  const auto target = stream_target(false).open();
  std::vector<int> shape(2);
  MPI_Dims_create(world_size(), 2, shape.data());
  const Ranks ranks(shape);
  Random random(4);
  Case whole{.input = random.reals(Type::float64, {20 * shape[0], 30 * shape[1]}), .tolerance = 1e-11};
  whole.weights = {random.reals(Type::float64, {13, 10})};
  whole.options = {
      .boundary = {Sides{Boundary::odd_mirror, Boundary::constant}, Boundary::wrap}, .fill = 2, .method = Method::fft};
  try {
    for (const bool in_place : {false, true}) {
      EXPECT_EQ(run_in_blocks(*target, calling_thread(), whole, ranks, {20, 30}, layout_right, in_place).fault, "");
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    GTEST_SKIP() << error.what();
  }
}

TEST(GpuBits, OfSeveralRanksOnOneGpu) {
  if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  check_cubes(true, {Form::dense, Form::separable, Form::star}, {Extent::same});
  check_random_cases(true, 15, rounded_sums);
  check_random_cases(true, 15, all_types_and_options);
}

}  // namespace
}  // namespace faltung::test
