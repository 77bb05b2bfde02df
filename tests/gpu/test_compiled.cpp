// The run-time compiler builds kernels that fit their GPU, for the benchmark suite and for large filters. No GPU is
// needed.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

#include <faltung/detail/model/chains.hpp>

#include "kernels/gpu/choose/design.hpp"
#include "kernels/gpu/compile/source.hpp"
#include "kernels/gpu/launch/kernels.hpp"

#include "compiling.hpp"
#include "problems.hpp"

namespace faltung::testing {
namespace {

using namespace detail;
using namespace detail::gpu;

std::vector<Index> numbers_in(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == 'x' || c == ','; }, ' ');
  std::istringstream in(text);
  std::vector<Index> numbers;
  for (Index number = 0; in >> number;) numbers.push_back(number);
  return numbers;
}

std::vector<std::pair<std::string, Example>> suite() {
  std::vector<std::pair<std::string, Example>> cases;
  std::ifstream in("benchmarks/suite.tsv");
  std::string name;
  std::getline(in, name);
  for (std::string type, shape, axes, filter, form; in >> name >> type >> shape >> axes >> filter >> form;) {
    const std::vector<Index> extents = numbers_in(shape);
    std::vector<Index> taps(extents.size());
    for (std::size_t f = 0; f < numbers_in(axes).size(); ++f) taps[numbers_in(axes)[f]] = numbers_in(filter)[f];
    cases.emplace_back(name, plain_example(type == "f64" ? ElementType::float64 : ElementType::float32,
                                           form == "dense"  ? Form::dense
                                           : form == "star" ? Form::star
                                                            : Form::separable,
                                           extents, taps));
    // The planner gives the kernels a long filter in parts.
    Problem& problem = cases.back().second.problem;
    problem.is_uncut = false;
    if (cuts_chains(problem)) problem = Cut::of(problem).part(problem, 0);
  }
  return cases;
}

Compiled compile_design(const Problem& problem, const Design& design, const DeviceProperties& device) {
  Source source = source_of(problem, design);
  if (!is_amd()) source.options.emplace_back("--ptxas-options=-v");
  return compile(source, device.architecture);
}

void expect_to_fit(const Problem& problem, const Design& design, const DeviceProperties& device) {
  EXPECT_LE(static_cast<std::size_t>(frame_of(design.spec).bytes), device.shared_bytes_per_block);
  const Compiled compiled = compile_design(problem, design, device);
  if (is_amd()) {
    EXPECT_TRUE(notes_say_zero(compiled, ".private_segment_fixed_size")) << "it uses scratch memory";
    EXPECT_TRUE(notes_say_zero(compiled, ".vgpr_spill_count")) << "it spills";
    EXPECT_TRUE(notes_say_zero(compiled, ".group_segment_fixed_size")) << "it has LDS besides its Frame's";
  } else {
    EXPECT_NE(compiled.log.find(" 0 bytes stack frame, 0 bytes spill stores"), std::string::npos) << compiled.log;
  }
}

void expect_to_get_rid_of_spills(const Example& example) {
  std::vector<std::size_t> attempts;
  const auto design = design_without_spills(example.problem, example.hints(), target(), [&](const Design& attempt) {
    return attempts.emplace_back(stack_bytes(compile_design(example.problem, attempt, target())));
  });
  ASSERT_TRUE(design);
  EXPECT_EQ(attempts.back(), 0U) << description_of(example.problem, *design, "Kernel");
}

/// Volumes whose first tile is near the limit of the registers, and drawn filters.
std::vector<Example> large_filters() {
  using enum Boundary;
  constexpr ElementType f32 = ElementType::float32;
  constexpr ElementType f64 = ElementType::float64;
  std::vector<Example> all{plain_example(f32, Form::dense, {527, 388, 525}, {6, 10, 7}, constant),
                           plain_example(f64, Form::dense, {280, 454, 487}, {9, 6, 4}, odd_reflect),
                           plain_example(f64, Form::dense, {446, 358, 337}, {11, 5, 11}, constant),
                           plain_example(f32, Form::dense, {286, 303, 546}, {9, 11, 10}, constant),
                           plain_example(f32, Form::dense, {521, 470, 413}, {9, 8, 9}, constant),
                           plain_example(f64, Form::dense, {439, 480, 332}, {11, 4, 3}, constant),
                           plain_example(f32, Form::dense, {73, 57, 59, 129}, {5, 5, 5, 5}, constant),
                           plain_example(f64, Form::dense, {347, 282, 163, 2}, {2, 5, 11, 0}, nearest),
                           plain_example(f64, Form::sparse, {60'000'000}, {836}, nearest)};
  for (unsigned seed = 0; seed < 12; ++seed) all.push_back(large_example(seed));
  return all;
}

