// How the ranks' blocks make up the whole array.
#pragma once

#include <vector>

#include "core/call/geometry.hpp"
#include "mpi/process_grid.hpp"

namespace faltung::detail::distributed {

inline Index length(Range range) { return range.end - range.begin; }

/// Empty if they do not meet.
inline Range intersection(Range a, Range b) {
  const Index begin = greater(a.begin, b.begin);
  return {begin, greater(begin, lesser(a.end, b.end))};
}

class Partition {
 public:
  /// Collective. Throws on all ranks if the blocks do not line up.
  Partition(const ProcessGrid& grid, const TensorView& block);

  /// Of the whole array.
  const Indices& extents() const { return extents_; }

  /// The axes from the largest stride to the smallest, as the whole array would have them.
  const Indices& order() const { return order_; }

  /// The samples of the blocks at one coordinate of an axis.
  Range samples(int axis, int coordinate) const { return {starts_[axis][coordinate], starts_[axis][coordinate + 1]}; }

  /// Their outputs: those whose anchor lies on them, or nearest to them. `whole` is that axis of the whole array.
  Range outputs(const Axis& whole, int coordinate) const;

  /// `block` with the extents of the whole array. Its strides only tell the order.
  TensorView outline(const TensorView& block) const;

 private:
  Indices extents_;
  Indices order_;
  std::vector<Index> starts_[max_rank];
};

}  // namespace faltung::detail::distributed
