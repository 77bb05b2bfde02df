// The run-time compiler builds a kernel without spills for each of the benchmark's steps. No GPU is needed.
#include <gtest/gtest.h>

#include <algorithm>

#include "benchmarks/steps/formula.hpp"
#include "gpu/compiling.hpp"
#include "kernels/gpu/formula/code.hpp"

namespace faltung::testing {
namespace {

using namespace detail;

bool spills(Source source) {
  if (!is_amd()) source.options.emplace_back("--ptxas-options=-v");
  const Compiled compiled = compile(source, target().architecture);
  if (!is_amd()) return stack_bytes(compiled) > 0;
  return !notes_say_zero(compiled, ".private_segment_fixed_size") || !notes_say_zero(compiled, ".vgpr_spill_count");
}

using CompiledStep = ::testing::TestWithParam<int>;

TEST_P(CompiledStep, IsOneKernelWithoutSpills) {
  const bench::Step step = bench::steps(false).at(GetParam());
  SCOPED_TRACE(step.name);
  const auto formula = bench::StepFormula(step, {step, layout_of(step, {}), std::nullopt}).formula;
  auto blockings = gpu::blockings_for(formula, target().multiprocessors);
  blockings.resize(std::min(blockings.size(), gpu::most_formula_attempts));
  EXPECT_TRUE(std::any_of(blockings.begin(), blockings.end(), [&](const gpu::FormulaBlocking& blocking) {
    const auto code = write_code(formula, blocking);
    return code && !spills(source_of(*code, blocking));
  }));
}

INSTANTIATE_TEST_SUITE_P(Benchmark, CompiledStep, ::testing::Range(0, 11));

}  // namespace
}  // namespace faltung::testing