class RunTimeCompiler : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (!compiler_available()) GTEST_SKIP() << "this build or machine has no run-time compiler";
  }
};

constexpr int shards = 2;

TEST_P(RunTimeCompiler, BuildsTheSuiteWithoutSpills) {
  const auto cases = suite();
  ASSERT_GE(cases.size(), 28U);
  for (std::size_t n = GetParam(); n < cases.size(); n += shards) {
    const auto& [name, example] = cases[n];
    SCOPED_TRACE(name);
    // The tiles are tuned for CUDA 13. With an older compiler, a plan may need its further attempts.
    if (compiler_version().starts_with("NVRTC 12")) {
      expect_to_get_rid_of_spills(example);
      continue;
    }
    const auto design = design_kernel(example.problem, example.hints(), target());
    ASSERT_TRUE(design);
    expect_to_fit(example.problem, *design, target());
  }
}

TEST_P(RunTimeCompiler, BuildsLargeFiltersWithoutSpills) {
  if (is_amd()) GTEST_SKIP() << "it reads the spills from the log of NVIDIA's assembler";
  const auto all = large_filters();
  for (std::size_t n = GetParam(); n < all.size(); n += shards) {
    SCOPED_TRACE(n);
    expect_to_get_rid_of_spills(all[n]);
  }
}

TEST_P(RunTimeCompiler, KeepsWidelySpreadOrWideSamplesInRegisters) {
  if (is_amd()) GTEST_SKIP() << "the bounds on what is unrolled are those of NVRTC";
  const Example all[] = {
      dilated(plain_example(ElementType::float64, Form::dense, {10'000'000, 6}, {186, 0}), 3),
      with_samples_of(ElementType::int64, plain_example(ElementType::float64, Form::sparse, {8000, 8000}, {19, 17}))};
  const Example& example = all[GetParam()];
  const auto design = design_kernel(example.problem, example.hints(), target());
  ASSERT_TRUE(design);
  expect_to_fit(example.problem, *design, target());
}

TEST_P(RunTimeCompiler, BuildsPiecesWithoutSpills) {
  const ElementType type = GetParam() == 0 ? ElementType::float32 : ElementType::float64;
  const Example example = plain_example(type, Form::star, {5000, 6000}, {140, 151}, Boundary::odd_reflect);
  const Design design = design_kernel(example.problem, example.hints(), target()).value_or(Design{});
  ASSERT_TRUE(design.spec.in_pieces());
  expect_to_fit(example.problem, design, target());
}

TEST_P(RunTimeCompiler, BuildsOtherTypesAndForms) {
  int built = 0;
  for (int seed = GetParam(); seed < 12; seed += shards) {
    const Example example = random_example(seed, true);
    auto design = seed < 10 ? design_kernel(example.problem, example.hints(), target())
                            : design_masked(example.problem, example.hints(), target());
    if (!design) continue;
    EXPECT_FALSE(compile(source_of(example.problem, *design), target().architecture).binary.empty()) << seed;
    ++built;
  }
  EXPECT_GE(built, 4);
}

TEST_P(RunTimeCompiler, BuildsKernelsThatGather) {
  const auto all = gathered_examples(10);
  for (std::size_t n = GetParam(); n < all.size(); n += shards)
    EXPECT_FALSE(compile(source_of(all[n].code), target().architecture).binary.empty()) << n;
}

TEST_P(RunTimeCompiler, BuildsOtherKernelsThatUpsample) {
  const Form form = GetParam() == 0 ? Form::dense : Form::separable;
  Problem problem = plain_example(ElementType::float64, form, {90, 80, 70}, {3, 4, 3}, Boundary::constant).problem;
  for (Axis& axis : std::span(problem.axes, problem.rank)) axis.upsample = 2;
  EXPECT_FALSE(compile(upsampling_source(problem), target().architecture).binary.empty());
}

INSTANTIATE_TEST_SUITE_P(Shard, RunTimeCompiler, ::testing::Range(0, shards));

}  // namespace
}  // namespace faltung::testing
