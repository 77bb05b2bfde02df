#include "kernels/host/gather/move.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/host/strided.hpp"

namespace faltung::detail::host {
namespace {

/// A run of at least this many bytes moves as a whole.
constexpr Index shortest_run = 16;

/// The fastest axes are written out in tables of up to so many elements, which spares their loops.
constexpr Index most_listed = 256;

FALTUNG_INLINE void copy_run(Byte* to, const Byte* from, Index bytes) {
  if (bytes > 8 * shortest_run) return static_cast<void>(std::memcpy(to, from, bytes));
  for (Index n = 0; n < bytes - shortest_run; n += shortest_run) {
    std::memcpy(to + n, from + n, shortest_run);
    asm("");  // keeps the compiler from making a call of it
  }
  std::memcpy(to + bytes - shortest_run, from + bytes - shortest_run, shortest_run);
}

Index size_of(const MovedAxis& axis) {
  Index count = 0;
  for (const Piece& piece : axis.pieces) count += piece.count;
  return count;
}

/// Calls `function(to, from)` at each index of the `axes`.
template <class Function>
// NOLINTNEXTLINE(misc-no-recursion): one level for each axis
void for_each_index(Byte* to, const Byte* from, std::span<const MovedAxis> axes, const Function& function) {
  if (axes.empty()) return function(to, from);
  for (const Piece& piece : axes.back().pieces) {
    for (Index n = 0; n < piece.count; ++n)
      for_each_index(to + piece.to + n * axes.back().to_step, from + piece.from + n * piece.from_step,
                     axes.first(axes.size() - 1), function);
  }
}

/// With 0 `bytes`, an element is a run.
template <int bytes>
class Mover {
 public:
  Mover(std::span<const MovedAxis> axes, Index element_bytes) : axes_(axes), element_bytes_(element_bytes) {
    Index listed = 1;
    for (; axes_.size() > 1 && listed * size_of(axes_[0]) <= most_listed; axes_ = axes_.subspan(1)) {
      listed *= size_of(axes_[0]);
      has_tables_ ? repeat_tables(axes_[0]) : start_tables(axes_[0]);
    }
    each_ = counts_;
    repeats_ = std::clamp<Index>(most_listed / listed, 1, size_of(axes_[0]));
    const Piece all{0, 0, repeats_, axes_[0].from_step};
    if (has_tables_) repeat_tables({{&all, 1}, all.from_step, axes_[0].to_step});
  }

  void move(Byte* to, const Byte* from) const {
    for_each_index(to, from, axes_.subspan(1),
                   [&](Byte* target, const Byte* source) { move_first_axis(target, source); });
  }

 private:
  struct Single {
    Index from;
    Index to;
  };
  struct Run : Single {
    Index length;
  };
  struct Counts {
    Index singles = 0;
    Index runs = 0;
  };

  FALTUNG_INLINE void copy_element(Byte* to, const Byte* from) const {
    bytes == 0 ? copy_run(to, from, element_bytes_) : static_cast<void>(std::memcpy(to, from, bytes));
  }

  bool is_run(const Piece& piece, Index to_step) const {
    return piece.from_step == element_bytes_ && to_step == element_bytes_ && piece.count * to_step >= shortest_run;
  }

  void start_tables(const MovedAxis& axis) {
    has_tables_ = true;
    for (const Piece& piece : axis.pieces) {
      if (is_run(piece, axis.to_step)) {
        runs_[counts_.runs++] = {{piece.from, piece.to}, piece.count * element_bytes_};
        continue;
      }
      for (Index n = 0; n < piece.count; ++n)
        singles_[counts_.singles++] = {piece.from + n * piece.from_step, piece.to + n * axis.to_step};
    }
  }

