// The run-time compiler builds a kernel without spills for each of the benchmark's steps. No GPU is needed.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "benchmarks/steps/steps.hpp"
#include "core/step/schedule.hpp"
#include "gpu/compiling.hpp"
#include "kernels/gpu/formula/code.hpp"
#include "support/target.hpp"

namespace faltung::testing {
namespace {

using namespace detail;

struct IdleKernel final : formula::Kernel {
  void run(const formula::Values& /*values*/, const Site& /*site*/) const override {}
  std::string describe() const override { return "idle"; }
};

struct Collector final : ComputeEngine {
  Offer prepare(const Problem& /*problem*/, const Conditions& /*conditions*/) const override {
    return Offer::declined("it has no filters");
  }

  formula::Offer fuse(const formula::Formula& formula, const Conditions& /*conditions*/) const override {
    formulas.push_back(formula);
    return {std::make_shared<IdleKernel>()};
  }

  mutable std::vector<formula::Formula> formulas;
};

/// Planning reads no array, so these have addresses and no memory.
std::vector<formula::Formula> formulas_of(const bench::Step& step) {
  std::vector<StepArgument> arrays;
  for (std::uintptr_t n = 1; std::ssize(arrays) < step.inputs + step.outputs; ++n) {
    arrays.emplace_back(test::view_of(nullptr, step.in_double ? ElementType::float64 : ElementType::float32,
                                      step.extents, test::layout_right(step.extents).strides));
    arrays.back().array.data = std::bit_cast<void*>(n << 32);
  }
  const step::Arguments arguments{std::span(arrays).first(step.inputs), std::span(arrays).last(step.outputs)};
  const Executor executor{calling_thread()};
  bench::Filters filters(step.in_double, Boundary::nearest);
  const step::Function function{-1, [&](const bench::Exprs& inputs) { return step.function(filters, inputs); }};
  const Collector collector;
  const step::Schedule schedule(executor, record(executor, function, arguments, false), arguments, {}, false,
                                &collector);
  EXPECT_EQ(schedule.workspace_bytes(), 0);
  return collector.formulas;
}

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
  const std::vector<formula::Formula> formulas = formulas_of(step);
  ASSERT_EQ(formulas.size(), 1U);
  auto blockings = gpu::blockings_for(formulas[0], target().multiprocessors);
  blockings.resize(std::min(blockings.size(), gpu::most_formula_attempts));
  EXPECT_TRUE(std::any_of(blockings.begin(), blockings.end(), [&](const gpu::FormulaBlocking& blocking) {
    const auto code = write_code(formulas[0], blocking);
    return code && !spills(source_of(*code, blocking));
  }));
}

INSTANTIATE_TEST_SUITE_P(Benchmark, CompiledStep, ::testing::Range(0, 11));

}  // namespace
}  // namespace faltung::testing
