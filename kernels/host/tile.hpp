// Where one tile lies in the arrays, as the tables that the kernels walk.
#pragma once

#include <faltung/kernels/host/scratch.hpp>
#include <faltung/kernels/host/tiling.hpp>

namespace faltung::detail::host {

/// A tile, and the part of one strand that is done in one go.
struct Item {
  Item() = default;
  Item(const Tiling& tiling, Index number);

  Index first[max_rank] = {};   ///< output, along each axis of the slice
  Index extent[max_rank] = {};  ///< likewise
  Index first_output = 0;       ///< along the stream axis
  Index outputs = 0;
  Index slices = 0;
  Index input_offset = 0;   ///< in elements, of the first sample of a slice before it is folded
  Index output_offset = 0;  ///< in elements, of the first output
  Index filter = 0;         ///< the first weight of the first output's filter
};

/// The tables of a tile. Those that depend only on its extents are kept from one tile to the next.
class Tile {
 public:
  Tile(const Tiling& tiling, Arena& arena);

  /// Returns whether the extents have changed.
  bool move_to(const Item& item);

  Staging staging;
  Storing storing;
  Table<Column> columns[max_rank];  ///< for each pass
  Table<Index> pieces;              ///< of the slices that are fetched ahead, from their first sample
  bool direct = false;              ///< the last pass writes the output itself
  bool whole_lines = false;         ///< and its blocks write whole cache lines, if their rows are aligned

 private:
  Index staged_extent(int axis) const;
  void list_input_rows(const Item& item);
  void list_spans_and_edges(const Item& item);
  void list_pieces();
  void list_rows(const bool* summed, int rolled_axis);
  void list_columns(int pass, const bool* summed);

  const Tiling& tiling_;
  Index extent_[max_rank] = {};
};

}  // namespace faltung::detail::host
