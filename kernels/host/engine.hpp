// The native engine of the host.
#pragma once

#include <string>

#include <faltung/detail/model/problem.hpp>
#include <faltung/detail/model/threads.hpp>

namespace faltung::detail::host {

struct InstructionSet;

/// Runs any Problem of the standard types, and returns when it is done.
void run(const Problem& problem, const Operands& operands, const Threads& threads);

/// The same with the kernels of one instruction set, whatever FALTUNG_HOST_ISA says.
void run(const Problem& problem, const Operands& operands, const Threads& threads, const InstructionSet& set);

/// The Problem with its long float chains in double, which the tiles take. Its sums are accurate, but their bits are
/// not the defined ones.
Problem uncut(Problem problem);

/// Sums as accurately as `run` but on the tiles: in parts, or else as `uncut(problem)`.
void run_uncut(const Problem& problem, const Operands& operands, const Threads& threads);

/// The name of the kernel that `run` takes. It throws what `run` would throw before it writes anything.
std::string kernel_name(const Problem& problem);

/// The `kernel` and `tile` lines of a plan's description.
std::string describe(const Problem& problem);

/// Whether a separable Problem has no fast kernel, and is better run as one pass for each factor.
bool prefers_passes(const Problem& problem);

}  // namespace faltung::detail::host