  /// From the last index to the first, which takes the place of what is repeated.
  void repeat_tables(const MovedAxis& axis) {
    const auto repeat = [&](auto* table, Index& count) {
      auto* next = table + count * size_of(axis);
      for (auto piece = axis.pieces.rbegin(); piece != axis.pieces.rend(); ++piece) {
        for (Index n = piece->count - 1; n >= 0; --n) {
          for (Index k = count - 1; k >= 0; --k) {
            auto entry = table[k];
            entry.from += piece->from + n * piece->from_step;
            entry.to += piece->to + n * axis.to_step;
            *--next = entry;
          }
        }
      }
      count *= size_of(axis);
    };
    repeat(singles_, counts_.singles);
    repeat(runs_, counts_.runs);
  }

  FALTUNG_INLINE void move_listed(Byte* to, const Byte* from, Index repeats) const {
    for (const Run& run : std::span(runs_, repeats * each_.runs)) copy_run(to + run.to, from + run.from, run.length);
#pragma GCC unroll 4
    for (const Single& single : std::span(singles_, repeats * each_.singles))
      copy_element(to + single.to, from + single.from);
  }

  void move_first_axis(Byte* first_to, const Byte* first_from) const {
    const Index to_step = axes_[0].to_step;
    for (const Piece piece : axes_[0].pieces) {
      Byte* const to = first_to + piece.to;
      const Byte* const from = first_from + piece.from;
      if (has_tables_) {
        const Index most = piece.from_step == axes_[0].from_step ? repeats_ : 1;
        for (Index n = 0; n < piece.count; n += most)
          move_listed(to + n * to_step, from + n * piece.from_step, lesser(most, piece.count - n));
      } else if (is_run(piece, to_step)) {
        copy_run(to, from, piece.count * to_step);
      } else {
#pragma GCC unroll 4
        for (Index n = 0; n < piece.count; ++n) copy_element(to + n * to_step, from + n * piece.from_step);
      }
    }
  }

