// The time that a generated kernel takes for one element: that of its busiest unit, and some of the others'.
#pragma once

#include "kernels/gpu/formula/code.hpp"

namespace faltung::detail::gpu {

/// In picoseconds, between kernels that follow each other.
inline constexpr double a_launch = 3.5e6;

/// What the kernel does for one element, or else the picoseconds of each on an H100.
struct FormulaTerms {
  // Memory. A *cut* is a sector that two blocks each write a part of, where the rows of an output are not aligned.
  double bytes;
  double marched_bytes;
  double cuts;
  double marched_cut_bytes;
  double accesses;
  // The terms from here on in each unit are those of threads that exchange values, which have no others.
  double moved_bytes;
  double partial_sectors;
  // The schedulers.
  double instructions;
  double starts;  ///< of a thread
  double arithmetic;
  double moves;
  double stalls;  ///< instructions over the warps that hide their latency
  // The L1 cache.
  double cache_lines;
  // The L2 cache.
  double fetched_bytes;
};

/// How many of those belong to each unit.
inline constexpr int terms_of_units[] = {7, 5, 1, 1};

FormulaTerms terms_of(const formula::Formula& formula, const FormulaBlocking& blocking, const FormulaCode& code,
                      int multiprocessors);

double picoseconds_of(const FormulaTerms& terms);

/// Those of the filters by themselves, with what they read and write in memory.
double picoseconds_apart(const formula::Formula& formula);

}  // namespace faltung::detail::gpu
