// The taps of a pass, as the Segments that a sweep walks.
#pragma once

#include "kernels/host/scratch.hpp"
#include "kernels/host/tiles/tiling.hpp"

namespace faltung::detail::host {

/// Packed weights, of which the lanes get one real number at a time: a complex weight is two.
struct WeightSource {
  const void* data;  ///< null for a filter of ones, which counts absent samples
  ElementType type;  ///< the Problem's weight type, or int64 for integers that are summed in floating point
  Index filter = 0;  ///< the first weight of the tile's first filter
  Index pixels = 1;  ///< of the tile's rows, each of which may have its own filter
  Index rows = 1;    ///< likewise, along the stream axis if the Tiling is rowwise, or else along its banked axis
  Index oldest = 0;  ///< of those that the first slice touches, if they roll; it may be negative
};

class SegmentList {
 public:
  SegmentList() = default;
  /// With `in_place`, the taps are offsets in the input.
  SegmentList(const Tiling& tiling, const PassShape& pass, Arena& arena, bool in_place = false);

  /// Writes the Segments for one filter, or for those of a row if the Tiling is lanewise.
  void compile(const WeightSource& weights);

  const Table<Segment>& segments() const { return segments_; }
  /// Real multiply-adds for each lane.
  Index taps() const { return tap_count_; }

 private:
  /// Offsets inside a slice, as they are listed in `offsets_`.
  struct Taps {
    const int* offsets;
    Index count;
  };

  Taps list_box(int only_axis);
  Index tap_offset(const TileAxis& axis, Index tap) const;
  Index star_centre() const;
  void compile_line();
  void compile_sparse();
  void compile_star();
  void add_offset(Index offset);
  void put_weight(Byte* to, Index n) const;
  template <class Lane, class Read>
  void put_lanes(Byte* to, Index n, const Read& read) const;
  void add_rolling_rowwise(Taps taps, Index first_weight);
  void add_rowwise(Index first_slice, Index slices, Taps taps, const Index* weights);
  void add_unshared(Index slice, Index first_offset, Index first_weight);
  void add_slices(Index first_slice, Index slices, Taps taps, Index last_taps, Index first_weight);

  const Tiling* tiling_ = nullptr;
  const PassShape* pass_ = nullptr;
  bool in_place_ = false;
  WeightSource source_{};
  Index parts_ = 1;         ///< of a weight
  Index scalar_bytes_ = 0;  ///< of a part
  Index weight_bytes_ = 0;  ///< of a part for all lanes
  Index tap_count_ = 0;
  Table<Segment> segments_;
  Table<int> offsets_;
  Table<Byte> weights_;
  Index* places_ = nullptr;  ///< of some taps among the weights of a filter, if the Tiling is rowwise
};

}  // namespace faltung::detail::host
