// The source of the GPU kernels, run on the CPU with the grids and the parameters that a GPU would get.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "kernels/gpu/choose/design.hpp"
#include "kernels/gpu/compile/source.hpp"
#include "kernels/gpu/device/gather_parts.hpp"
#include "kernels/gpu/device/general_kernel.hpp"
#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/launch/grid.hpp"
#include "kernels/gpu/launch/order.hpp"

#include "arrays.hpp"
#include "devices.hpp"
#include "emulated_kernel.hpp"
#include "tests/support/dice.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using namespace detail::gpu;

/// Once on aligned arrays and once on misaligned ones, in the emulator's two orders.
void check(EmulatedKernel kernel, const Example& example, const Design& design, bool reversed) {
  SCOPED_TRACE(description_of(example.problem, design, "Kernel"));
  const Grid grid(example.problem, design, 3, 2);
  for (const int offset : {0, 1}) {
    Arrays arrays(example, offset);
    const StreamArguments arguments = grid.arguments(example.problem, arrays.operands());
    WeightParameter weights;
    grid.gather_weights(arrays.operands(), weights);
    const emulation::Launch launch{grid.blocks(),
                                   grid.frame().threads,
                                   design.spec.warp,
                                   static_cast<std::size_t>(grid.frame().bytes),
                                   reversed != (offset == 1),
                                   [&](const void* data, std::size_t bytes) { return arrays.is_input(data, bytes); }};
    ASSERT_NO_THROW(emulation::run(launch, [&] { kernel(arguments, &weights); })) << "offset " << offset;
    ASSERT_TRUE(arrays.is_right()) << "offset " << offset;
  }
}

/// Returns the name of the kernel, or nothing if the Example needs the general one.
std::string check_prebuilt(const Example& example, const DeviceProperties& device, bool reversed) {
#define FALTUNG_ENTRY(name, S) {#name, emulated_kernel<S>},
  static const std::map<std::string, EmulatedKernel> kernels{FALTUNG_PREBUILT_KERNELS(FALTUNG_ENTRY)};
  const auto prebuilt = find_prebuilt(example.problem, example.hints(), device);
  if (!prebuilt) return "";
  check(kernels.at(prebuilt->name), example, prebuilt->design, reversed);
  return prebuilt->name;
}

constexpr std::size_t shards = 4;
using EmulatedShard = ::testing::TestWithParam<std::size_t>;
INSTANTIATE_TEST_SUITE_P(Emulated, EmulatedShard, ::testing::Range<std::size_t>(0, shards));

TEST_P(EmulatedShard, SpecialisedKernelsGiveTheReferenceBits) {
  const auto all = specialisations(random_specialisations);
  ASSERT_EQ(all.size(), specialised_kernels().size());
  for (std::size_t n = GetParam(); n < all.size(); n += shards) {
    SCOPED_TRACE(n);
    check(specialised_kernels()[n], all[n].example, all[n].design, n % 4 < 2);
  }
}

TEST_P(EmulatedShard, KernelsThatGatherGiveTheReferenceBits) {
  const auto all = gathered_examples(static_cast<int>(gather_kernels().size()));
  for (std::size_t n = GetParam(); n < all.size(); n += shards) {
    const auto& [example, code] = all[n];
    Arrays arrays(example, 1);
    Operands operands = arrays.operands();
    operands.weights = example.weights.data();
    auto arguments = GatherArguments::of(example.problem, operands);
    const auto run = [&, &code = code](Index blocks) {
      emulation::run(
          {static_cast<unsigned>(blocks), code.threads, 32, static_cast<std::size_t>(code.shared_bytes), n % 2 == 0},
          [&] { gather_kernels()[n](arguments); });
    };
    std::vector<Complex<double>> parts(code.parts_bytes / sizeof(Complex<double>) + 1);
    if (code.parts_bytes > 0 && !example.problem.is_gated) {
      arguments.parts = parts.data();
      arguments.spread = 2;
      run(2 * code.blocks);
      arguments.spread = 0;
    }
    run(example.problem.is_gated ? 3 : code.blocks);
    ASSERT_TRUE(arrays.is_right()) << "kernel " << n << ":\n" << code.text;
  }
}

template <Boundary low, Boundary high, Index n>
void expect_the_same_folds() {
  constexpr int far = 5 * n + 3;
  constexpr Index very_far = Index{1} << 40;
  for (int i = -far; i <= far; ++i) {
    const Folded<Index> expected = fold<Index>(i, n, low, high);
    const Folded<int> narrow = fold_often<low, high, n, -far, far>(i);
    const Folded<Index> wide = fold_often<low, high, n, -very_far, very_far>(Index{i});
    ASSERT_EQ(std::tuple(narrow.index, narrow.sign, wide.index, wide.sign),
              std::tuple(expected.index, expected.sign, expected.index, expected.sign))
        << "index " << i << " of " << n << ", sides " << static_cast<int>(low) << " and " << static_cast<int>(high);
  }
  EXPECT_EQ((fold_often<low, high, n, -very_far, n - very_far>(-very_far).index), fold(-very_far, n, low, high).index);
}

TEST(Emulated, FoldsWithoutBranchesAgreeWithTheDefinition) {
  const auto expect = []<Boundary low, Boundary high>() {
    if constexpr (turns_back(low) || turns_back(high) || low == Boundary::wrap) {
      expect_the_same_folds<low, high, 1>();
      expect_the_same_folds<low, high, 2>();
      expect_the_same_folds<low, high, 5>();
    }
  };
  constexpr int sides = static_cast<int>(Boundary::wrap);
  [&]<int... pair>(std::integer_sequence<int, pair...>) {
    (expect.operator()<Boundary{pair / sides}, Boundary{pair % sides}>(), ...);
  }
  (std::make_integer_sequence<int, sides * sides>());
  expect.operator()<Boundary::wrap, Boundary::wrap>();
}

