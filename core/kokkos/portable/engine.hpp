// The portable engine as it is compiled into the library: for every enabled space and the standard types.
#pragma once

#include <string>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail::portable {

/// Enqueues any Problem on `space`.
template <class ExecutionSpace>
void run_standard(const ExecutionSpace& space, const Problem& problem, const Operands& operands);

/// The `kernel` and `tile` lines of a plan's description.
template <class ExecutionSpace>
std::string describe_standard(const ExecutionSpace& space, const Problem& problem);

/// Whether a separable Problem has no fast functor, and is better run as one pass for each factor.
bool prefers_passes(const Problem& problem, bool on_host);

}  // namespace faltung::detail::portable
