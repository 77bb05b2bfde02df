// Validates a call, and turns it into the form that the engines take.
#pragma once

#include <faltung/detail/call.hpp>

#include "core/call/graph.hpp"

namespace faltung::detail {

struct Canonical {
  Step whole;  ///< the call as one Step that has all of its axes; it has no outputs if the call has none
  Packing packing;
  Sizes sizes;

  bool empty() const { return whole.problem.output_count() == 0; }
};

/// Throws if anything about the call is wrong.
FALTUNG_API Canonical canonicalize(const Executor& executor, const Call& call);

/// `make_plan` for a call whose canonical form is given, and may be a part of a larger one.
FALTUNG_API std::shared_ptr<const PlanState> make_plan_of(const Executor& executor, const Call& call,
                                                          const Canonical& canonical);

}  // namespace faltung::detail
