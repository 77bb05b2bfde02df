// The host's scalar code, for what the tiled kernels leave.
#pragma once

#include <faltung/detail/model/threads.hpp>

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host {

/// Sums each output tap by tap, always with FMA. It needs no memory, so it serves filters that no tile can hold.
void run_general(const Problem& problem, const Operands& operands, const Threads& threads);

/// The function for Storing::accumulate_wide.
auto wide_accumulator(const Problem& problem, bool fused) -> decltype(Storing::accumulate_wide);

}  // namespace faltung::detail::host
