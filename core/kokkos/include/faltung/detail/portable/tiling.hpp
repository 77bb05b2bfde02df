// How a Problem is cut into tiles.
//
// Three of its axes get roles, and the others are batches. Rows run along x, which is the fastest filtered axis, or a
// batch axis that is faster still. A plane is rows along y, and planes follow each other along z. The filtered axes
// keep their order among the roles, so the taps of a sum keep theirs. A role that no axis takes has one sample.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <faltung/detail/model/problem.hpp>
#include <faltung/runtime/linkage.hpp>

namespace faltung::detail::portable {

/// An Axis in 32 bits, and its tiles.
struct TileAxis {
  int input_extent = 1;
  int input_stride = 0;
  int output_extent = 1;
  int output_stride = 0;
  int origin = 0;
  int last = 0;  ///< the highest input index that an output needs
  int taps = 1;
  int step = 1;
  int dilation = 1;
  int centre = 0;
  int first_weight = 0;
  int user_axis = -1;
  Boundary low = Boundary::constant;
  Boundary high = Boundary::constant;
  bool filtered = false;
  bool folds_once = true;  ///< `below` and `above` hold from `origin` to `last`
  Edge<unsigned> below;
  Edge<unsigned> above;

  int tile = 1;  ///< the outputs of a tile
  int span = 1;  ///< the samples that they need
  int lead = 0;  ///< the samples before those, which put the centre of a star where a stream expects it
  unsigned tiles = 1;

  FALTUNG_INLINE int reach() const { return (taps - 1) * dilation; }
  FALTUNG_INLINE int span_of(int outputs) const { return (outputs - 1) * step + reach() + 1; }

  /// Folds without a loop or a branch. An index that no output needs stands for the nearest that one does.
  FALTUNG_INLINE Folded<int> fold_once(int i) const {
    i = greater(lesser(i, last), origin);
    Folded<int> at{i, 1};
    if (i < 0) at = {static_cast<int>(below.base + static_cast<unsigned>(below.slope) * i), below.sign};
    if (i >= input_extent) at = {static_cast<int>(above.base + static_cast<unsigned>(above.slope) * i), above.sign};
    return at;
  }
};

struct Batch {
  Index input_stride = 0;
  Index output_stride = 0;
  Index bank_stride = 0;
  unsigned extent = 1;
  int user_axis = 0;
};

enum class Kernel : unsigned char { general, host_tiles, team_tiles, team_stream };

/// Where the parts of a tile's scratch memory begin, in bytes. Its samples are at 0.
struct ScratchLayout {
  int rows = 0;  ///< a separable filter's samples after the pass along x
  int sums = 0;
  int weights = 0;
  int bytes = 0;
};

struct TileMap {
  Kernel kernel = Kernel::general;
  Form form = Form::dense;
  TileAxis z;
  TileAxis y;
  TileAxis x;
  Batch batches[max_rank];  ///< the fastest first
  int batch_count = 0;
  int inner_batches = 0;  ///< those that are faster than x. Tiles that share cache lines get neighbouring numbers
  Index tile_count = 0;
  int weight_count = 0;

  int pitch = 0;  ///< of the rows of samples in scratch
  ScratchLayout scratch;

  // The rest is for teams.
  int team_size = 1;
  int threads_x = 1;
  int threads_y = 1;
  unsigned pitch_inverse = 0;  ///< 2^32 / pitch, rounded up
  bool small_planes = false;   ///< byte offsets in a plane of the input fit in an unsigned int
  bool spaced = false;         ///< samples are read one by one, and not four at a time
  bool single_row = false;     ///< a thread's quads lie along x, since there is no y
};

/// A compiled variant of the streaming kernel: the most taps along each role, and the tile that follows from them.
struct StreamShape {
  static constexpr int height = 16;

  Form form;
  int z;
  int y;
  int x;
  int team_size;

  friend bool operator==(const StreamShape&, const StreamShape&) = default;

