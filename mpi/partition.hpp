// How the ranks' blocks make up the whole array.
#pragma once

#include <string>
#include <vector>

#include <faltung/detail/model/problem.hpp>

#include "mpi/box.hpp"
#include "mpi/process_grid.hpp"

namespace faltung::detail::distributed {

/// The part of a box that one block has.
struct Tile {
  int rank = 0;
  Box box;
  Box in_array;     ///< the same without running on
  int crossed = 0;  ///< the axes along which it lies beyond the block of the rank that asks
};

class Partition {
 public:
  /// The bits of a sum follow the order of its samples' strides, so an input has the same on all ranks.
  enum class Role { input, output };

  /// Collective. Throws on all ranks if the blocks do not line up. Unless it `is_split`, each has the whole array.
  Partition(const ProcessGrid& grid, const TensorView& block, const std::string& name, Role role, bool is_split = true);

  /// Of the whole array.
  const Indices& extents() const { return extents_; }

  /// The axes from the largest stride to the smallest, as the whole array would have them.
  const Indices& order() const { return order_; }

  /// This rank's.
  const Box& block() const { return block_; }

  bool is_split(int axis) const { return starts_[axis].size() > 2; }

  /// Whether an axis is split into blocks of extent 1; and the way to say that these are all the same element.
  bool is_thin(int axis) const;
  void broadcast(int axis);

  /// This rank's outputs along an axis of a call: those whose anchor lies on its samples, or nearest to them. Those of
  /// an adjoint are the samples of that call, from the anchor of this rank's first input on.
  Range outputs(const Axis& whole, bool is_adjoint) const;

  /// `block` with the extents of the whole array. Its strides only tell the order.
  TensorView outline(const TensorView& block) const;

  /// Where a rank finds the elements of a box.
  std::vector<Tile> tiles(const Box& box, int rank) const;

 private:
  const ProcessGrid* grid_;
  Indices extents_;
  Indices order_;
  Box block_;
  std::vector<Index> starts_[max_rank];  ///< of the blocks along each axis, and then its end
};

}  // namespace faltung::detail::distributed
