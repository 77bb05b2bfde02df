// The run-time compiler builds the kernel of every case of the benchmark suite, and each fits its GPU. None is needed.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include <faltung/kernels/gpu/source.hpp>

#include "devices.hpp"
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
  }
  return cases;
}

bool is_amd() { return gpu_backend() == "HIP"; }

/// FALTUNG_TEST_ARCHITECTURE names another of the vendor's, such as gfx942.
DeviceProperties target() {
  DeviceProperties device = is_amd() ? like_gfx90a(104) : like_hopper(132);
  if (const char* architecture = std::getenv("FALTUNG_TEST_ARCHITECTURE")) device.architecture = architecture;
  return device;
}

/// Whether an AMD code object's MessagePack notes have the key, with the value 0.
bool notes_say_zero(const Compiled& compiled, std::string_view key) {
  const std::string_view bytes(reinterpret_cast<const char*>(compiled.binary.data()), compiled.binary.size());
  const std::size_t at = bytes.find(key);
  return at != std::string_view::npos && bytes.at(at + key.size()) == 0;
}

void expect_to_fit(const Problem& problem, const Design& design, const DeviceProperties& device) {
  EXPECT_LE(static_cast<std::size_t>(frame_of(design.spec).bytes), device.shared_bytes_per_block);
  Source source = source_of(problem, design);
  if (!is_amd()) source.options.emplace_back("--ptxas-options=-v");
  const Compiled compiled = compile(source, device.architecture);
  if (is_amd()) {
    EXPECT_TRUE(notes_say_zero(compiled, ".private_segment_fixed_size")) << "it uses scratch memory";
    EXPECT_TRUE(notes_say_zero(compiled, ".vgpr_spill_count")) << "it spills";
    EXPECT_TRUE(notes_say_zero(compiled, ".group_segment_fixed_size")) << "it has LDS besides its Frame's";
  } else {
    EXPECT_NE(compiled.log.find(" 0 bytes stack frame, 0 bytes spill stores"), std::string::npos) << compiled.log;
  }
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
    const auto design = design_kernel(example.problem, example.hints(), target());
    ASSERT_TRUE(design);
    expect_to_fit(example.problem, *design, target());
  }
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

INSTANTIATE_TEST_SUITE_P(Shard, RunTimeCompiler, ::testing::Range(0, shards));

}  // namespace
}  // namespace faltung::testing
