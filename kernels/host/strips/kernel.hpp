// Machine code for one pass of one filter. It sums a *strip*: a few rows of outputs, a block of vectors at a time.
#pragma once

#include <array>
#include <cstring>
#include <optional>

#include "kernels/host/strips/assembler.hpp"

namespace faltung::detail::host {

/// What a kernel computes. Positions along a row count elements, whatever their channel.
struct Stencil {
  static constexpr int most_targets = 6;

  struct Tap {
    int source;    ///< the row that it reads
    int position;  ///< from that of the output
    int target;    ///< the row that it adds to
    int weight;    ///< its place among the packed ones, or that of its row of the lanes' weights, in bytes
  };

  /// By their sources and then by their positions, which is also the order of each chain.
  std::vector<Tap> taps;
  int targets = 1;
  int columns = 2;  ///< the vectors of a block in each row; at least 2
  /// Otherwise those rows are scratch memory, with whole vectors wherever the outputs have a part of one.
  bool reads_input = true;
  bool writes_output = true;
  bool fetches = false;   ///< ahead in those arrays: as many rows of the input as it has targets, and its outputs
  bool streams = false;   ///< it can store past the caches
  bool realigns = false;  ///< even if its targets are not aligned
};

/// The rows of a Problem, as vectors.
struct RowShape {
  const Problem& problem;
  Index vector_bytes;
  Axis axis = {};  ///< along which the pixels lie
  Index channels = 1;
  Index channel_bank_stride = 0;
  Index first = 0;  ///< the position of the first vector, which may begin before the outputs

  bool has_avx512() const { return vector_bytes == x86::most_vector_bytes; }
  /// Each lane has a filter of its own. Each tap then has a row of weights, which lie as the outputs do.
  bool is_lanewise() const { return axis.bank_stride != 0 || channel_bank_stride != 0; }
  Index weight_row_bytes() const { return vectors() * vector_bytes; }
  Index element_bytes() const { return size_of(problem.sum_type); }
  Index lanes() const { return vector_bytes / element_bytes(); }
  Index samples() const { return axis.input_extent * channels; }
  Index outputs() const { return axis.output_extent * channels; }
  Index vectors() const { return ceil_div(outputs() - first, lanes()); }
  Index position_of(Index vector) const { return first + vector * lanes(); }
  /// Wherever a line begins in that vector, it has nothing but outputs.
  bool begins_whole_line(Index vector) const {
    return position_of(vector) >= 0 && position_of(vector + 2) - 1 <= outputs();
  }
  Index round_down(Index position) const { return position - (position % lanes() + lanes()) % lanes(); }
};

struct alignas(x86::most_vector_bytes) VectorBytes : std::array<Byte, x86::most_vector_bytes> {
  template <class T>
  void set(Index n, T element) {
    std::memcpy(&at(n * sizeof(T)), &element, sizeof(T));
  }

  template <class T>
  T get(Index n) const {
    T element;
    std::memcpy(&element, &at(n * sizeof(T)), sizeof(T));
    return element;
  }
};

/// The argument of a kernel. The address of a row is its entry in a table plus an offset.
struct Strip {
  const Index* sources = nullptr;
  const Index* targets = nullptr;  ///< and after them the rows to fetch
  Index source_offset = 0;
  Index target_offset = 0;
  Index weights = 0;     ///< their address
  Index is_aligned = 0;  ///< the first vector of every target begins a cache line

  /// `StripKernel::strip_of` sets the rest.
  const VectorBytes* constants = nullptr;
  Index start = 0;  ///< along the rows, in bytes
  Index has_head = 0;
  Index middles = 0;
  Index has_tail = 0;
  Index may_realign = 0;                            ///< it has whole rows, or goes on from what is carried
  VectorBytes carried[Stencil::most_targets] = {};  ///< from one block's stores to the next one's
};

class StripKernel {
 public:
  /// There is none if the code would be long, if the samples beyond an end come from all over the row, or if the system
  /// runs no new code.
  static std::optional<StripKernel> of(const Stencil& stencil, const RowShape& row);

  /// For some `vectors` of the rows. They begin with a block, and hold all or none of the head and of the tail.
  Strip strip_of(Stretch vectors) const;

  void operator()(Strip& strip) const {
    const bool is_unaligned_part = strip.is_aligned == 0 && strip.may_realign == 0 && strip.middles > 0;
    if (realigns_ && is_unaligned_part) return realign_part(strip);
    call(strip);
  }

  /// The vectors between the blocks that have code of their own.
  Stretch middle() const { return middle_; }

 private:
  void call(Strip& strip) const { bit_cast<void (*)(Strip*)>(code_.get())(&strip); }
  void realign_part(const Strip& part) const;

  std::shared_ptr<const void> code_;
  std::vector<VectorBytes> constants_;
  Stretch middle_{};
  Index vectors_ = 0;
  Index columns_ = 1;
  Index first_byte_ = 0;
  Index vector_bytes_ = 0;
  int targets_ = 1;
  bool realigns_ = false;
};

}  // namespace faltung::detail::host
