// Copies a box of elements between any two layouts, however short its axes are.
#pragma once

#include <span>

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host {

/// Some indices of an axis that are evenly spaced on both sides. All distances are in bytes.
struct Piece {
  Index from = 0;
  Index to = 0;
  Index count = 1;
  Index from_step = 0;
};

struct MovedAxis {
  std::span<const Piece> pieces;
  Index from_step;  ///< of most Pieces
  Index to_step;
};

/// Goes through the first of the `axes` fastest. For `past_caches`, see `interleave`.
void move_box(Byte* to, const Byte* from, std::span<const MovedAxis> axes, Index element_bytes,
              bool past_caches = false);

/// A box with one Piece along each axis.
class Box {
 public:
  void add(Index first, Index count, Index from_step, Index to_step) {
    pieces_[rank_] = {first * from_step, 0, count, from_step};
    axes_[rank_] = {{pieces_ + rank_, 1}, from_step, to_step};
    ++rank_;
  }

  void move(Byte* to, const void* from, Index element_bytes, bool past_caches = false) const {
    move_box(to, static_cast<const Byte*>(from), {axes_, rank_}, element_bytes, past_caches);
  }

 private:
  std::size_t rank_ = 0;
  Piece pieces_[max_rank + 2];
  MovedAxis axes_[max_rank + 2];
};

}  // namespace faltung::detail::host
