// The tiles and grids that the engine works out, on arrays too large to run here.
#include <gtest/gtest.h>

#include <array>

#include "kernels/gpu/choose/design.hpp"
#include "kernels/gpu/choose/registers.hpp"
#include "kernels/gpu/compile/source.hpp"
#include "kernels/gpu/launch/grid.hpp"
#include "kernels/gpu/launch/order.hpp"

#include "devices.hpp"
#include "problems.hpp"
#include "tests/support/dice.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using namespace detail::gpu;

void expect_to_fit(const Example& example, const Design& design, const DeviceProperties& device) {
  const Grid grid(example.problem, design, device.multiprocessors, 2);
  const Frame& frame = grid.frame();
  EXPECT_LE(static_cast<std::size_t>(frame.bytes), device.shared_bytes_per_block);
  EXPECT_LE(frame.threads, device.max_threads_per_block);
  EXPECT_LT(Index{grid.blocks()} * frame.threads, Index{1} << 32);
  EXPECT_GE(Index{grid.blocks()} * frame.outputs_x * frame.outputs_y * design.spec.blocking.layers * grid.chunk(),
            example.problem.output_count());
  if (!design.spec.weights_in_memory && device.architecture.starts_with("gfx")) {
    EXPECT_LE(sizeof(StreamArguments) + static_cast<std::size_t>(design.spec.weights) * design.spec.weight_bytes,
              4096U);
  }
}

TEST(Design, EveryFilterOfUpTo350TapsHasATileOnBothVendors) {
  Dice random(5);
  for (int n = 0; n < 360; ++n) {
    const int rank = n < 300 ? n % 3 + 1 : 4;
    const Form form = rank == 1   ? Form::dense
                      : rank == 4 ? std::array{Form::dense, Form::sparse, Form::separable, Form::star}[n / 2 % 4]
                                  : std::array{Form::dense, Form::star, Form::separable}[n / 3 % 3];
    std::vector<Index> extents;
    std::vector<Index> taps;
    for (int a = 0; a < rank; ++a) {
      taps.push_back(random.between(1, rank == 1 ? 350 : rank == 4 ? 4 : rank == 2 || form != Form::dense ? 18 : 7));
      extents.push_back(taps.back() + random.between(0, Index{1} << random.between(1, 33 / rank)));
    }
    const Example example =
        plain_example(n % 2 == 0 ? ElementType::float32 : ElementType::float64, form, extents, taps);
    for (const DeviceProperties& device : {like_hopper(132), like_gfx90a(104)}) {
      SCOPED_TRACE(device.architecture + ", example " + std::to_string(n));
      const auto design = design_kernel(example.problem, example.hints(), device);
      ASSERT_TRUE(design);
      expect_to_fit(example, *design, device);
    }
  }
}

TEST(Design, TheBlocksLeaveAThreadTheRegistersThatItIsExpectedToTake) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    const Example example = large_example(seed);
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    ASSERT_TRUE(design) << seed;
    EXPECT_LE(registers_of(*design), granted_registers(design->spec, like_hopper(132))) << seed;
  }
}

TEST(Design, AKernelThatSpillsIsFollowedByOneWithMoreRoom) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Example example = large_example(seed);
    const auto room_of = [&](const Design& design) {
      return granted_registers(design.spec, like_hopper(132)) - registers_of(design) + design.cost.spare_registers;
    };
    std::vector<int> rooms;
    const auto design = design_without_spills(example.problem, example.hints(), like_hopper(132), [&](const Design& d) {
      rooms.push_back(room_of(d));
      return rooms.size() == 1 ? 40U : 0U;
    });
    ASSERT_TRUE(design) << seed;
    EXPECT_EQ(room_of(*design), rooms.back()) << seed;
    if (rooms[0] > 100) continue;  // no tile may have much more
    ASSERT_EQ(rooms.size(), 2U) << seed;
    EXPECT_GT(rooms[1], rooms[0] + 10) << seed;
  }
}

