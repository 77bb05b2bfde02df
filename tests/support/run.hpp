// Runs cases on targets.
#pragma once

#include <deque>
#include <functional>

#include "support/placed.hpp"

namespace faltung::test {

/// The operands of a case in a target's memory. The case must outlive it.
struct Staged {
  Staged(Target& where, const Case& what);

  /// With an output of these extents, right or wrong.
  Staged(Target& where, const Case& what, const Indices& output_extents);

  void call() { target.call(c.op, input.view(), filter, output.view(), c.options); }
  std::unique_ptr<AnyPlan> plan() { return target.plan(c.op, input.view(), filter, output.view(), c.options); }

  /// Overwrites the weights with NaN or 0.
  void spoil_weights();

  Target& target;
  const Case& c;
  Placed input;
  Placed output;
  std::deque<Placed> weights;
  Filter filter;
};

/// The output of a case. It spoils the weights as soon as the library must have read them, and throws if
/// `output_extents` disagrees with the semantics, or if anything but the output was written.
Array result_of(Target& target, const Case& c);

/// What is wrong with a case's result, an exception included, followed by the case; empty if nothing is.
std::string fault_in(Target& target, const Case& c, const Array& expected);

/// Calls `check(target, i)` for all i below `count`, and returns the messages that are not empty, in order. A GPU's
/// Stream target runs them on `threads` threads and as many streams, since its time goes into compiling kernels and
/// computing references. With 0, that is one for each core.
std::vector<std::string> faults_among(const TargetKind& kind, Index count,
                                      const std::function<std::string(Target&, Index)>& check, int threads = 0);

}  // namespace faltung::test
