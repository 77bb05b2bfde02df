// What one task of the tiled engine does.
#pragma once

#include <faltung/kernels/host/program.hpp>
#include <faltung/kernels/host/tile.hpp>

namespace faltung::detail::host {

/// Streams tiles through a ring of slices.
class Worker {
 public:
  /// Takes its memory from `arena`, and touches none of it yet. The weights are packed as `weight_type`.
  Worker(const Tiling& tiling, const Operands& operands, ElementType weight_type, Arena& arena);

  /// Computes the outputs of the items [begin, end).
  void run(Index begin, Index end);

 private:
  void start();
  void compile();
  void pace_lookahead();
  void stream(const Item& next);
  void roll(const Item& next);
  void look_ahead(const Item& next, Index slice);
  void produce(const Item& next, Index begin, Index end);
  void prepare(Byte* slice, Index number);
  void rotate(Byte* slice) const;
  Sweep sweep_of(int pass, int layer, const Byte* source, Byte* target);
  void sum_rows(Index first, Index rows, const Rolling& rolling);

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
  Tile tile_;
  Program programs_[max_rank];
  Program counters_[max_rank];  ///< of absent samples
  Index fetch_rates_[max_rank] = {};
  Lookahead lookahead_;
  Index filter_ = -1;
  Item item_;
  Index slot_ = 0;  ///< of the next slice. The ring is full when rows are summed, so it is that of the oldest too
  Index last_absent_ = -1;  ///< the last slice with an absent sample
};

}  // namespace faltung::detail::host
