#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <faltung/runtime/error.hpp>

#include "kernels/host/tiles/tiling.hpp"

#include "allocations.hpp"
#include "trial.hpp"

namespace faltung::detail::host {
namespace {

std::optional<ErrorCode> error_from(const auto& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.code();
  }
  return {};
}

std::vector<const InstructionSet*> present_sets() {
  std::vector<const InstructionSet*> sets;
  for (const char* name : {"baseline", "avx2", "avx512"})
    error_from([&] { sets.push_back(&find_instruction_set(name)); });
  return sets;
}

void expect_right(const Problem& problem, const InstructionSet& set = instruction_set(), const Threads& threads = {}) {
  Dice dice(1);
  EXPECT_EQ(try_problem(problem, dice, set, threads), "");
}

void expect_right_bits(const InstructionSet& set) {
  EXPECT_EQ(try_seeds(0, 1200, 3e4, set), "");
  EXPECT_EQ(try_seeds(2000, 30, 2e6, set), "");
}

void expect_right_bits(const char* name) {
  if (error_from([&] { find_instruction_set(name); })) GTEST_SKIP() << "this CPU has no " << name;
  expect_right_bits(find_instruction_set(name));
}

/// Ones, to be filtered by ones.
struct Ones {
  explicit Ones(const Problem& problem)
      : problem(problem),
        input(problem.output_count(), 1),
        output(input.size(), -1),
        weights(problem.weight_count(), 1) {}

  void run_on(const Threads& threads) {
    run(problem, {input.data(), output.data(), weights.data(), weights.data()}, threads);
  }
  bool all_are(float value) const { return std::count(output.begin(), output.end(), value) == problem.output_count(); }

  Problem problem;
  std::vector<float> input;
  std::vector<float> output;
  std::vector<float> weights;
};

TEST(HostBits, Baseline) { expect_right_bits("baseline"); }
TEST(HostBits, Avx2) { expect_right_bits("avx2"); }
TEST(HostBits, Avx512) { expect_right_bits("avx512"); }
TEST(HostBits, TheWidthOfAvx512OnAnyCpu) { expect_right_bits(wide_set()); }

class HostStrips : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (error_from(set)) GTEST_SKIP() << "this CPU has no " << GetParam();
  }

  static const InstructionSet& set() { return find_instruction_set(GetParam()); }

  static bool has_strips(const Problem& problem, Compilation compilation) {
    const std::vector<float> weights(problem.weight_count(), 1);
    return Sums(problem, problem, weights.data(), set(), 1, Kernels::fastest, compilation).name().ends_with("strips");
  }
};

INSTANTIATE_TEST_SUITE_P(, HostStrips, testing::Values("avx2", "avx512"), [](const auto& info) { return info.param; });

TEST_P(HostStrips, HaveTheBitsOfTheGeneralKernel) {
  EXPECT_EQ(try_seeds(0, 1000, 5e4, set(), draw_rows), "");
  EXPECT_EQ(try_seeds(2000, 60, 3e6, set(), draw_rows), "");
}

TEST_P(HostStrips, ServeMostOfWhatIsDrawnForThem) {
  int served = 0;
  for (UInt64 seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Problem problem = draw_rows(dice, 5e4);
    served += problem.form == Form::sparse || Strips::of({problem, set().vector_bytes}) ? 1 : 0;
  }
  EXPECT_GT(served, 120);
}

