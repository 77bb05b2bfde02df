#pragma once

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "case.hpp"

namespace bench {

/// The standard's distributions differ between libraries, and a seed has to mean the same cases everywhere.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  Index between(Index low, Index high) { return low + static_cast<Index>(engine_() % (high - low + 1)); }

  /// Each doubling is equally likely.
  double log_between(double low, double high) {
    return low * std::pow(high / low, static_cast<double>(engine_() >> 11) * 0x1p-53);
  }

  bool chance(double share) { return static_cast<double>(engine_() >> 11) * 0x1p-53 < share; }

  std::string one_of(const std::vector<std::string>& choices) { return choices[between(0, std::ssize(choices) - 1)]; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace bench
