// Where one tile lies in the arrays, as the tables that the kernels walk.
#pragma once

#include "kernels/host/scratch.hpp"
#include "kernels/host/tiles/tiling.hpp"

namespace faltung::detail::host {

/// What the tables of a tile's columns depend on, along each axis of the slice.
struct Outline {
  Index extent[max_rank] = {};
  /// The outputs whose taps all lie inside the input, if the Tiling reads in place.
  Index inner_begin[max_rank] = {};
  Index inner_end[max_rank] = {};

  bool operator==(const Outline&) const = default;
};

/// A tile, and the part of one strand that is done in one go.
struct Item : Outline {
  Item() = default;
  Item(const Tiling& tiling, Index number);

  Index first[max_rank] = {};  ///< output, along each axis of the slice
  Index first_output = 0;      ///< along the stream axis
  Index outputs = 0;
  Index slices = 0;
  Index input_offset = 0;   ///< in elements, of the first sample of a slice before it is folded
  Index output_offset = 0;  ///< in elements, of the first output
  Index filter = 0;         ///< the first weight of the first output's filter
};

/// Replaces each row by one for each of `count` places along a further, outer axis.
template <class PlaceOf>
void multiply_rows(Table<Place>& rows, Index count, const PlaceOf& place_of) {
  for (Index n = count - 1; n >= 0; --n) {
    const Place outer = place_of(n);
    for (Index r = 0; r < rows.size; ++r) {
      rows[n * rows.size + r] = {rows[r].in_array + outer.in_array, rows[r].in_slice + outer.in_slice,
                                 rows[r].sign * outer.sign};
    }
  }
  rows.size *= count;
}

/// The columns of each pass, the rows of the output and the input to fetch. They serve all tiles of one Outline.
class Columns {
 public:
  Columns(const Tiling& tiling, Arena& arena);

  /// Returns whether anything has changed.
  bool reshape(const Outline& outline);

  Table<Column> of_pass[max_rank];
  /// The first sweep's first columns once more, with their sources in the input. The others are its border.
  Table<Column> in_place;
  Index left_border = 0;   ///< the pixels before this one belong to the border
  Index right_border = 0;  ///< and those from this one on
  Table<Index> fetches;    ///< of the input, from the first sample of the next slices
  Storing storing;
  bool direct = false;       ///< the last pass writes the output itself
  bool whole_lines = false;  ///< and its blocks write whole cache lines, if their rows are aligned

 private:
  void start_rows(Table<Place>& rows) const;
  void list_rows(const bool* summed, int rolled_axis);
  void list_columns(int pass, const bool* summed);
  Index weights_of(const Place& row) const;
  void deal(Table<Column>& list, int columns) const;
  void close(Table<Column>& list, int columns) const;
  void list_fetches();

  const Tiling& tiling_;
  Outline outline_;
  Column* spare_ = nullptr;  ///< room to reorder those of a pass
  Table<Place> sources_;     ///< of the rows of `storing`, in the input. The sign is 0 in the border
};

/// The samples of a tile, with the boundaries folded.
class Samples {
 public:
  Samples(const Tiling& tiling, Lookahead& lookahead, Arena& arena);

  void move_to(const Item& item, const Columns& columns);

  Staging all;
  /// What the border's columns read: some rows whole, and the ends of the others.
  Staging border_rows;
  Staging border_ends;

 private:
  void list_rows(const Item& item);
  void list_spans_and_edges(const Item& item);
  void list_border(const Item& item, const Columns& columns);

  const Tiling& tiling_;
  Index first_pixel_ = -1;  ///< of the tile that the spans and edges were listed for
};

/// The format of the rows of an array, with room to bounce one.
RowFormat row_format(const Tiling& tiling, ElementType type, Index pixel_stride, Index channel_stride, Arena& arena);

}  // namespace faltung::detail::host
