// Runs Problems on the tiles, in strips, blockwise, gathered and tap by tap, and compares the bits. It needs nothing
// but the standard library, so that it can be cross-compiled.
#pragma once

#include <string>

#include "kernels/host/instruction_set.hpp"
#include "kernels/host/sums.hpp"
#include "tests/support/dice.hpp"

namespace faltung::detail::host {

/// Any form, types, layout, boundaries and options, with about `work` multiply-adds at most.
Problem draw_problem(Dice& dice, double work);

/// One of those that strips are for, though not all of these suit them.
Problem draw_rows(Dice& dice, double work);

/// A dense float correlation of row-major arrays of one shape, with `nearest` edges. An axis of 0 taps is a batch.
Problem plain_problem(std::initializer_list<Index> shape, std::initializer_list<Index> taps);

/// The kernels of AVX-512 in the instructions of the baseline.
const InstructionSet& wide_set();

/// What GeneralSum gives on a CPU without FMA.
void run_without_fma(const Problem& problem, const Operands& operands);

/// Runs `problem` on random data. Returns nothing if every bit of the output and of its gaps is right, and otherwise
/// what is wrong. The arrays end at pages that cannot be touched.
std::string try_problem(const Problem& problem, Dice& dice, const InstructionSet& set, const Threads& threads = {});

/// Tries the Problems of `count` seeds on various numbers of tasks, and returns the first failure.
std::string try_seeds(UInt64 first, int count, double work, const InstructionSet& set,
                      Problem (*draw)(Dice&, double) = draw_problem);

}  // namespace faltung::detail::host
