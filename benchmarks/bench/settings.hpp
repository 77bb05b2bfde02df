#pragma once

#include <optional>
#include <string>
#include <vector>

#include <faltung/options.hpp>

#include "common/case.hpp"

namespace bench {

/// The command line of faltung-bench.
struct Settings {
  /// Throws on anything that it does not understand.
  Settings(int argc, char** argv);

  static const char* usage();

  std::vector<Case> cases;
  bool gpu = false;
  bool through_kokkos = false;  ///< the calls get an execution space, not a stream
  int threads = 1;
  faltung::Engine engine = faltung::Engine::automatic;
  std::optional<faltung::Method> method;
  faltung::Specialize specialize = faltung::Specialize::automatic;
  bool one_shot = false;
  bool device_weights = false;
  std::size_t jobs = 1;
  double budget_ms = 0;
  bool tsv = false;
  bool describe = false;
  bool list = false;
};

}  // namespace bench
