// How the host goes through a Formula: a row at a time, in as few loops over that row as it can.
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

/// A Layout in bytes. Like all Coordinates here, its pitches are 0 from the axis x on.
struct Access {
  int array = -1;
  Coordinates pitches{};
  Index step = 0;  ///< along x
};

/// A row that a Routine reads.
struct Source {
  int place = 0;
  Index delta = 0;       ///< from the Routine's own row, away from the sides: in bytes, or in a Cache's numbers
  Index slot_delta = 0;  ///< likewise
  int pass = -1;         ///< whose sides it follows, if it is a filter's
  Coordinates offsets{};
  Index filled = 0;   ///< in scratch memory: a row of the fill
  Index negated = 0;  ///< and room for this one, if a side is odd or a wall
};

/// The Sources in one Cache, or else in the array of a load.
struct Supply {
  int term = 0;
  int cache = -1;
  Access access = {};
  std::vector<Source> sources = {};
};

/// One loop over a row: Instructions for a run of Terms of one type, or else one Term by itself.
struct Line {
  int term = 0;
  int bytes = 0;  ///< of an element
  RowMachine machine = nullptr;
  std::vector<Instruction> instructions = {};
  Index weights = 0;  ///< packed, in scratch memory

  Operand output = {};
  std::array<Operand, 3> operands{};
  RowOperation operation = nullptr;
  Converter converter = nullptr;
  bool copies = false;  ///< its first operand is the Term itself
};

/// Where a Routine leaves a Term.
struct Target {
  int place = 0;
  Index buffer = 0;
  Access access = {};    ///< if there is an array that can take the buffer's part
  bool is_last = false;  ///< all else has been read by then, so that array may also be an input
};

/// What computes one row.
struct Routine {
  /// The caches of later Terms come first, since to fill one may take the slots of an earlier one's.
  std::vector<Supply> supplies;
  std::vector<Line> lines;
  std::vector<Target> targets;
  Coordinates first{};  ///< of the rows whose Sources are all inside their arrays
  Coordinates last{};
};

/// The sample at an index along one axis of a Pass: `sign` times another, and so many times a number.
struct Reflection {
  static Reflection of(const formula::Pass& pass, int axis, Index index);

  Index index;
  int sign;
  int number;
  Index times;
};

/// A sample beyond an end of a row. Both indices are in bytes from the first.
struct Pad {
  Index to;
  Reflection from;
};

struct Cache {
  int term = 0;
  formula::Pass sides;            ///< those of all filters that read it, with the longest reach
  Index halo = 0;                 ///< by how much its rows outreach a segment
  Coordinates lead{};             ///< how far its newest row is ahead of the outputs
  double repeats = 1;             ///< how often a row is computed, as tiles share it
  Index bytes = 0;                ///< of an element
  std::vector<Pad> pads[2] = {};  ///< low and high
  Coordinates pitches{};          ///< that number all its rows
  Coordinates slot_pitches{};     ///< that number its slots, modulo their count
  Index slots = 1;                ///< a power of two
  Index row_bytes = 0;
  Index rows = 0;  ///< in scratch memory: the first sample of the first slot, and the numbers of the rows held
  Index held = 0;
  Routine routine = {};
};

/// Scratch memory that each execution fills with one of its numbers.
struct Constant {
  Index buffer;
  int number;
  int bytes;
  Index count;
};

struct Routines {
  explicit Routines(const formula::Formula& given);

  /// Returns the offset of so much more scratch memory.
  Index reserve(Index more);

  /// Whether a Term is a load whose rows can be read where they lie.
  bool lies_in_rows(int term) const;

  formula::Formula formula;
  std::vector<Access> accesses;  ///< of its Layouts
  std::vector<Cache> caches;
  Routine main;
  std::vector<int> results;  ///< the place of each
  std::vector<Constant> constants;

  Index segment = 1;
  Index segments = 1;
  Index longest_row = 1;   ///< with its halo
  std::vector<int> outer;  ///< the axes besides x and y, the slowest first
  int y = -1;
  Index tile = 1;   ///< the rows along y that are done before any other index moves
  Index units = 1;  ///< such tiles in all

  Index places = 0;  ///< in scratch memory: the addresses that Operands refer to, of which the first is its own
  Index bytes = 0;
  std::string obstacle;  ///< if it is not empty, the Formula is better cut
};

/// Chooses the order of the rows and the caches, all but their Routines. Returns the Cache of each of the Formula's
/// taps, or -1 for one that reads its array.
std::vector<int> lay_out_caches(Routines& routines);

void spread_fetches(Routines& routines);

}  // namespace faltung::detail::host
