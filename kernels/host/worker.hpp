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
  void compile(const Item& item);
  void pace_lookahead();
  void stream(const Item& item, const Item& next);
  Folded<Index> locate(const Item& item, Index slice) const;
  void look_ahead(const Item& item, Index first_slice, Index end_slice);
  bool produce(Byte* slice, Folded<Index> at);
  void rotate(Byte* slice) const;
  Sweep sweep_of(int pass, int layer, const Byte* source, Byte* target);
  void sum_rows(Byte* output, int rows, Index first_slot, bool any_absent);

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
  Index* upcoming_;
  Tile tile_;
  Program programs_[max_rank];
  Program counters_[max_rank];  ///< of absent samples
  int pieces_per_block_[max_rank] = {};
  Index paced_pieces_ = -1;
  Lookahead lookahead_;
  Index filter_ = -1;
};

}  // namespace faltung::detail::host
