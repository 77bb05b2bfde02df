// Seeded random time loops, with every kind of side.
#pragma once

#include "step/drawn.hpp"

namespace faltung::detail {
class ComputeEngine;
}

namespace faltung::test {

struct DrawnLoop {
  /// It has about so many `samples` at most, and at most so many steps.
  DrawnLoop(std::uint64_t seed, Index samples, Index most_steps);

  std::vector<Array> inputs;
  std::vector<Layout> layouts;
  Target::Step step;
  Index steps;
  std::string text;
};

/// Runs a loop on the calling thread, with an engine for its Formulas. Returns its depth.
Index iterate_with(const detail::ComputeEngine& engine, const DrawnLoop& loop, const Arguments& inputs);

/// Lays out the loop's arrays on the target, and calls `run`. Returns how they then differ from single steps on the
/// host in which each filter is a plain call, or nothing.
std::string fault_in(Target& target, const DrawnLoop& loop, const std::function<void(const Arguments&)>& run);

}  // namespace faltung::test
