// The child of a fork, whose parent has had threads.
#include <dlfcn.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <faltung/faltung.hpp>
#include <filesystem>
#include <optional>
#include <set>

#include "contract.hpp"

namespace faltung::test {
namespace {

constexpr std::size_t side = 300;
constexpr int team = 3;

class Forks : public testing::Test {
 protected:
  void SetUp() override { omp_set_num_threads(team); }
  void TearDown() override { omp_set_num_threads(threads_before_); }

 private:
  int threads_before_ = omp_get_max_threads();
};

/// Whether `work` passes in a child. One that hangs is ended by its alarm.
testing::AssertionResult passes_in_a_child(const std::function<void()>& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    EXPECT_NO_THROW(work());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the child failed");
}

/// Sums boxes on a ring of ones in place, and then adds up the sums.
template <class Exec>
void filter_and_reduce(const Exec& exec, Method method, Engine engine = Engine::native, std::size_t extent = side) {
  constexpr std::size_t taps = 11;
  std::vector<double> samples(extent * extent, 1);
  const std::vector<double> weights(taps * taps, 1);
  const Tensor<double> image = tensor(samples.data(), {extent, extent});
  correlate(exec, image, tensor(weights.data(), {taps, taps}), image,
            {.boundary = Boundary::wrap, .method = method, .engine = engine});
  double sum = 0;
  reduce(exec, image, Reduction::sum, sum);
  EXPECT_NEAR(sum, static_cast<double>(extent * extent * taps * taps), 1e-3);
}

void use_the_host(StreamRef stream) {
  filter_and_reduce(stream, Method::direct);
  filter_and_reduce(stream, Method::fft);
}

TEST_F(Forks, LeaveTheCallingThreadWorking) {
  use_the_host(calling_thread());
  EXPECT_TRUE(passes_in_a_child([] {
    use_the_host(calling_thread());
#if defined(__SANITIZE_ADDRESS__)
    // The team's threads are ending, and may hold a lock of the sanitizer's allocator, which a fork would keep.
    using Tasks = std::filesystem::directory_iterator;
    EXPECT_TRUE(eventually([] { return std::distance(Tasks("/proc/self/task"), Tasks()) == 1; }));
#endif
    EXPECT_TRUE(passes_in_a_child([] { use_the_host(calling_thread()); }));
  }));
  use_the_host(calling_thread());
}

TEST_F(Forks, LeaveTheChildAWholeTeam) {
  const auto count_threads = [] {
    std::vector<pid_t> ids(team);
    detail::Executor{calling_thread()}.threads().for_each(team, [&](int n) { ids[n] = gettid(); });
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), team);
  };
  count_threads();
  EXPECT_TRUE(passes_in_a_child(count_threads));
}

TEST_F(Forks, LeaveKokkosSpacesWorking) {
  const Kokkos::DefaultHostExecutionSpace exec;
  const Kokkos::View<double**, Kokkos::HostSpace> ones("ones", side, side), box("box", 3, 3);
  Kokkos::deep_copy(ones, 1);
  Kokkos::deep_copy(box, 1);
  const auto work = [&] {
    for (const Engine engine : {Engine::native, Engine::portable}) {
      filter_and_reduce(exec, Method::direct, engine);
      const auto sums = correlate(exec, ones, box, {.window = {{1, 9}, {1, 9}}, .engine = engine});
      EXPECT_EQ(sums(5, 5), 9);
    }
  };
  work();
  EXPECT_TRUE(passes_in_a_child(work));
}

thread_local int own_value = 0;

/// The sum over the team of what each thread held, which it replaces.
int exchange_in_team(int value) {
  int sum = 0;
#pragma omp parallel reduction(+ : sum)
  sum += std::exchange(own_value, value);
  return sum;
}

TEST_F(Forks, LeaveTheParentItsOwnThreads) {
  exchange_in_team(1);
  EXPECT_TRUE(passes_in_a_child([] { use_the_host(calling_thread()); }));
  EXPECT_EQ(exchange_in_team(0), team);
}

TEST_F(Forks, MayComeBeforeTheLibraryIsLoaded) {
  exchange_in_team(0);
  EXPECT_TRUE(passes_in_a_child([] {
    void* const library = dlopen(FALTUNG_LATE_LIBRARY, RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    EXPECT_EQ(reinterpret_cast<int (*)(int)>(dlsym(library, "count_in_threads"))(10), 10);
  }));
}

TEST_F(Forks, LeaveHostStreamsWorking) {
  std::optional<Stream> used(std::in_place, Device::host()), unused(std::in_place, Device::host());
  use_the_host(*used);
  EXPECT_TRUE(passes_in_a_child([&] {
    use_the_host(*used);
    const Stream fresh(Device::host());
    use_the_host(fresh);
    Device::host().synchronize();
    used.reset();
    unused.reset();
  }));
  use_the_host(*used);
}

TEST_F(Forks, LeavePendingWorkToTheParentAndSaySo) {
  const Stream stream(Device::host());
  const Buffer<int> x = Buffer<int>::zeroed(stream, 4);
  stream.synchronize();
  Gate gate(stream);
  stream.fill(x, 1);
  EXPECT_TRUE(passes_in_a_child([&] {
    EXPECT_TRUE(fails(ErrorCode::device, "forked", [&] { stream.synchronize(); }));
    EXPECT_EQ(download(x), std::vector(4, 0));
    stream.fill(x, 2).synchronize();
    EXPECT_EQ(download(x), std::vector(4, 2));
  }));
  gate.open();
  EXPECT_EQ(download(x), std::vector(4, 1));
}

TEST_F(Forks, MayComeWhileOtherThreadsAreInTheLibrary) {
#if defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizer's allocator may be locked in the child";
#endif
  filter_and_reduce(calling_thread(), Method::fft);
  std::atomic<bool> stop = false;
  std::thread allocator([&] {
    while (!stop) Pool::of(Device::host()).trim(Buffer<char>(calling_thread(), 100).size());
  });
  std::thread planner([&] {
    for (std::size_t n = 0; !stop; ++n)
      filter_and_reduce(Stream(Device::host()).synchronize(), Method::fft, Engine::native, 12 + n % 200);
  });
  for (int n = 0; n < 40 && !HasFailure(); ++n) {
    EXPECT_TRUE(passes_in_a_child([&] {
      const Stream stream(Device::host());
      filter_and_reduce(stream, Method::fft, Engine::native, 40);
    }));
  }
  stop = true;
  allocator.join();
  planner.join();
}

}  // namespace
}  // namespace faltung::test
