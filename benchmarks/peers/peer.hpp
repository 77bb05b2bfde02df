// The harness of the peers that are written in C++. A peer defines `measure`; main() is in peer.cpp.
//
// For compare.py it prints a line with a case's name as it starts on it, and then for each way of computing it
// `name, way, extent, ms` or `name, way, , failed: reason`, with tabs between.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/case.hpp"
#include "common/reference.hpp"
#include "common/timing.hpp"

namespace bench {

/// The memory and the clock of the device that a peer runs on: device_host.cpp or device_cuda.cpp.
namespace device {
std::shared_ptr<std::byte> allocate(std::size_t bytes);
void copy(void* to, const void* from, std::size_t bytes);
void fill(void* to, int byte, std::size_t bytes);
/// Throws if the work failed.
double time_ms(const Work& work);
/// Whether the device is still of use after a failure.
bool recover();
}  // namespace device

/// One case, with its arrays on the device.
template <class T>
class Trial {
 public:
  explicit Trial(const Case& c);

  const Case& problem() const { return case_; }
  const Weights& weights() const { return weights_; }

  /// Arrays of the input's size. A filter's reach before and after each may be read too.
  const T* input() const { return input_; }
  T* output() const { return output_; }
  T* temporary();

  /// A copy on the device that lives as long as the trial.
  const T* upload(const std::vector<double>& values);

  /// The layout of the packed `valid` output.
  Layout valid() const;

  /// Runs `call` once, and says whether it left the case's result with this extent in output().
  bool is_right(const std::string& extent, const Layout& layout, const Work& call);

  /// Checks `call`, times it, and prints the outcome.
  void report(const std::string& way, const std::string& extent, const Layout& layout, const Work& call);

 private:
  void check(const std::string& extent, const Layout& layout, const Work& call);

  Case case_;
  Weights weights_;
  std::vector<std::shared_ptr<std::byte>> allocations_;
  const T* input_ = nullptr;
  T* output_ = nullptr;
};

/// Reports each way that the peer has for the case.
template <class T>
void measure(Trial<T>& trial);

/// The peer's own main(), around `run`, which measures all cases.
int with_peer(const std::function<int()>& run);

}  // namespace bench
