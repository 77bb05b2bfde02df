// Enqueues a Schedule.
#pragma once

#include <memory>

#include "core/plan/planner.hpp"

namespace faltung::detail {

/// All that running needs besides the arrays. Work that waits on a host stream keeps it alive.
struct Program {
  Schedule schedule;
  Weights weights;
};

/// Throws if the call has a sink and a beta.
FALTUNG_API void check_sink(const Arrays& arrays, const Problem& problem);

/// Works out the spectra of a Program that has any, in order on `executor`. It comes once before `execute`.
void transform_filters(const Executor& executor, const std::shared_ptr<const Program>& program, const Block& workspace);

/// Runs the Steps in order on `executor`, after the work on Buffers that they must wait for.
void execute(const Executor& executor, const std::shared_ptr<const Program>& program, const Arrays& arrays,
             const Block& workspace);

}  // namespace faltung::detail
