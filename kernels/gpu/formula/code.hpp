// The generated kernel of a Formula.
//
// A thread computes a few neighbouring outputs from loads that are inlined, and shares every value between them. If it
// *marches*, it also steps along the slowest filtered axis, z, and a filter along that keeps a partial sum for each
// output that the current plane touches, as the streaming kernel does. Samples come through the L1 cache, and never
// through shared memory: a filter of a computed value then costs no barrier, and any boundary is a fold of indices.
//
// Nested filters would make such a thread compute much again. So threads may instead *exchange* values: see
// exchange/stencil.hpp.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <faltung/runtime/compiler.hpp>

#include "kernels/model/formula.hpp"

namespace faltung::detail::gpu {

/// x is the Formula's last axis. y and z are -1 where there is none.
struct FormulaBlocking {
  int y = -1;
  int z = -1;
  int columns = 1;  ///< of a thread
  int rows = 1;
  int threads_x = 32;
  int threads_y = 4;
  int blocks = 1;  ///< that should fit on a multiprocessor, which bounds the registers
  /// A thread near a side of x picks the samples beyond it from those that it has, and folds no index.
  bool selects = false;
  bool exchanges = false;

  int threads() const { return threads_x * threads_y; }
};

/// A field of the kernel's one parameter that each execution fills in.
struct Patch {
  int offset;
  int bytes;
  int place;  ///< among the Values
  bool is_address;
};

/// What one step of a thread takes.
struct Effort {
  double instructions = 0;
  double cache_lines = 0;  ///< that a warp's loads and stores touch
  double fetched = 0;      ///< its share of the bytes that its block brings into the L1 cache
  double moves = 0;        ///< the words that it hands to other threads, takes from them or picks from
  int carried_words = 0;
  int warm_up = 0;  ///< the steps before the first output
};

struct FormulaCode {
  /// In faltung::detail::gpu. It defines `Arguments`, and the functions `packed` and `unpacked` of those.
  std::string text;
  std::vector<std::byte> parameter;
  std::vector<Patch> patches;
  /// `packed` needs these arrays to lie at multiples of so many bytes. Without any, it is the only function.
  std::map<int, int> alignments;
  Index tiles = 1;  ///< the blocks for one chunk
  std::size_t shared_bytes = 0;
  Effort effort;
};

/// Gives nothing if the code or its parameter would be too large. Without `in_full`, only the Effort is of use.
std::optional<FormulaCode> write_code(const formula::Formula& formula, const FormulaBlocking& blocking,
                                      bool in_full = true);

/// At most so many blockings are compiled, until one has no spills.
inline constexpr std::size_t most_formula_attempts = 4;

/// The bytes that cost a long step less than fewer warps would.
inline constexpr std::size_t harmless_spills = 48;

struct RatedBlocking : FormulaBlocking {
  double picoseconds;  ///< of an element, on an H100
};

/// Those worth a try, the most promising first. There are none if the Formula is better cut.
std::vector<RatedBlocking> blockings_for(const formula::Formula& formula, int multiprocessors,
                                         std::size_t shared_bytes = 48 << 10);

/// The planes that a block marches through.
Index chunk_for(const FormulaCode& code, const formula::Formula& formula, const FormulaBlocking& blocking,
                Index resident);

/// Sets the chunks of z to fill `resident` blocks evenly, and returns the blocks of the grid.
Index cut_into_chunks(FormulaCode& code, const formula::Formula& formula, const FormulaBlocking& blocking,
                      Index resident);

/// Every vendor takes 4 KiB.
struct alignas(16) FormulaParameter {
  std::byte bytes[4000];
};

/// Returns whether the arrays are aligned for `packed`.
bool fill_in(const FormulaCode& code, const formula::Values& values, FormulaParameter& parameter);

/// It has the kernels `faltung_packed` and `faltung_unpacked`.
Source source_of(const FormulaCode& code, const FormulaBlocking& blocking);

}  // namespace faltung::detail::gpu
