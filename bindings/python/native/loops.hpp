// Time loops that Python can interrupt. The caller holds the GIL.
#pragma once

#include "core/step/recording.hpp"

namespace faltung::detail::python {

/// Runs a loop of what was recorded for a plan. The last 128 kinds of loop are kept. They hold no workspace: a run
/// takes that from the pool.
void iterate_cached(const Executor& executor, const step::Recorded& recorded, std::span<const step::Argument> inputs,
                    Index steps, const Options& options);

}  // namespace faltung::detail::python
