// Rough cycles of one core, by which the host chooses between its kernels.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/host/instruction_set.hpp"
#include "kernels/model/traffic.hpp"

namespace faltung::detail::host {

inline constexpr double unbounded_cycles = std::numeric_limits<double>::infinity();

namespace cycles {
inline constexpr double element = 1.2;       ///< that moves by itself
inline constexpr double run = 8;             ///< to start copying consecutive elements
inline constexpr double block = 600;         ///< to find the samples of a tile or a block
inline constexpr double column = 5;          ///< to list a vector of outputs
inline constexpr double strip = 55;          ///< to find its rows and call its kernel
inline constexpr double folded_row = 16;     ///< that a strip near a side reads
inline constexpr double listed_tap = 7;      ///< to work out its offset, and to load that
inline constexpr double tiled_tap = 0.6;     ///< of a vector
inline constexpr double gathered_tap = 1.1;  ///< likewise
inline constexpr double lanewise_tap = 2;    ///< that is gathered, and loads a vector of weights too
}  // namespace cycles

/// The bytes of a core's own cache, and those of the last that `threads` can use.
double core_cache();
double last_cache(int threads);

/// What work takes longer if its scratch memory has so many bytes.
inline double beyond_the_cache(double bytes) {
  return bytes < core_cache() / 2 ? 1 : 1.15 + 0.15 * std::log2(bytes / core_cache() * 2);
}

/// Of one element.
inline double converting(ElementType type, ElementType sum_type, const InstructionSet& set) {
  return type == sum_type ? 0 : 3.0 * size_of(sum_type) / set.vector_bytes;
}

/// Of a box of an array. The hardware learns to fetch a run ahead only once it has waited for its first lines.
inline double waiting_for(const Traffic& traffic, const Problem& problem) {
  const bool is_cached = 2.0 * problem.output_count() * size_of(problem.sum_type) < core_cache();
  return is_cached ? 0 : traffic.bytes / 12 + 40 * traffic.runs;
}

}  // namespace faltung::detail::host
