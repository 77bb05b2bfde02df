// The samples beyond the walls of the lane axis, for a Problem whose Border has any.
#pragma once

#include "kernels/host/tiles/tile.hpp"

namespace faltung::detail::host {

class LaneWalls {
 public:
  LaneWalls(const Tiling& tiling, Arena& arena);

  void move_to(const Item& item);

  /// Replaces what the plain sides have given some rows that were just staged.
  void mend(const Staging& staged, Table<Place> slices, Byte* scratch, const Byte* input) const {
    if (ghosts_.size > 0) mend_(*this, staged.rows, slices, scratch, input);
  }

 private:
  struct Term {
    Index offset;  ///< in the input, in elements
    double weight;
  };

  struct Ghost {
    Index in_slice;
    Index terms;           ///< the end of its own
    Complex<double> wall;  ///< what the wall's value adds
  };

  template <class Sum>
  static void mend_rows(const LaneWalls& walls, Table<Place> rows, Table<Place> slices, Byte* scratch,
                        const Byte* input);

  const Tiling& tiling_;
  decltype(&mend_rows<float>) mend_ = nullptr;  ///< null without walls
  Table<Ghost> ghosts_;
  Table<Term> terms_;
  Index first_pixel_ = -1;  ///< of the tile that they were listed for
};

}  // namespace faltung::detail::host
