// The generated kernel whose threads exchange values, so that nested filters compute next to nothing twice.
//
// Each thread computes every Term at the same few places of a *tile*. A filter takes its neighbours along x from other
// lanes, those along y through shared memory, and those along z from registers that hold the last few planes. Each one
// spoils a rim of the tile, so tiles overlap by their *margins*. At a side of the array they need none, since there
// threads pick the samples beyond it from those that they have.
#pragma once

#include <map>
#include <tuple>

#include "kernels/gpu/formula/code.hpp"

namespace faltung::detail::gpu {

/// Along z, y and x, from a thread's first output. Places that differ in y or x from all of its own are *foreign*.
using Spot = std::array<int, 3>;

/// What the Terms of a Formula need of each other, and the tiles that follow from that.
struct Stencil {
  static constexpr int lanes = 32;
  enum { z, y, x };

  Stencil(const formula::Formula& formula, const FormulaBlocking& chosen);

  /// The tiles and the Effort, if such a kernel can do the Formula.
  std::optional<FormulaCode> outline() const;

  /// The words that a thread is likely to keep in registers.
  int registers() const;

  bool is_own(int d, int offset) const { return offset >= 0 && offset < along.at(d).run; }
  bool is_foreign(const Spot& at) const { return !is_own(y, at[y]) || !is_own(x, at[x]); }

  /// The indices beyond the sides of an axis that a tap at an offset reads.
  static std::vector<Index> outside(const formula::Pass& pass, int axis, int offset);

  /// Offsets from the least to the most.
  struct Span {
    int least = std::numeric_limits<int>::max();
    int most = std::numeric_limits<int>::min();

    void add(int offset) { least = lesser(least, offset), most = greater(most, offset); }
  };

  struct Along {
    int axis = -1;
    Index extent = 1;
    int run = 1;
    int tile = 1;
    Index least_extent = 1;   ///< of any Term
    bool outreaches = false;  ///< some Term is longer than the outputs
    bool wraps = false;
    int margins[2] = {};
    Index tiles = 1;

    int pitch() const { return tile - margins[0] - margins[1]; }
  };

  const formula::Formula& f;
  const FormulaBlocking& blocking;
  std::array<Along, 3> along;
  std::vector<int> lead;   ///< the plane that a step computes of each Term, from that of the outputs
  std::vector<int> trail;  ///< and the oldest that it reads
  std::map<std::tuple<int, int, int>, Span> foreign;  ///< the planes that are read of a Term at a y and an x
  Span planes;                                        ///< that the outputs depend on, or that a step loads
  bool is_possible = true;

 private:
  Span span_of(const formula::Pass& pass, int d) const;
  void find_needs();
  void find_foreign(int n);
};

/// Those that are worth rating. Their `blocks` are the most that the registers allow.
std::vector<FormulaBlocking> exchanging_blockings(const formula::Formula& formula, bool is_small);

std::optional<FormulaCode> write_exchanging(const formula::Formula& formula, const FormulaBlocking& blocking);

}  // namespace faltung::detail::gpu
