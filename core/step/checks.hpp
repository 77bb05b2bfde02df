// The checks of a step's arguments.
#pragma once

#include "core/step/recording.hpp"

namespace faltung::detail::step {

/// All that can be told without the function.
void check_call(const Executor& executor, const Arguments& arguments, const Options& options);

/// The parts of that which differ between the runs of a plan.
void check_memory(const Executor& executor, const Arguments& arguments);
void require_apart(const Arguments& arguments, std::size_t output, std::size_t other);

void check_results(const Recorded& recorded, std::span<const Argument> outputs);

}  // namespace faltung::detail::step
