// The code of a machine whose one register is a *block* of as many vectors as the core holds. It goes through a row a
// block at a time, so that a run of sums and arithmetic stores next to nothing, and choosing an instruction costs less
// than doing it.
#pragma once

namespace faltung::detail::host {

/// The most that a block of any instruction set has.
inline constexpr int most_block_bytes = 24 * 64;

/// More lines at once than such a part of a block would stall the core.
inline constexpr int fetches_a_block = 4;

/// A row that begins at `places[place] + offset`.
struct Operand {
  int place = 0;
  int offset = 0;
  int mask = -1;  ///< for the position along it; 0 if it is one block that serves all positions
};

/// The register is the left operand, but for `subtract_from` and `divide_into`. A comparison sets all bits of a lane.
enum class Code : short {
  load,
  store,
  fetch,  ///< a part of the block into the cache; its `mask` is the number of the part
  chain,  ///< the sum over the Instructions that follow, each with the next of the packed weights
  negate,
  add,
  subtract,
  subtract_from,
  multiply,
  divide,
  divide_into,
  less,
  less_equal,
  greater,
  greater_equal,
  select,  ///< its operand where the register's bits are set, and elsewhere that of the Instruction that follows
  end,
};

struct Instruction {
  Code code = Code::end;
  short followers = 0;  ///< Instructions that only hold more of its operands
  Operand operand = {};
};

}  // namespace faltung::detail::host