  FALTUNG_INLINE constexpr int width() const { return 4 * team_size / height; }
  /// Unused samples at the start of a row, which align the centre of a star.
  FALTUNG_INLINE constexpr int skip() const { return form == Form::star ? round_up(x / 2, 4) - x / 2 : 0; }
  FALTUNG_INLINE constexpr int pitch() const { return round_up(skip() + width() + x - 1, 4); }
  FALTUNG_INLINE constexpr int rows() const { return height + y - 1; }
  FALTUNG_INLINE constexpr int loads() const { return ceil_div(rows() * pitch(), team_size); }

  /// Two planes of samples take turns. Terms and weights have the same size.
  FALTUNG_INLINE constexpr ScratchLayout scratch(int term_bytes) const {
    const int samples = 2 * loads() * team_size * term_bytes;
    const int end = samples + (form == Form::separable ? rows() * pitch() * term_bytes : 0);
    const int weights =
        form == Form::dense ? z * y * round_up(x, 4) : round_up(z, 4) + round_up(y, 4) + round_up(skip() + x, 4);
    return {samples, end, end, end + weights * term_bytes};
  }
};

/// What an execution space and the kernels compiled for it can do.
struct Capacity {
  int scratch_bytes = 0;
  int concurrency = 1;
  int term_bytes = 0;
  int weight_bytes = 0;
  int team_size = 0;      ///< the most threads of team_tiles
  bool has_quads = true;  ///< whether team_tiles can do without `spaced`

  friend bool operator==(const Capacity&, const Capacity&) = default;
};

inline constexpr int host_scratch_bytes = 128 << 10;
inline constexpr int host_row_multiple = 8;          ///< a host tile computes rows of a multiple of this many outputs
inline constexpr int least_team_scratch = 39 << 10;  ///< of the GPUs that Kokkos supports
inline constexpr int tile_team_size = 128;
inline constexpr int tile_slots = 4;  ///< the quads of outputs that a thread of team_tiles holds

/// Tiles one Problem. A plan keeps the answers that it got when it was made, so that running it tiles nothing.
struct FALTUNG_API Tiler {
  struct Question {
    Kernel kernel;
    Capacity capacity;
    StreamShape shape = {};  ///< of team_stream

    friend bool operator==(const Question&, const Question&) = default;
  };
  struct Answer {
    Question question;
    TileMap tiling;
  };

  const Problem& problem;
  std::span<const Answer> known = {};
  std::vector<Answer>* learnt = nullptr;

  /// The best tiles for that kernel. Theirs is `general` if none fit.
  TileMap operator()(const Question& question) const;
};

/// The `kernel` and `tile` lines of a plan's description.
FALTUNG_API std::string describe(const TileMap& tiling, bool static_taps);

/// The corner of one tile: its places at index 0 of the three roles, and its first output along each.
template <class Work>
struct Corner {
  typename Work::Input::Place input;
  typename Work::Output::Place output;
  const typename Work::Arithmetic::Weight* weights;
  int z;
  int y;
  int x;

  FALTUNG_INLINE Corner(const TileMap& tiling, const Work& work, unsigned tile)
      : input(work.input.origin), output(work.output.origin), weights(work.weights) {
    take_batches(tiling, 0, tiling.inner_batches, tile);
    x = take(tile, tiling.x.tiles) * tiling.x.tile;
    y = take(tile, tiling.y.tiles) * tiling.y.tile;
    z = take(tile, tiling.z.tiles) * tiling.z.tile;
    take_batches(tiling, tiling.inner_batches, tiling.batch_count, tile);
  }

 private:
  /// Removes the lowest digit of `number`, and returns it.
  FALTUNG_INLINE static int take(unsigned& number, unsigned base) {
    const unsigned rest = number < base ? 0 : base == 1 ? number : number / base;
    const unsigned digit = number - rest * base;
    number = rest;
    return static_cast<int>(digit);
  }

  FALTUNG_INLINE void take_batches(const TileMap& tiling, int begin, int end, unsigned& tile) {
    FALTUNG_NO_UNROLL
    for (int b = begin; b < end; ++b) {
      const Batch& batch = tiling.batches[b];
      const int i = take(tile, batch.extent);
      input = input.moved(batch, i);
      output = output.moved(batch, i);
      weights += i * batch.bank_stride;
    }
  }
};

}  // namespace faltung::detail::portable