  std::span<const MovedAxis> axes_;  ///< those that are not in the tables
  Index element_bytes_;
  bool has_tables_ = false;
  Counts counts_;
  Counts each_;        ///< for one index of the first axis
  Index repeats_ = 1;  ///< the indices that the tables have of it
  Single singles_[most_listed];
  Run runs_[most_listed];
};

template <int bytes>
void move_elements(Byte* to, const Byte* from, std::span<const MovedAxis> axes, Index element_bytes) {
  Mover<bytes>(axes, element_bytes).move(to, from);
}

void move_singly(Byte* to, const Byte* from, std::span<const MovedAxis> axes, Index element_bytes) {
  const auto move = element_bytes == 1    ? move_elements<1>
                    : element_bytes == 2  ? move_elements<2>
                    : element_bytes == 4  ? move_elements<4>
                    : element_bytes == 8  ? move_elements<8>
                    : element_bytes == 16 ? move_elements<16>
                                          : move_elements<0>;
  move(to, from, axes, element_bytes);
}

/// Calls `move(to, from, piece)` on the longest Piece of the first axis, whose others move singly.
template <class Move>
void around_longest(Byte* to, const Byte* from, std::span<MovedAxis> axes, Index element_bytes, const Move& move) {
  const MovedAxis whole = axes[0];
  const auto longest = std::ranges::max_element(whole.pieces, {}, &Piece::count);
  move(to + longest->to, from + longest->from, *longest);
  for (const std::span rest : {std::span(whole.pieces.begin(), longest), std::span(longest + 1, whole.pieces.end())}) {
    axes[0].pieces = rest;
    if (!rest.empty()) move_singly(to, from, axes, element_bytes);
  }
  axes[0] = whole;
}

/// Whether the longest Piece has at least `least` elements, most of the axis, and the usual step.
bool is_long(const MovedAxis& axis, Index least) {
  const Piece& longest = *std::ranges::max_element(axis.pieces, {}, &Piece::count);
  return longest.count >= least && 2 * longest.count > size_of(axis) && longest.from_step == axis.from_step;
}

/// If one axis is consecutive in the source and another in the target.
bool move_transposed(Byte* to, const Byte* from, std::span<MovedAxis> axes, Index bytes, bool past_caches) {
  if (bytes > 8 || !std::has_single_bit(static_cast<std::size_t>(bytes))) return false;
  const auto columns = std::ranges::find(axes, bytes, &MovedAxis::from_step);
  const auto rows = std::ranges::find(axes, bytes, &MovedAxis::to_step);
  if (columns == rows || columns == axes.end() || rows == axes.end() || !is_long(*columns, square_of(bytes)) ||
      size_of(*columns) * size_of(*rows) < 64) {
    return false;
  }
  const bool interleaves =
      rows->pieces.size() == 1 && size_of(*rows) <= most_interleaved && columns->to_step == size_of(*rows) * bytes;
  if (!interleaves && !is_long(*rows, square_of(bytes))) return false;
  std::rotate(axes.begin(), columns, columns + 1);
  const auto moved_rows = rows < columns ? rows + 1 : rows;
  std::rotate(axes.begin() + 1, moved_rows, moved_rows + 1);
  around_longest(to, from, axes, bytes, [&](Byte* target, const Byte* source, const Piece& across) {
    const Piece alone{0, 0, across.count, bytes};
    MovedAxis swapped[max_rank + 2] = {axes[1], {{&alone, 1}, bytes, axes[0].to_step}};
    std::ranges::copy(axes.subspan(2), swapped + 2);
    around_longest(
        target, source, {swapped, axes.size()}, bytes, [&](Byte* first_to, const Byte* first_from, const Piece& down) {
          for_each_index(first_to, first_from, axes.subspan(2), [&](Byte* plane_to, const Byte* plane_from) {
            if (interleaves)
              return interleave(plane_to, plane_from, down.from_step, down.count, across.count, bytes, past_caches);
            transpose(plane_to, axes[0].to_step, plane_from, down.from_step, down.count, across.count, bytes);
          });
        });
  });
  return true;
}

/// If a long axis has a vector_mover.
bool move_in_rows(Byte* to, const Byte* from, std::span<MovedAxis> axes, Index bytes) {
  const auto along = std::ranges::find_if(axes, [&](const MovedAxis& axis) {
    return vector_mover(bytes, axis.to_step, axis.from_step) != nullptr && is_long(axis, 48);
  });
  if (along == axes.end()) return false;
  std::rotate(axes.begin(), along, along + 1);
  const Index to_step = axes[0].to_step;
  const RowMover move = vector_mover(bytes, to_step, axes[0].from_step);
  around_longest(to, from, axes, bytes, [&](Byte* target, const Byte* source, const Piece& piece) {
    for_each_index(target, source, axes.subspan(1), [&](Byte* row_to, const Byte* row_from) {
      move(row_to, to_step, row_from, piece.from_step, piece.count);
    });
  });
  return true;
}

}  // namespace

/// Axes of one index move the box, and contiguous ones make the elements larger.
void move_box(Byte* to, const Byte* from, std::span<const MovedAxis> axes, Index element_bytes, bool past_caches) {
  static constexpr Piece one;
  MovedAxis kept[max_rank + 2] = {{{&one, 1}, 0, 0}};
  std::size_t rank = 0;
  for (const MovedAxis& axis : axes) {
    if (axis.pieces.empty()) return;
    const Piece& piece = axis.pieces[0];
    const auto joined = static_cast<std::size_t>(piece.count * element_bytes);
    const bool runs_on = rank == 0 && piece.from_step == element_bytes && axis.to_step == element_bytes &&
                         (joined >= shortest_run || std::has_single_bit(joined));
    if (axis.pieces.size() > 1 || (piece.count > 1 && !runs_on)) {
      kept[rank++] = axis;
      continue;
    }
    from += piece.from;
    to += piece.to;
    element_bytes *= piece.count;
  }
  const std::span moved(kept, greater<std::size_t>(rank, 1));
  if (!move_transposed(to, from, moved, element_bytes, past_caches) && !move_in_rows(to, from, moved, element_bytes))
    move_singly(to, from, moved, element_bytes);
}

}  // namespace faltung::detail::host
