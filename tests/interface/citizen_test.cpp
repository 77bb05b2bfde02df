// What a Kokkos tool sees of the library.
#include "kokkos_fixture.hpp"

namespace faltung::test {
namespace {

namespace tools = Kokkos::Tools::Experimental;

struct Labelled {
  std::string label;
  std::uint32_t instance = 0;
};

struct Trace {
  std::vector<Labelled> kernels;
  std::vector<Labelled> fences;
  std::vector<std::string> regions;
  std::vector<std::string> allocations;
  int open_regions = 0;
};

Trace current;

void on_kernel(const char* label, std::uint32_t instance, std::uint64_t* /*id*/) {
  current.kernels.push_back({label, instance});
}

void on_fence(const char* label, std::uint32_t instance, std::uint64_t* /*id*/) {
  // Kokkos itself fences around each kernel for the sake of a tool.
  if (std::string(label).find("Tool") == std::string::npos) current.fences.push_back({label, instance});
}

void on_push(const char* label) {
  current.regions.emplace_back(label);
  ++current.open_regions;
}

void on_pop() { --current.open_regions; }

// Kokkos::Cuda reports an allocation of no bytes for each launch of teams that ask for no scratch in global memory.
void on_allocation(Kokkos::Tools::SpaceHandle /*space*/, const char* label, const void* /*data*/, std::uint64_t bytes) {
  if (bytes == 0) return;
  current.allocations.emplace_back(label);
}

void listen(bool on) {
  tools::set_begin_parallel_for_callback(on ? on_kernel : nullptr);
  tools::set_begin_parallel_reduce_callback(on ? on_kernel : nullptr);
  tools::set_begin_parallel_scan_callback(on ? on_kernel : nullptr);
  tools::set_begin_fence_callback(on ? on_fence : nullptr);
  tools::set_push_region_callback(on ? on_push : nullptr);
  tools::set_pop_region_callback(on ? on_pop : nullptr);
  tools::set_allocate_data_callback(on ? on_allocation : nullptr);
}

Trace trace_of(const std::function<void()>& work) {
  current = {};
  listen(true);
  EXPECT_NO_THROW(work());
  listen(false);
  return current;
}

/// Kokkos labels what it does on the library's behalf: zeroing a View that is labelled, and growing its team scratch.
bool is_ours(const std::string& label) {
  return label.starts_with("faltung::") || label.find("[faltung::") != std::string::npos;
}
bool is_kokkos_scratch(const std::string& label) {
  return label.starts_with("Kokkos::") && label.find("cratch") != std::string::npos;
}

/// An instance other than the default one, where Kokkos can make one.
Exec own_instance() {
#if KOKKOS_VERSION >= 40000
  if (!std::is_same_v<Exec, Kokkos::DefaultHostExecutionSpace> || Exec().concurrency() > 1) {
    return Kokkos::Experimental::partition_space(Exec(), std::vector<int>{1, 1})[0];
  }
#endif
  return {};
}

#define CITIZEN FALTUNG_KOKKOS_SUITE(Citizen)
class CITIZEN : public WithKokkos {
 protected:
  using Matrix = Kokkos::View<double**>;

  /// Traces every kind of one-shot call on `exec`, with each engine.
  static void for_each_call(const Exec& exec, const std::function<void(const Trace&, Engine)>& check) {
    const Matrix input("input", 70, 90);
    const Matrix output("output", 70, 90);
    const Matrix weights("weights", 3, 3);
    const Kokkos::View<double*, Kokkos::HostSpace> factor("factor", 31);
    for (const Engine engine : {Engine::native, Engine::portable}) {
      const Options options{.engine = engine, .specialize = Specialize::never};
      check(trace_of([&] { correlate(exec, input, weights, output, options); }), engine);
      check(trace_of([&] { convolve(exec, input, separable(factor, factor), output, options); }), engine);
      check(trace_of([&] { correlate(exec, input, star(factor, factor), input, options); }), engine);
    }
    exec.fence();
  }

