#include "contract.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <numeric>
#include <thread>

#include "backends/devices/faults.hpp"

namespace faltung::test {
namespace {

std::map<std::string, int (*)(const Arguments&)>& roles() {
  static std::map<std::string, int (*)(const Arguments&)> all;
  return all;
}

}  // namespace

std::vector<std::string> device_kinds() {
  if (gpu_backend() == "simulated") return {"simulated"};
  return {"host", "gpu"};
}

Device device_of_kind(const std::string& kind) { return kind == "host" ? Device::host() : Device::gpu(0); }

void OnEachDevice::SetUp() {
  if (GetParam() != "host" && Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  device = device_of_kind(GetParam());
}

testing::AssertionResult fails(ErrorCode code, const std::string& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it threw code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it threw nothing";
}

Gate::Gate(StreamRef stream) {
  stream.then([opened = opened_.get_future().share()] {
    EXPECT_EQ(opened.wait_for(std::chrono::seconds(10)), std::future_status::ready) << "a closed gate was waited for";
  });
}

void Gate::open() {
  if (!std::exchange(is_open_, true)) opened_.set_value();
}

bool is_held_back(StreamRef stream) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return !stream.idle();
}

void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 500; ++attempt, dawdle())
    if (condition()) return true;
  return false;
}

void in_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> threads;
  for (int i = 0; i < count; ++i) threads.push_back(std::async(std::launch::async, work, i));
  for (auto& thread : threads) thread.get();
}

void sweep_failures(const std::function<void()>& work, const std::function<void()>& tidy) {
  for (const bool first : {true, false}) {
    const std::int64_t handles = detail::live_handles();
    int n = 0;
    do {
      detail::fail_vendor_call(++n);
      try {
        work();
        EXPECT_TRUE(detail::fault_armed()) << "the failure of call " << n << " was not reported";
      } catch (const Error& error) {
        EXPECT_NE(std::string(error.what()).find("injected"), std::string::npos) << error.what();
      }
      tidy();
      EXPECT_TRUE(first || detail::live_handles() == handles) << "a leak at call " << n;
    } while (!detail::fault_armed() && !testing::Test::HasFailure());
    detail::fail_vendor_call(0);
    EXPECT_GT(n, 3);
  }
}

std::vector<int> download(const Buffer<int>& buffer) {
  std::vector<int> values(buffer.size());
  copy(values, buffer);
  return values;
}

std::vector<int> counting(std::size_t n, int first) {
  std::vector<int> values(n);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TemporaryFolder::TemporaryFolder() : path_(testing::TempDir() + "faltung-test-XXXXXX") {
  if (!mkdtemp(path_.data())) throw std::runtime_error("cannot make " + path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all, ignored);
  std::filesystem::remove_all(path_, ignored);
}

Role::Role(const std::string& role_name, int (*play)(const Arguments&)) : name(role_name) { roles()[name] = play; }

int failures_of(const Role& role, const Arguments& arguments, int count) {
  Arguments words = {std::filesystem::read_symlink("/proc/self/exe"), "--role", role.name};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  std::vector<pid_t> children;
  for (int i = 0; i < count; ++i)
    if (pid_t child = 0; posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ) == 0)
      children.push_back(child);
  int successes = 0;
  for (const pid_t child : children)
    if (int status = 0; waitpid(child, &status, 0) == child && status == 0) ++successes;
  return count - successes;
}

bool play_role(int argc, char** argv, int& status) {
  if (argc < 3 || std::string(argv[1]) != "--role") return false;
  status = roles().at(argv[2])(Arguments(argv + 3, argv + argc));
  if (testing::Test::HasFailure()) status = 1;
  return true;
}

}  // namespace faltung::test
