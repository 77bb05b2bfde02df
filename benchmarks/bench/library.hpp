// The library under test, behind an interface without templates.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <faltung/runtime.hpp>

#include "common/reference.hpp"
#include "common/timing.hpp"
#include "settings.hpp"

namespace bench {

/// A case that is ready to run.
struct Job {
  Work planned;
  Work one_shot;
  std::string description;
  std::size_t workspace_bytes = 0;
  double plan_ms = 0;  ///< to make the plan
};

class Library {
 public:
  /// Starts Kokkos if the settings need it. Throws if they ask for a device that is not there.
  static std::unique_ptr<Library> open(const Settings& settings);
  virtual ~Library() = default;

  /// Where the jobs' work goes, and on how many threads of the host.
  virtual faltung::StreamRef stream() const = 0;
  virtual int threads() const = 0;

  /// Plans a case on two allocations.
  virtual Job prepare(const Case& c, const Weights& weights, const void* input, void* output) const = 0;
};

}  // namespace bench
