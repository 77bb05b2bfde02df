#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "common/case.hpp"

namespace bench {

/// What was measured for a case whose result was right.
struct Result {
  Case problem;
  Index taps = 0;
  double ms = 0;
  double copy_ms = 0;
  double floor_ms = 0;
  double plan_ms = 0;
  std::size_t workspace_bytes = 0;
  std::string description;

  /// A small case measures the cost of a call; a large one has over 350 taps; all others are direct.
  bool small() const { return product(problem.shape) * problem.element_bytes() < 1 << 20; }
  bool large() const { return !small() && taps > most_direct_taps; }
  double share() const { return floor_ms / ms; }
};

void print_header(std::ostream& out, bool tsv);
void print_row(std::ostream& out, bool tsv, const Result& result);

/// The geometric means of the shares, what the plans took, and the small cases against the launch of an empty kernel if
/// that is not 0.
void print_summary(std::ostream& out, const std::vector<Result>& results, double launch_ms);

}  // namespace bench
