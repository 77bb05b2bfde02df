// Steps for callers who record their function first, and allocate its outputs afterwards.
#pragma once

#include "core/step/recording.hpp"

namespace faltung::detail::step {

/// Runs what was recorded for a plan. The schedules of the last 128 kinds of step are kept under all that they depend
/// on, so that none can be stale. They hold no workspace: a run takes that from the pool.
FALTUNG_API void run_cached(const Executor& executor, const Recorded& recorded, const Arguments& arguments,
                            const Options& options);

FALTUNG_API std::shared_ptr<const State> make_plan(const Executor& executor, const Recorded& recorded,
                                                   const Arguments& arguments, const Options& options);

}  // namespace faltung::detail::step
