// What one task of Strips does.
#pragma once

#include <utility>

#include "kernels/host/scratch.hpp"
#include "kernels/host/strips/strips.hpp"

namespace faltung::detail::host {

/// Addresses are Indices here, since the entry of a table and its offset may each lie outside any array.
class Strips::Worker {
 public:
  /// Takes its memory from `arena`, and touches none of it yet.
  Worker(const Strips& strips, const Operands& operands, Arena& arena);

  /// Computes the outputs of the items [begin, end).
  void run(Index begin, Index end);

 private:
  /// Rows or planes in scratch memory, of which each new one replaces the oldest.
  struct Ring {
    Ring() = default;
    Ring(Index count, Index bytes, Arena& arena);

    /// Lists the slots, less `start`, twice over, so that any window of them is consecutive.
    void list(Index start) const;

    const Index* from_oldest() const { return slots + oldest; }
    Index replace_oldest() { return slots[std::exchange(oldest, oldest + 1 < count ? oldest + 1 : 0)]; }

    Index count = 0;
    Index bytes = 0;
    Index oldest = 0;
    Byte* memory = nullptr;
    Index* slots = nullptr;
  };

  void spread_weights() const;
  void move_to(Index item);
  void enter(Stretch vectors);
  Index find_sample(Index along_stream, Index across) const;
  Index find_row(Index along_stream, Index across, Index spare);
  Index find_output(Index along_stream, Index across) const;
  void list_ends();
  void fetch_ends(Index first, Index across) const;
  void aim_at(Index first, Stretch kept, Index across);
  void run_single_pass();
  void run_separate_passes();
  void filter_row(Index along_stream, Index across, Index target);
  void filter_plane(Index along_stream, Index target);

  const Strips& s_;
  const Operands& operands_;
  Index element_bytes_;
  Index sample_row_bytes_;
  Index output_row_bytes_;  ///< of the longest segment
  Byte* filled_;
  Byte* negated_;
  Byte* dump_;  ///< for the rows of a block that are not wanted
  Byte* lane_weights_;
  Index* inner_sources_;
  Index* sources_;
  Index* targets_;
  Index* plane_rows_;         ///< the offsets of the first few in a plane of the ring
  Table<Index> ends_;         ///< the bytes of a row of outputs that are fetched ahead
  Index along_rows_[2] = {};  ///< the first pass's one row, and the one that it fetches for the next plane
  Ring rows_;
  Ring planes_;
  bool is_aligned_ = false;
  bool has_inner_targets_ = false;

  // The item.
  Index input_ = 0;
  Index output_ = 0;
  Index weights_ = 0;
  Stretch outputs_{};  ///< along the stream axis
  Stretch band_{};

  // Its segment, and the arguments of the passes there.
  Stretch vectors_{};
  Strip along_;
  Strip across_;
  Strip last_;
};

}  // namespace faltung::detail::host
