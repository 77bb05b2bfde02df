// What one task of the tiled engine does.
#pragma once

#include "kernels/host/tiles/segments.hpp"
#include "kernels/host/tiles/tile.hpp"
#include "kernels/host/tiles/walls.hpp"

namespace faltung::detail::host {

/// Streams tiles through a ring of slices.
class Worker {
 public:
  /// Takes its memory from `arena`, and touches none of it yet. The weights are packed as `weight_type`.
  Worker(const Tiling& tiling, const Operands& operands, ElementType weight_type, Arena& arena);

  /// Computes the outputs of the items [begin, end).
  void run(Index begin, Index end);

 private:
  /// Outputs of a strand that are summed together.
  struct Rows {
    Index first;
    Index count;
    Index unfinished = 0;  ///< see Rolling
    bool resumes = false;
    Index oldest = 0;  ///< see WeightSource
  };

  void start();
  void compile(const Rows& rows);
  void pace_lookahead();
  void stream();
  void roll();
  const Byte* find_in_place(Index begin, Index end) const;
  void look_ahead(Index end);
  Table<Place> locate(Index begin, Index end);
  void advance(Index begin, Index end, const Rows& rows, const Byte* in_place);
  void stage(const Staging& staging, Table<Place> slices, Byte* scratch) const;
  void pass_through(Place slice, Index number);
  void prepare(Byte* slice, Index number);
  void rotate(Byte* slice) const;
  Sweep sweep_of(int pass, int layer, const Byte* source, Byte* target);
  Sweep last_sweep(int layer, const Rows& rows);
  void sweep_in_place(Sweep sweep, const Byte* input, Table<Place> slices, Byte* scratch);
  Index filter_of(Index row) const;
  Byte* output_of(Index row) const;

  const Tiling& tiling_;
  const Operands& operands_;
  ElementType weight_type_;
  Byte* ring_;
  Byte* between_passes_;  ///< two slices
  Byte* sums_;            ///< a slice for each row of a block
  int* slots_;            ///< the ring's offsets twice over, so that any window of them is consecutive
  int* vectors_;          ///< the offsets of consecutive vectors, which are the slices of a long factor
  Index vector_count_;
  Byte* totals_;
  Byte* saved_;  ///< the rows that a rolling sweep leaves unfinished
  Place* places_;
  int* distances_;  ///< of a window of slices in the input
  Lookahead lookahead_;
  Columns columns_;
  Samples samples_;
  LaneWalls walls_;
  SegmentList in_place_list_;
  SegmentList lists_[max_rank];
  SegmentList counters_[max_rank];  ///< of absent samples
  Index fetch_rates_[max_rank] = {};

  Index filter_ = 0;
  Item item_;
  Item next_;
  Index last_absent_ = -1;  ///< the last slice with an absent sample
};

}  // namespace faltung::detail::host