TEST(Design, IfEveryKernelSpillsTheOneWithTheFewestSpillsIsKept) {
  const Example example = plain_example(ElementType::float32, Form::dense, {400, 400, 400}, {3, 3, 3});
  std::vector<std::string> attempts;
  const auto design = design_without_spills(example.problem, example.hints(), like_hopper(132), [&](const Design& d) {
    attempts.push_back(description_of(example.problem, d, "Kernel"));
    return attempts.size() == 2 ? 8U : 16U;
  });
  ASSERT_EQ(attempts.size(), 4U);
  ASSERT_TRUE(design);
  EXPECT_EQ(description_of(example.problem, *design, "Kernel"), attempts[1]);
}

TEST(Design, ASparseFilterThatIsNotListedSkipsItsZeros) {
  const auto skips = [](const std::vector<Index>& taps, bool weights_on_device) {
    Example example = plain_example(ElementType::float32, Form::sparse, std::vector<Index>(taps.size(), 200), taps);
    example.weights_on_device = weights_on_device;
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    EXPECT_TRUE(design && design->spec.walk == (design->spec.skips_zeros ? Walk::dense : Walk::listed));
    return design && design->spec.skips_zeros;
  };
  EXPECT_FALSE(skips({15, 15}, false));
  EXPECT_FALSE(skips({9, 9, 9}, false));
  EXPECT_TRUE(skips({15, 15}, true));
  EXPECT_TRUE(skips({31, 31}, false));
  EXPECT_FALSE(skips({3, 3, 3, 3}, false));
  EXPECT_TRUE(skips({2, 19, 2, 2}, false));
}

TEST(Design, AStarOfFourOrFiveAxesPaysForItsArmsAlone) {
  for (const std::vector<Index>& taps : {std::vector<Index>{5, 5, 5, 5}, {9, 17, 4, 3}, {3, 3, 3, 3, 3}}) {
    const Example example = plain_example(ElementType::float64, Form::star, std::vector<Index>(taps.size(), 40), taps);
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    ASSERT_TRUE(design);
    EXPECT_EQ(design->work(), example.problem.weight_count() - std::ssize(taps) + 1);
  }
}

TEST(Design, AStarWithLongArmsGetsATileThatIsNotAllHalo) {
  for (const Index taps : {60, 75, 90, 171, 301}) {
    for (const ElementType type : {ElementType::float32, ElementType::float64}) {
      const Example example = plain_example(type, Form::star, {5000, 6000}, {taps, taps});
      const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
      ASSERT_TRUE(design);
      const Spec spec = design.value_or(Design{}).spec;
      const Frame frame = frame_of(spec.in_pieces() ? piece_of(spec, Piece::above) : spec);
      EXPECT_LE(frame.rows, 5 * frame.outputs_y) << taps;
    }
  }
}

TEST(Design, AThinSparseFilterIsListedWhateverItsBox) {
  const auto walk_of = [](const std::vector<Index>& taps, Index spacing, Index step) {
    Example example = plain_example(ElementType::float32, Form::sparse, std::vector<Index>(taps.size(), 800), taps);
    auto* weights = reinterpret_cast<float*>(example.weights.data());
    for (Index n = 0; n < example.problem.weight_count(); ++n) weights[n] = n % spacing == 0 ? 1 : 0;
    example.problem.axes[0].step = step;
    example.problem.axes[0].output_extent /= step;
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    return design ? design->spec.walk : Walk::masked;
  };
  EXPECT_EQ(walk_of({79, 30}, 17, 1), Walk::listed);
  EXPECT_EQ(walk_of({127, 14}, 9, 1), Walk::listed);
  EXPECT_EQ(walk_of({14, 13, 20}, 31, 4), Walk::listed);
}