  static void expect_labelled(const Trace& trace) {
    for (const Labelled& kernel : trace.kernels) EXPECT_PRED1(is_ours, kernel.label);
    for (const std::string& region : trace.regions) EXPECT_PRED1(is_ours, region);
    for (const std::string& label : trace.allocations) EXPECT_TRUE(is_ours(label) || is_kokkos_scratch(label)) << label;
    EXPECT_EQ(trace.open_regions, 0);
  }
};

TEST_F(CITIZEN, EverythingHasALabel) {
  for_each_call(Exec(), [](const Trace& trace, Engine engine) {
    expect_labelled(trace);
    EXPECT_FALSE(engine == Engine::native ? trace.regions.empty() : trace.kernels.empty());
  });

  const Matrix input("input", 70, 90);
  const Matrix weights("weights", 3, 3);
  Matrix result;
  const Trace allocating = trace_of([&] { result = correlate(Exec(), input, weights, {.window = {{1, 9}, {0, 90}}}); });
  expect_labelled(allocating);
  EXPECT_FALSE(allocating.allocations.empty());
}

TEST_F(CITIZEN, ANativeLaunchIsARegionThatNamesItsKernel) {
  const Matrix input("input", 70, 90);
  const Matrix output("output", 70, 90);
  const auto plan = plan_correlate(Exec(), input, Matrix("weights", 3, 3), output);
  const Trace trace = trace_of([&] { plan(Exec(), input, output); });
  ASSERT_EQ(trace.regions.size(), 1U);
  const std::string kernel = trace.regions[0].substr(std::string("faltung::").size());
  EXPECT_NE(plan.describe().find("kernel: " + kernel), std::string::npos) << kernel << " is not in\n"
                                                                          << plan.describe();
}

TEST_F(CITIZEN, WorkRunsOnTheCallersInstanceAndNothingElseIsFenced) {
#if KOKKOS_VERSION >= 40000
  const Exec exec = own_instance();
  const std::uint32_t instance = tools::device_id(exec);
  ASSERT_FALSE(trace_of([] { Kokkos::fence("a global fence"); }).fences.empty());
  for_each_call(exec, [&](const Trace& trace, Engine /*engine*/) {
    for (const Labelled& kernel : trace.kernels) EXPECT_EQ(kernel.instance, instance) << kernel.label;
    for (const Labelled& fence : trace.fences) EXPECT_EQ(fence.instance, instance) << fence.label;
  });
#else
  GTEST_SKIP() << "this Kokkos does not tell tools its instances apart";
#endif
}

/// A tool sees no native launch on a GPU, so this shows the stream by the order of the work.
TEST_F(CITIZEN, CallsAreInOrderWithTheInstancesOtherWork) {
  const Exec exec = own_instance();
  const std::size_t n = std::is_same_v<Exec, Kokkos::DefaultHostExecutionSpace> ? 1000 : 1 << 24;
  const Kokkos::View<double*> input("input", n);
  const Kokkos::View<double*> output("output", n);
  const Kokkos::View<double*, Kokkos::HostSpace> last("last", 1);
  const std::array<double, 3> taps{1, 1, 1};
  for (int round = 1; round <= 8; ++round) {
    Kokkos::deep_copy(exec, input, round);
    correlate(exec, input, tensor(taps.data(), {3}), output,
              {.engine = round % 2 == 0 ? Engine::native : Engine::portable});
    Kokkos::deep_copy(exec, last, Kokkos::subview(output, std::pair(n - 1, n)));
    exec.fence();
    EXPECT_EQ(last(0), 2 * round);
  }
}

TEST_F(CITIZEN, APlansExecutionAllocatesNothing) {
  const Matrix data("data", 70, 90);
  const Kokkos::View<double*> factor("factor", 31);
  const Pool& pool = Pool::of(pointer_info(data.data()).device);
  for (const Engine engine : {Engine::native, Engine::portable}) {
    const auto plan = plan_correlate(Exec(), data, separable(factor, factor), data, {.engine = engine});
    const std::size_t requests = pool.statistics().requests;
    for (const std::string& label : trace_of([&] { plan(Exec(), data, data); }).allocations) {
      EXPECT_PRED1(is_kokkos_scratch, label);
    }
    EXPECT_EQ(trace_of([&] { plan(Exec(), data, data); }).allocations, std::vector<std::string>());
    EXPECT_EQ(pool.statistics().requests, requests);
  }
}

TEST_F(CITIZEN, AStepsLaunchesHaveLabelsAndAllocateNothing) {
  const Matrix data("data", 70, 90);
  const Kokkos::View<double> norm("norm");
  const Kokkos::View<double*> factor("factor", 3);
  const auto step = [&](const Expr& x) {
    const Expr next = x + correlate(x * x, separable(factor, factor));
    return std::tuple{next, reduce(next, Reduction::norm2)};
  };
  for (const Engine engine : {Engine::native, Engine::portable}) {
    const StepPlan plan = plan_evaluate(Exec(), step, {data}, {data, norm}, {.engine = engine});
    const auto run = [&] { plan(Exec(), {data}, {data, norm}); };
    expect_labelled(trace_of(run));
    const Trace trace = trace_of(run);
    EXPECT_FALSE(engine == Engine::native ? trace.regions.empty() : trace.kernels.empty());
    EXPECT_EQ(trace.allocations, std::vector<std::string>());
  }
}

}  // namespace
}  // namespace faltung::test