TEST_P(HostStrips, DoLongRowsInSegmentsAndVolumesInBands) {
  for (Problem problem : {plain_problem({7, 25'001}, {3, 4}), plain_problem({9, 45, 4200}, {2, 2, 3})}) {
    for (int a = 1; a < problem.rank; ++a) problem.axes[a].low = problem.axes[a].high = Boundary::wrap;
    expect_right(problem, set());
    problem.form = Form::separable;
    for (int a = 1; a < problem.rank; ++a)
      problem.axes[a].first_weight = problem.axes[a - 1].first_weight + problem.axes[a - 1].taps;
    expect_right(problem, set());
  }
}

TEST_P(HostStrips, StreamLongRowsWhereverTheyLie) {
  for (const Problem& problem : {plain_problem({1, 40'003}, {0, 5}), plain_problem({5, 25'001}, {3, 4})}) {
    Dice dice(1);
    std::vector<float> samples(problem.output_count());
    for (float& sample : samples) sample = static_cast<float>(dice.signed_unit());
    const auto strips =
        Strips::of({.problem = problem, .vector_bytes = set().vector_bytes, .tasks = 3, .outgrows_caches = true});
    for (int shift = 0; shift < 16; ++shift) {
      std::vector<float> expected(samples.size() + 32, -1);
      std::vector<float> found = expected;
      run(problem, {samples.data(), &expected[shift], samples.data()}, {}, set());
      strips->run({samples.data(), &found[shift], samples.data()}, openmp_threads());
      EXPECT_EQ(found, expected) << shift;
    }
  }
}

TEST_P(HostStrips, GiveEachLaneOfABankItsFilter) {
  for (Problem problem :
       {plain_problem({9, 203}, {0, 7}), plain_problem({9, 203}, {3, 3}), plain_problem({9, 70, 3}, {2, 4, 0}),
        plain_problem({9, 11, 131}, {3, 3, 0}), plain_problem({3, 13'001}, {0, 1})}) {
    problem.axes[problem.rank - 1].bank_stride = problem.weight_count();
    EXPECT_NE(Strips::of({problem, set().vector_bytes}), nullptr);
    expect_right(problem, set());
  }
}

TEST_P(HostStrips, HaveTheWallsOfTheTiles) {
  const auto check = [&]<class T>(T, UInt64 seed) {
    Dice dice(seed);
    Problem problem = plain_problem({5, dice.between(16, 70)}, {2, dice.between(2, 9)});
    problem.input_type = problem.output_type = problem.sum_type = problem.weight_type = element_type<T>();
    problem.border.samples = problem.axes[1].input_extent;
    for (WallRule& wall : problem.border.sides) {
      wall = {.boundary = static_cast<Boundary>(dice.between(0, 5)), .is_own = true};
      wall.degree = wall.boundary == Boundary::nearest ? static_cast<int>(dice.between(1, 4)) : 0;
      wall.value.real = wall.degree == 0 ? dice.signed_unit() : 0;
    }
    std::vector<T> samples(problem.output_count());
    for (T& sample : samples) sample = static_cast<T>(dice.signed_unit());
    const auto outputs_with = [&](Compilation compilation) {
      const Sums sums(problem, problem, samples.data(), set(), 1, Kernels::tiles, compilation);
      EXPECT_EQ(sums.name().ends_with("strips"), compilation == Compilation::always) << "seed " << seed;
      std::vector<T> outputs(samples.size());
      sums.run(problem, {samples.data(), outputs.data(), samples.data()}, {});
      return outputs;
    };
    EXPECT_EQ(outputs_with(Compilation::always), outputs_with(Compilation::never)) << "seed " << seed;
  };
  for (UInt64 seed = 0; seed < 300; ++seed) check(0.0F, seed), check(0.0, seed);
}

TEST_P(HostStrips, RaiseNoExceptionInLanesOrRowsThatAreNotKept) {
  for (const Boundary side : {Boundary::nearest, Boundary::odd_reflect}) {
    Problem problem = plain_problem({6, 2000, 11}, {3, 3, 3});
    problem.input_type = problem.output_type = problem.sum_type = problem.weight_type = ElementType::float64;
    problem.axes[2].low = problem.axes[2].high = side;
    problem.beta.real = 4;
    Dice dice(1);
    std::vector<double> samples(problem.output_count());
    for (double& sample : samples) sample = 3 + dice.signed_unit();
    std::vector<double> outputs = samples;
    const auto strips = Strips::of({problem, set().vector_bytes});
    std::feclearexcept(FE_ALL_EXCEPT);
    strips->run({samples.data(), outputs.data(), samples.data()}, {});
    EXPECT_EQ(std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW), 0);
  }
}

TEST_P(HostStrips, AreWrittenForPlansAndForCallsThatRepeat) {
  const Problem problem = plain_problem({201, 203}, {3, 3});
  EXPECT_FALSE(has_strips(problem, Compilation::never));
  EXPECT_TRUE(has_strips(plain_problem({20, 21}, {3, 3}), Compilation::if_available));
  int calls = 1;
  while (calls < 1000 && !has_strips(problem, Compilation::once_it_pays)) ++calls;
  EXPECT_GT(calls, 2);
  EXPECT_LT(calls, 100);
}

TEST_P(HostStrips, LeaveBatchesOfTinyArraysToGathering) {
  const Index lanes = set().vector_bytes / Index{sizeof(float)};
  EXPECT_FALSE(has_strips(plain_problem({200, 3, 3, lanes + 1}, {0, 5, 3, 3}), Compilation::always));
  EXPECT_TRUE(has_strips(plain_problem({200, 30, 30, 8 * lanes}, {0, 5, 3, 3}), Compilation::always));
}

TEST(HostBits, EveryDepthOfEveryKernel) {
  for (const InstructionSet* set : present_sets()) {
    for (Index taps = 1; taps <= 70; ++taps) expect_right(plain_problem({2, 450}, {0, taps}), *set);
    for (Index taps = 1; taps <= 11; ++taps) {
      expect_right(plain_problem({29, 70}, {taps, 3}), *set);
      for (Problem problem : {plain_problem({29, 70}, {taps, 3}), plain_problem({5, 29, 20}, {2, taps, 2})}) {
        problem.form = Form::separable;
        for (int a = 1; a < problem.rank; ++a)
          problem.axes[a].first_weight = problem.axes[a - 1].first_weight + problem.axes[a - 1].taps;
        expect_right(problem, *set);
      }
    }
  }
}

TEST(HostBits, BanksAlongEverySetOfAxes) {
  for (const InstructionSet* set : present_sets()) {
    for (unsigned banked = 1; banked < 8; ++banked) {
      for (Index taps = 2; taps <= 6; ++taps) {
        Problem problem = plain_problem({70, 11, 133}, {taps, 3, 2});
        Index stride = problem.weight_count();
        for (int a = 2; a >= 0; --a) {
          Axis& axis = problem.axes[a];
          if ((banked >> a & 1) != 0) axis.bank_stride = std::exchange(stride, stride * axis.output_extent);
        }
        const Tiling tiling(problem, *set, 1);
        EXPECT_EQ(tiling.pointwise, (banked & 5) == 5);
        EXPECT_TRUE(taps > 3 || banked != 2 || tiling.banked_axis == 0);
        expect_right(problem, *set);
      }
    }
  }
}

TEST(HostBits, TapsThatTurnBackAndPassTheOtherSide) {
  for (const Boundary turning : {Boundary::mirror, Boundary::reflect}) {
    for (Index taps = 2; taps <= 40; ++taps) {
      Problem problem = plain_problem({3, 17}, {taps, 0});
      problem.axes[0].output_extent = 5;
      problem.axes[0].low = turning;
      expect_right(problem);
      std::swap(problem.axes[0].low, problem.axes[0].high);
      expect_right(problem);
    }
  }
}

TEST(HostBits, FewOutputsOfManyTaps) {
  Problem problem = plain_problem({100'003}, {100'000});
  problem.axes[0].origin = 0;
  problem.axes[0].output_extent = 4;
  problem.is_uncut = true;
  EXPECT_TRUE(Tiling(problem, instruction_set(), 1).fits);
  expect_right(problem);
}

TEST(HostBits, AFilterTooLargeForATile) {
  Problem problem = plain_problem({2, 2}, {2200, 2200});
  problem.axes[0].output_extent = 1;
  EXPECT_FALSE(Tiling(problem, instruction_set(), 1).fits);
  Ones ones(plain_problem({2, 2}, {2200, 2200}));
  ones.problem = problem;
  ones.run_on(openmp_threads());
  EXPECT_EQ(ones.output, (std::vector<float>{2200 * 2200, 2200 * 2200, -1, -1}));
}

TEST(HostBits, OutputsThatOutgrowTheCaches) {
  const Problem problem = plain_problem({4100, 2048}, {2, 1});
  ASSERT_TRUE(Tiling(problem, instruction_set(), 1).outgrows_caches);
  const std::size_t count = problem.output_count();
  std::vector<float> input(count);
  for (std::size_t n = 0; n < count; ++n) input[n] = static_cast<float>(n % 1009);
  std::vector<float> memory(count + 32);
  float* const aligned = memory.data() + (64 - bit_cast<UInt64>(memory.data()) % 64) / sizeof(float);
  const float weights[] = {1, 2};
  for (const InstructionSet* set : present_sets()) {
    for (float* output : {aligned, aligned + 1}) {
      run(problem, {input.data(), output, weights, weights}, {}, *set);
      std::size_t wrong = 0;
      for (std::size_t n = 0; n < count; ++n) wrong += output[n] != input[n < 2048 ? n : n - 2048] + 2 * input[n];
      EXPECT_EQ(wrong, 0U) << set->name;
    }
  }
}

TEST(HostBits, OffsetsBeyond32Bits) {
  const Index stride = (Index{1} << 31) + 64;
  const std::size_t bytes = (2 * stride + 200) * sizeof(float);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "no address space";
  auto* const data = static_cast<float*>(memory);
  for (Index row = 0; row < 3; ++row) std::fill_n(data + row * stride, 100, static_cast<float>(row + 1));
  const float weights[] = {1, 10, 100};
  for (const bool along_rows : {false, true}) {
    Problem problem = along_rows ? plain_problem({3, 100}, {0, 3}) : plain_problem({3, 100}, {3, 0});
    problem.axes[0].input_stride = problem.axes[0].output_stride = stride;
    run(problem, {data, data + 100, weights, weights}, {});
    EXPECT_EQ(data[100], along_rows ? 111 : 211);
    EXPECT_EQ(data[2 * stride + 199], along_rows ? 333 : 332);
  }
  munmap(memory, bytes);
}

TEST(HostBits, NarrowFloatsRoundAsTheirConstructorsDo) {
  std::vector<float> values;
  for (unsigned high = 0; high < 1U << 20; ++high) {
    for (const unsigned low : {0U, 1U, 0xfffU}) values.push_back(bit_cast<float>(high << 12 | low));
  }
  std::vector<unsigned short> halves(values.size());
  std::vector<unsigned short> bfloats(values.size());
  const SumKernels& kernels = instruction_set().kernels(ElementType::float32);
  kernels.from_sum(ElementType::half)(halves.data(), values.data(), std::ssize(values));
  kernels.from_sum(ElementType::bfloat16)(bfloats.data(), values.data(), std::ssize(values));
  std::size_t wrong = 0;
  for (std::size_t n = 0; n < values.size(); ++n) {
    wrong += halves[n] != bit_cast<unsigned short>(Half(values[n]));
    wrong += bfloats[n] != bit_cast<unsigned short>(BFloat16(values[n]));
  }
  EXPECT_EQ(wrong, 0U);
}

TEST(HostSets, NamesAreChecked) {
  EXPECT_EQ(&find_instruction_set(nullptr), present_sets().back());
  EXPECT_EQ(&find_instruction_set(""), present_sets().back());
  EXPECT_EQ(error_from([] { find_instruction_set("avx3"); }), ErrorCode::invalid_argument);
  const bool on_arm = std::strcmp(baseline_set().name, "neon") == 0;
  EXPECT_EQ(error_from([&] { find_instruction_set(on_arm ? "avx2" : "neon"); }), ErrorCode::unsupported);
}

TEST(HostThreads, OnlyLargeProblemsAreShared) {
  EXPECT_EQ(Tiling(plain_problem({64, 64}, {3, 3}), instruction_set(), 64).tasks, 1);
  for (const Problem& problem :
       {plain_problem({1 << 24}, {7}), plain_problem({4000, 4000}, {5, 5}), plain_problem({3, 1 << 22}, {3, 3}),
        plain_problem({200, 200, 200}, {3, 3, 3}), plain_problem({5000, 50, 50}, {0, 3, 3})}) {
    EXPECT_EQ(Tiling(problem, instruction_set(), 64).tasks, 64);
  }
}

TEST(HostThreads, CallsMayRunSideBySideAndInsideATask) {
  const Problem problem = plain_problem({300, 500}, {5, 5});
  std::thread other([&] { expect_right(problem, instruction_set(), openmp_threads()); });
  expect_right(problem, instruction_set(), openmp_threads());
  other.join();

  // A scheduler that steals work may start another call while a task is pending.
  const auto with_a_call_between = [](const void* /*context*/, int tasks, Task task) {
    for (int n = 0; n < tasks; ++n) {
      expect_right(plain_problem({20, 50}, {3, 3}));
      task.function(task.data, n);
    }
  };
  expect_right(problem, instruction_set(), {2, with_a_call_between});

  const Threads threads = openmp_threads();
  if (threads.count == 1) return;
  const auto call = [](const void* data, int /*n*/) {
    EXPECT_EQ(openmp_threads().count, 1);
    expect_right(*static_cast<const Problem*>(data), instruction_set(), openmp_threads());
  };
  threads.run(threads.context, 2, {call, &problem});
}

TEST(HostMemory, TilesAreFewAndAWarmRunAllocatesNothing) {
  for (const Problem& problem :
       {plain_problem({1 << 23}, {7}), plain_problem({8, 1 << 20}, {3, 3}), plain_problem({20, 600, 600}, {3, 3, 3})}) {
    Ones ones(problem);
    std::thread([&] {
      ones.run_on({});
      const std::size_t cold = allocations.bytes;
      ones.run_on({});
      EXPECT_GT(cold, 0U);
      EXPECT_LT(cold, 3U << 20);
      EXPECT_EQ(allocations.bytes, cold);
    }).join();
    EXPECT_TRUE(ones.all_are(problem.weight_count()));
  }
}

TEST(HostMemory, NothingIsWrittenIfMemoryRunsOut) {
  Ones ones(plain_problem({50, 50}, {3, 3}));
  std::thread([&] {
    allocations.refuses_aligned = true;
    EXPECT_EQ(error_from([&] { ones.run_on({}); }), ErrorCode::out_of_memory);
  }).join();
  EXPECT_TRUE(ones.all_are(-1));
}

}  // namespace
}  // namespace faltung::detail::host