TEST(Design, ASeparableFilterLoopsOverItsLongFactorsAlone) {
  const auto loops_of = [](const std::vector<Index>& extents, const std::vector<Index>& taps) {
    const Example example = plain_example(ElementType::float32, Form::separable, extents, taps);
    const Spec spec = design_kernel(example.problem, example.hints(), like_hopper(132)).value_or(Design{}).spec;
    EXPECT_EQ(spec.walk, Walk::separable);
    return std::pair(spec.blocking.unrolled_y < spec.rows_a_thread(), spec.blocking.unrolled_x < spec.taps_x);
  };
  EXPECT_EQ(loops_of({8000, 8000}, {25, 25}), std::pair(false, false));
  EXPECT_EQ(loops_of({9, 3000, 3000}, {2, 486, 9}), std::pair(true, false));
  EXPECT_EQ(loops_of({3000, 3000, 13}, {28, 621, 0}), std::pair(false, true));
}

TEST(Design, LongStarsOfTwoAxesAreTakenInPieces) {
  Dice random(7);
  for (int n = 0; n < 40; ++n) {
    const auto rows = static_cast<Index>(91 + random() % 250);
    const auto columns = static_cast<Index>(1 + random() % (350 - rows));
    const Example example = plain_example(n % 4 < 2 ? ElementType::float32 : ElementType::float64, Form::star,
                                          {5000, 6000}, {rows, columns});
    for (const DeviceProperties& device : {like_hopper(132), like_gfx90a(104)}) {
      SCOPED_TRACE(device.architecture + ", example " + std::to_string(n));
      const auto design = design_kernel(example.problem, example.hints(), device);
      ASSERT_TRUE(design);
      EXPECT_EQ(design->spec.walk, Walk::cross);
      expect_to_fit(example, *design, device);
    }
  }
}

TEST(Design, AStrideKeepsAStarFromPieces) {
  const auto in_pieces = [](Index step, Index dilation) {
    Example example = dilated(plain_example(ElementType::float32, Form::star, {6000, 6000}, {101, 101}), dilation);
    example.problem.axes[0].step = step;
    example.problem.axes[0].output_extent /= step;
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    EXPECT_TRUE(design);
    return design && design->spec.in_pieces();
  };
  EXPECT_TRUE(in_pieces(1, 16));
  EXPECT_FALSE(in_pieces(4, 1));
}

TEST(Design, ASeparableFilterThatCannotStreamGetsATallTile) {
  const Example example = dilated(plain_example(ElementType::float64, Form::separable, {5000, 5000}, {140, 5}), 9);
  const Spec spec = design_kernel(example.problem, example.hints(), like_hopper(132)).value_or(Design{}).spec;
  EXPECT_EQ(spec.walk, Walk::separable);
  EXPECT_GE(frame_of(spec).outputs_y, 140);
}

TEST(Design, RowsThatItemsShareDoNotShortenTheUnrolledBox) {
  const Example example = plain_example(ElementType::float32, Form::dense, {8000, 8000}, {16, 0});
  const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
  ASSERT_TRUE(design);
  EXPECT_GE(design->spec.blocking.items, 8);
  EXPECT_EQ(design->spec.blocking.unrolled_y, design->spec.taps_y);
}

TEST(Design, LayersShareTilesOnlyAlongAMiddleAxisWithStepsOfOne) {
  const auto layers_with = [](Index step, Index dilation) {
    Example example = plain_example(ElementType::float32, Form::dense, {60, 90, 70, 80}, {3, 5, 3, 3});
    Axis& middle = example.problem.axes[1];
    middle.step = step;
    middle.dilation = dilation;
    middle.output_extent /= step;
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    return design ? design->spec.blocking.layers : 0;
  };
  EXPECT_GT(layers_with(1, 1), 1);
  EXPECT_EQ(layers_with(2, 1), 1);
  EXPECT_EQ(layers_with(1, 2), 1);
}

