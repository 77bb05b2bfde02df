// Gathers the samples of a block, and lists where its outputs find them.
#pragma once

#include "kernels/host/gather/gathering.hpp"
#include "kernels/host/gather/move.hpp"
#include "kernels/host/scratch.hpp"

namespace faltung::detail::host {

/// Some outputs of a Gathering.
struct Block {
  Block(const Gathering& gathering, Index number);

  Index first[max_rank] = {};
  Index extents[max_rank] = {};
};

class GatheredSamples {
 public:
  GatheredSamples(const Gathering& gathering, Arena& arena);

  /// Stray bits could be slow, or trap.
  void clear() const;

  void gather(const Block& block, const TapGroup& group, const void* input);

  const Byte* data() const { return samples_; }

  /// The offsets of the taps from `data`, for each output along the whole axes in the order of the sums. A complex
  /// weight is two taps.
  const int* lists() const { return lists_; }

 private:
  /// Samples along an axis that are negated, or are the fill.
  struct Altered {
    int axis;
    int sign;
    Index place;
    Index count;
  };

  MovedAxis find_pieces(const Block& block, const TapGroup& group, int a, Table<Piece>& pieces);
  void alter(const TapGroup& group) const;
  int* list(const Block& block, const TapGroup& group, int level, const Index* sums, Index* spare, int* lists) const;

  const Gathering& gathering_;
  const Problem& problem_;
  const SumKernels& kernels_;
  Converter to_sum_;
  Index sum_bytes_;
  Byte* given_ = nullptr;  ///< the samples in the input's type, unless that is the sums'
  Byte* samples_ = nullptr;
  Piece* pieces_ = nullptr;
  Table<Altered> altered_;
  Index* partial_ = nullptr;  ///< for each whole axis: its folded places, and the offsets of the taps as far as that
  int* lists_ = nullptr;
};

}  // namespace faltung::detail::host
