// What the tests of the runtime's contract share.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <faltung/runtime.hpp>

namespace faltung::test {

/// The devices that this program tests: "host" and "gpu", or "simulated".
std::vector<std::string> device_kinds();
Device device_of_kind(const std::string& kind);

/// Runs on each kind of device, and is skipped on a GPU that is not there.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  bool simulated() const { return GetParam() == "simulated"; }

  Device device;
};

#define FALTUNG_ON_KINDS(Suite, kinds)  \
  class Suite : public OnEachDevice {}; \
  INSTANTIATE_TEST_SUITE_P(Runtime, Suite, testing::ValuesIn(kinds), [](const auto& test) { return test.param; })
#define FALTUNG_ON_EACH_DEVICE(Suite) FALTUNG_ON_KINDS(Suite, device_kinds())
#define FALTUNG_ON_GPU(Suite) FALTUNG_ON_KINDS(Suite, std::vector{device_kinds().back()})

/// Whether `action` throws an Error with this code whose message holds `words`.
testing::AssertionResult fails(ErrorCode code, const std::string& words, const std::function<void()>& action);

/// Stops a stream until it is opened or destroyed. The test fails, and does not hang, if something waits for the stream
/// in the meantime. A GPU runs one callback at a time, so it can have only one closed gate.
class Gate {
 public:
  explicit Gate(StreamRef stream);
  ~Gate() { open(); }
  void open();

 private:
  std::promise<void> opened_;
  bool is_open_ = false;
};

/// Whether the stream is still busy after a pause in which it would have finished if nothing held it back.
bool is_held_back(StreamRef stream);

/// A pause, for a stream to be busy with.
void dawdle();

/// Whether `condition` comes true, given the time that a thread of the vendor's may need.
bool eventually(const std::function<bool()>& condition);

/// Calls `work(i)` for i below `count`, each on a thread of its own.
void in_threads(int count, const std::function<void(int)>& work);

/// Runs `work` with its first vendor call failing, then its second, and so on until there is none left. Each failure
/// must come out as an Error, and leave no handle behind once `tidy` has emptied the caches. It does so twice, and
/// belongs in a fresh process: the first sweep then hits the start of the driver, and makes what is kept for good.
void sweep_failures(const std::function<void()>& work, const std::function<void()>& tidy);

std::vector<int> download(const Buffer<int>& buffer);
std::vector<int> counting(std::size_t n, int first = 0);

/// An empty folder that goes with all it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Something that this program does in place of its tests when a test starts it again. It returns the exit status;
/// a failed expectation is a failure too.
using Arguments = std::vector<std::string>;
struct Role {
  Role(const std::string& role_name, int (*play)(const Arguments&));
  std::string name;
};

/// Starts `count` new processes in a role, all at once, and returns how many failed.
int failures_of(const Role& role, const Arguments& arguments, int count = 1);

/// For `main`: plays the role that the command line names, if it does, and sets `status`.
bool play_role(int argc, char** argv, int& status);

}  // namespace faltung::test
