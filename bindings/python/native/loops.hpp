// Time loops that Python can interrupt. The caller holds the GIL.
#pragma once

#include <functional>

#include "core/step/recording.hpp"

namespace faltung::detail::python {

/// Calls `run(count)` without the GIL until so many steps are done, with multiples of twice the `depth` until the last
/// call. Between calls it runs Python's signal handlers, and throws what they raise.
void run_in_batches(StreamRef stream, std::span<const step::Argument> inputs, Index steps, Index depth,
                    const std::function<void(Index)>& run);

/// Runs a loop of what was recorded for a plan. The last 128 kinds of loop are kept. They hold no workspace: a run
/// takes that from the pool.
void iterate_cached(const Executor& executor, const step::Recorded& recorded, std::span<const step::Argument> inputs,
                    Index steps, const Options& options);

}  // namespace faltung::detail::python
