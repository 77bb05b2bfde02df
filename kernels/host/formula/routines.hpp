// How the host goes through a Formula: a row at a time, with each Term a loop over that row.
//
// What a filter reads is kept in a *cache* of rows, which computes a row when it is first asked for. The rows are taken
// in an order, and in *segments* along x, that keep the caches in the core's own.
#pragma once

#include <array>
#include <string>

#include "kernels/host/instruction_set.hpp"
#include "kernels/model/formula.hpp"

namespace faltung::detail::host {

using Coordinates = std::array<Index, max_rank>;

/// The samples of a filter that lie in one row.
struct SourceRow {
  std::array<int, max_rank> offsets;
  int cache;    ///< -1 if the row is read where it lies in its array
  Index delta;  ///< the bytes from the outputs' own row there
};

/// The loop for one Term.
struct Line {
  int term = 0;
  std::array<int, 3> operands{};  ///< other Lines
  Index buffer = 0;               ///< in a thread's scratch memory
  int cache = -1;                 ///< from which the Term is copied, and not computed
  int result = -1;                ///< whose array it can be written to at once
  bool is_result = false;
  RowOperation operation = nullptr;
  Converter converter = nullptr;

  // For a filter.
  std::vector<SourceRow> rows = {};
  std::vector<std::pair<int, Index>> taps = {};  ///< a row, and the bytes along it
  Index weights = 0;                             ///< packed, in scratch memory
  Index filled = 0;                              ///< a row of the fill, and after it one to negate each row into
};

/// The Lines that compute one row.
struct Routine {
  int first = 0;
  int end = 0;
};

struct Cache {
  int term = 0;
  int pass = 0;         ///< one that reads it, and whose sides the ends of its rows follow
  Index pad = 0;        ///< the samples beyond each end
  Index halo = 0;       ///< by how much its rows outreach a segment
  Coordinates masks{};  ///< a row's slot is from the low bits of its indices
  Coordinates slot_pitches{};
  Coordinates pitches{};  ///< that number all its rows
  Index slots = 1;
  Index row_bytes = 0;
  Index rows = 0;  ///< in scratch memory, as are the numbers of the rows that the slots hold
  Index held = 0;
  Routine routine = {};
};

/// Before the first sample of a row, which so starts on a line of the core's cache.
inline Index pad_bytes(const Cache& cache, const formula::Formula& formula) {
  return round_up<Index>(cache.pad * size_of(formula.terms[cache.term].type), cache_line);
}

struct Routines {
  explicit Routines(const formula::Formula& given);

  formula::Formula formula;
  std::vector<Line> lines;
  std::vector<Cache> caches;
  Routine main;
  std::vector<int> results;  ///< the Line of each

  Index segment = 1;
  Index segments = 1;
  Index longest_row = 1;   ///< with its halo
  std::vector<int> outer;  ///< the axes besides x and y, the slowest first
  int y = -1;
  Index tile = 1;   ///< the rows along y that are done before any other index moves
  Index units = 1;  ///< such tiles in all

  Index places = 0;  ///< in scratch memory: where each Line's row is, and then the lists of the filters
  Index bytes = 0;
  std::string obstacle;  ///< if it is not empty, the Formula is better cut
};

}  // namespace faltung::detail::host