TEST(Design, ABandIsALittleSmallerThanWhatTheDeviceHolds) {
  for (const Index side : {200, 333, 500, 700, 1100, 2500}) {
    const Example example = plain_example(ElementType::float64, Form::star, {2000, side, side}, {3, 3, 3});
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    ASSERT_TRUE(design);
    const unsigned band = schedule_of(*design, 132, 3).order.pillars.value;
    EXPECT_GT(band, 132 * 3 / 2) << side;
    EXPECT_LT(band, 132 * 3) << side;
  }
}

TEST(Design, OnlyRowsWithGapsHaveTheirEndsFetched) {
  const auto has_gaps = [](const std::vector<Index>& extents, const std::vector<Index>& taps, Index pitch) {
    Example example = plain_example(ElementType::float32, Form::dense, extents, taps);
    if (extents.size() > 1) example.problem.axes[0].output_stride = pitch;
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(132));
    return design && design->spec.has_gaps;
  };
  EXPECT_TRUE(has_gaps({300, 501}, {3, 3}, 503));
  EXPECT_TRUE(has_gaps({300, 500, 3}, {3, 3, 0}, 1506));
  EXPECT_FALSE(has_gaps({300, 501}, {3, 3}, 501));
  EXPECT_FALSE(has_gaps({300, 500, 3}, {3, 3, 0}, 1500));
  EXPECT_FALSE(has_gaps({5001}, {3}, 0));
}

TEST(Design, ATileLiesInTheSectorsOfSharedMemoryAsInTheInput) {
  for (const Index taps : {1, 3, 4, 5, 9}) {
    for (int misalignment = 0; misalignment < sector_bytes; misalignment += 8) {
      const Example example = plain_example(ElementType::float64, Form::dense, {400, 1024}, {3, taps});
      const auto design = design_kernel(
          example.problem, hints_for(example.problem, example.weights.data(), misalignment), like_hopper(132));
      ASSERT_TRUE(design);
      const Index first = misalignment + (design->mapping.x.origin - design->spec.skew) * 8;
      EXPECT_EQ((first - frame_of(design->spec).stages_at) % sector_bytes, 0) << taps << " taps at " << misalignment;
    }
  }
}

TEST(Design, CallsThatDifferOnlyInTheirNumbersShareAKernel) {
  Problem problem = plain_example(ElementType::float32, Form::dense, {300, 400}, {3, 3}).problem;
  const Problem plain = without_values(problem);
  problem.fill = {7};
  problem.axes[0].first_index = 5;
  EXPECT_TRUE(without_values(problem) == plain);
  problem.alpha = {3};
  const Problem scaled = without_values(problem);
  EXPECT_FALSE(scaled == plain);
  problem.alpha = {-0.5};
  EXPECT_TRUE(without_values(problem) == scaled);
  problem.beta = {1};
  EXPECT_FALSE(without_values(problem) == scaled);
}

TEST(Design, DivisorsAreExactAtTheEdges) {
  for (const unsigned divisor : {1U, 2U, 3U, 7U, 400U, 65537U, (1U << 30) - 1, 1U << 30}) {
    for (const unsigned n : {0U, 1U, divisor - 1, divisor, (1U << 31) / divisor * divisor - 1, (1U << 31) - 1}) {
      unsigned quotient = n;
      EXPECT_EQ(Divisor::of(divisor).take_from(quotient), n % divisor);
      EXPECT_EQ(quotient, n / divisor);
    }
  }
}

TEST(Design, DivisorsAreExactBelowTwoToThe31) {
  Dice random(6);
  for (int n = 0; n < 20000; ++n) {
    const unsigned divisor = static_cast<unsigned>(random() >> (33 + n % 31)) + 1;
    const unsigned highest = 0x7fffffffU / divisor * divisor;
    for (const unsigned number :
         {0x7fffffffU, highest, greater(highest, 1U) - 1, static_cast<unsigned>(random() >> 33)}) {
      unsigned quotient = number;
      ASSERT_EQ(Divisor::of(divisor).take_from(quotient), number % divisor);
      ASSERT_EQ(quotient, number / divisor);
    }
  }
}

}  // namespace
}  // namespace faltung::testing
