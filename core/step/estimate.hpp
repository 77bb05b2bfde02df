// What a step would cost, for callers who choose among steps and know no engine.
#pragma once

#include "core/step/recording.hpp"

namespace faltung::detail::step {

/// `picoseconds_of` for the engine of these options, in a plan that runs the step so many times.
FALTUNG_API double estimate(const Executor& executor, const Recorded& step, const Arguments& arguments,
                            const Options& options, Index runs);

}  // namespace faltung::detail::step