TEST(Emulated, MaskedKernelsGiveTheReferenceBits) {
  int served = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const DeviceProperties device = seed % 3 == 0 ? like_gfx90a(1) : like_hopper(1);
    served += check_prebuilt(random_example(seed, false), device, seed % 2 == 0).empty() ? 0 : 1;
  }
  EXPECT_GE(served, 30);
}

TEST(Emulated, CommonShapesHaveKernelsOfTheirOwn) {
  for (const auto& [type, name] : {std::pair(ElementType::float32, "float"), {ElementType::float64, "double"}}) {
    const auto kernel_for = [type = type](Form form, const std::vector<Index>& extents,
                                          const std::vector<Index>& taps) {
      return check_prebuilt(plain_example(type, form, extents, taps, Boundary::odd_reflect), like_hopper(1), false);
    };
    EXPECT_EQ(kernel_for(Form::dense, {30, 300}, {3, 3}), std::string("faltung_square3_") + name);
    EXPECT_EQ(kernel_for(Form::dense, {3, 9, 260}, {0, 5, 5}), std::string("faltung_square5_") + name);
    EXPECT_EQ(kernel_for(Form::dense, {7, 20, 68}, {3, 3, 3}), std::string("faltung_cube3_") + name);
    EXPECT_EQ(kernel_for(Form::star, {7, 20, 67}, {3, 3, 3}), std::string("faltung_seven_point_") + name);
    for (const Index k : {3, 5}) {
      const std::string ending = std::to_string(k) + "_" + name;
      EXPECT_EQ(kernel_for(Form::separable, {2, 30, 301}, {0, k, k}), "faltung_separable_square" + ending);
      EXPECT_EQ(kernel_for(Form::separable, {9, 21, 68}, {k, k, k}), "faltung_separable_cube" + ending);
    }
    Example sparse = plain_example(type, Form::sparse, {7, 20, 68}, {3, 3, 3});
    sparse.weights_on_device = true;
    EXPECT_EQ(check_prebuilt(sparse, like_hopper(1), true), std::string("faltung_sparse_cube3_") + name);
  }
}

TEST(Emulated, GeneralKernelCoversMoreOutputsThanItsGridHasThreads) {
  const Example example =
      plain_example(ElementType::float32, Form::dense, {40, 2, 30}, {3, 9, 4}, Boundary::odd_mirror);
  ASSERT_FALSE(find_prebuilt(example.problem, example.hints(), like_hopper(1)));
  Arrays arrays(example, 1);
  const Operands operands = arrays.operands();
  const GeneralWeights unused{};
  emulation::run({3, general_threads}, [&] { general_kernel<Plain<float>>(example.problem, operands, unused); });
  EXPECT_TRUE(arrays.is_right());
}

TEST(Emulated, BlocksTakeEachChunkOfEachPillarOnce) {
  Dice random(3);
  const auto up_to = [&](unsigned most) { return static_cast<int>(random() % most) + 1; };
  int with_short_band = 0;
  int with_tiers = 0;
  for (int n = 0; n < 60; ++n) {
    const Example example =
        plain_example(ElementType::float32, Form::star, {up_to(400) + 2, up_to(300) + 2, up_to(900) + 2}, {3, 3, 3});
    const int multiprocessors = up_to(40);
    const auto design = design_kernel(example.problem, example.hints(), like_hopper(multiprocessors));
    ASSERT_TRUE(design);
    const Schedule schedule = schedule_of(*design, multiprocessors, up_to(4));
    const Order& order = schedule.order;
    const Index tiers = ceil_div(design->mapping.z.output_extent, Index{schedule.chunk} * order.chunks);
    std::vector<int> visits(static_cast<std::size_t>(design->blocks_a_chunk()) * tiers * order.chunks);
    for (unsigned block = 0; block < schedule.blocks; ++block) {
      unsigned pillar = block;
      const unsigned chunk = take_chunk(order, pillar);
      ++visits.at(pillar * order.chunks + chunk);
    }
    EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), std::ssize(visits)) << "example " << n;
    with_short_band += order.last_pillars.value < order.pillars.value ? 1 : 0;
    with_tiers += tiers > 1 && order.chunks > 1 ? 1 : 0;
  }
  EXPECT_GE(with_short_band, 5);
  EXPECT_GE(with_tiers, 5);
}

TEST(Emulator, ABarrierOrdersAllThreads) {
  std::vector<int> seen(64);
  emulation::run({1, 64, 32, 64}, [&] {
    shared_memory()[thread_index()] = static_cast<unsigned char>(thread_index());
    sync_block();
    seen[thread_index()] = shared_memory()[63 - thread_index()];
  });
  for (int thread = 0; thread < 64; ++thread) EXPECT_EQ(seen[thread], 63 - thread);
}

TEST(Emulator, ABarrierThatSomeThreadsMissIsAnError) {
  const auto kernel = [] {
    if (thread_index() < 32) sync_block();
  };
  EXPECT_THROW(emulation::run({1, 64}, kernel), std::logic_error);
}

TEST(Emulator, ACopyLandsOnlyWhenItIsWaitedFor) {
  const unsigned word = 0;
  std::vector<int> seen;
  emulation::run({1, 1, 1, 4}, [&] {
    copy_async<4>(shared_memory(), &word);
    commit_copies();
    wait_for_copies<1>();
    seen.push_back(shared_memory()[0]);
    wait_for_copies<0>();
    seen.push_back(shared_memory()[0]);
  });
  EXPECT_EQ(seen, (std::vector{0xff, 0}));
}

}  // namespace
}  // namespace faltung::testing
