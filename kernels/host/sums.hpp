// Sums on the host that are done at once, with no plan.
#pragma once

#include <faltung/detail/model/problem.hpp>
#include <faltung/detail/model/threads.hpp>

#include "kernels/host/instruction_set.hpp"
#include "kernels/host/tiles/tiling.hpp"

namespace faltung::detail::host {

/// The scratch memory of one of a Tiling's tasks.
Index bytes_per_task(const Tiling& tiling);

/// Runs a Tiling that fits. The weights are packed as `weight_type`.
void run_tiles(const Tiling& tiling, Index bytes_per_task, const Operands& operands, ElementType weight_type,
               const Threads& threads);

/// The Problem as the tiles sum it. Integers get the narrowest sums in which every partial one is exact: vectors
/// multiply floats many times faster than 64-bit integers, and longer ones not at all. Where the input's type proves
/// too little, it reads the samples once to find their range, or without an input expects them to fit in 64 bits.
Problem as_summed(const Problem& problem, const Operands& operands, const Threads& threads);

/// Tiles and runs `summed`, which is `problem` with other sums. The general kernel takes what no tile does.
void run_as(const Problem& summed, const Problem& problem, const Operands& operands, const Threads& threads,
            const InstructionSet& set);

/// The same for any Problem of the standard types.
void run(const Problem& problem, const Operands& operands, const Threads& threads,
         const InstructionSet& set = instruction_set());

/// Sums as accurately as `run` but on the tiles: in parts, or else with long float chains in double, whose bits are not
/// the defined ones.
void run_uncut(const Problem& problem, const Operands& operands, const Threads& threads);

/// Sums each output tap by tap, always with FMA. It needs no memory, so it serves filters that no tile can hold.
void run_general(const Problem& problem, const Operands& operands, const Threads& threads);

/// The function for Storing::accumulate_wide.
auto wide_accumulator(const Problem& problem, bool with_fma) -> decltype(Storing::accumulate_wide);

}  // namespace faltung::detail::host
