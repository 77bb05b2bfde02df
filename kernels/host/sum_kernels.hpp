// The kernels of direct sums, and their arguments. The engine works out tables of offsets, all in bytes, and these
// kernels walk them, so only they are compiled for each instruction set and type.
#pragma once

#include <cstddef>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail::host {

using Byte = std::byte;

inline constexpr int cache_line = 64;

/// A list in scratch memory.
template <class T>
struct Table {
  T* data = nullptr;
  Index size = 0;

  FALTUNG_INLINE T* begin() const { return data; }
  FALTUNG_INLINE T* end() const { return data + size; }
  FALTUNG_INLINE T& operator[](Index n) const { return data[n]; }
  FALTUNG_INLINE void add(const T& item) { data[size++] = item; }
};

/// Consecutive taps that a block takes in one way. A shared Segment reads one slice, and each sample serves the rows
/// `first` to `last` of the block, whose weights lie side by side. In the other kind, every row reads a slice of its
/// own, and all take the same weight.
struct Segment {
  static constexpr int unshared = -1;
  static constexpr int window = -2;  ///< unshared, and no tap lies before the first or more than a vector after it
  FALTUNG_INLINE static constexpr int shared(int first, int last) { return last * (last + 1) / 2 + first; }

  int kind;
  int slice;
  int taps;
  int weight_step;
  const int* offsets;  ///< of each tap inside a slice
  const Byte* weights;
  /// The taps come in runs of this many, `step` apart. Between vector loads, the load of an offset costs a whole cycle.
  int run = 1;
  int step = 0;
  /// A Segment of one tap that all rows share goes on over this many slices, whose weights each lie one before those of
  /// the last.
  int slices = 1;
};

/// One vector of outputs in each row of a block.
struct Column {
  Index target;
  Index output;  ///< where it ends up, which is fetched early
  int source;
  int weight;  ///< where its lanes' weights begin, if each lane has its own
};

/// The input that is staged next. Sweeps fetch it into the cache bit by bit, so that memory and arithmetic overlap.
struct Lookahead {
  static constexpr int fetch_bytes = 4 * cache_line;
  static constexpr int fetch_cost = 1024;

  Index base = 0;  ///< an address
  const Index* fetch = nullptr;
  const Index* end = nullptr;
  Index credit = 0;
};

/// What a sweep needs if its rows roll: it reads consecutive slices, each of which finishes one row.
struct Rolling {
  static constexpr int deepest = 9;

  Index slice_pitch = 0;
  Index unfinished = 0;          ///< slices to read before a row is finished
  Byte* saved = nullptr;         ///< where the rows that stay unfinished are kept, if they are needed
  bool resumes = false;          ///< from what is saved
  const Byte* factor = nullptr;  ///< the weights of the second pass, from the last to the first
  Index weight_pitch = 0;        ///< from one slice's weights to the next one's, in a bank
};

/// Sums a number of rows over a table of columns.
struct Sweep {
  /// How many blocks ahead outputs are fetched. That many follow the end of `columns`.
  static constexpr int lead = 2;

  Table<Segment> segments;
  Table<Column> columns;
  const Byte* source = nullptr;
  const int* slices = nullptr;  ///< offsets from `source`
  Index advance = 1;            ///< slices from one row to the next
  Rolling rolling;
  const Byte* filters = nullptr;  ///< for the pointwise block: where Column::weight 0 is among the packed weights
  Index filter_pitch = 0;         ///< from one lane's to the next one's
  Index rows = 0;                 ///< that are stored
  Byte* target = nullptr;
  Index target_pitch = 0;
  bool past_caches = false;  ///< the targets are whole, aligned lines that nobody will read soon
  Index output = 0;          ///< the address of row 0 of the output, or 0 if none is to be fetched
  Index output_pitch = 0;
  Lookahead* lookahead = nullptr;
  Index fetch_rate = 0;  ///< the credit for each block, or for each slice of a block that rolls
};

/// A kernel that keeps `rows` by `columns` vectors of sums in registers.
struct RegisterBlock {
  int rows;
  int columns;
  void (*sweep)(const Sweep& sweep);
};

/// Sums vectors of outputs that lie anywhere.
struct Gather {
  static constexpr int columns = 8;  ///< that are summed at once

  /// Which outputs have weights of their own.
  enum class Weights { shared, of_columns, of_lanes };

  /// Its offsets in the four arrays below.
  struct Column {
    int list;
    int source;
    int target;
    int weight;
  };

  Table<Column> all;  ///< sorted by their lists
  const int* lists;
  Index taps;
  const Byte* source;
  Byte* target;
  const Byte* weights;
  Index weight_step;
  bool resumes;  ///< the chains go on from what the targets hold
};

/// Converts `count` consecutive elements.
using Converter = void (*)(void* to, const void* from, Index count);

/// How a row of pixels lies in an array. In scratch memory, rows are dense and hold sums.
struct RowFormat {
  Index pixel_stride;
  Index channel_stride;
  Index channels;
  int element_bytes;
  bool dense;
  bool alternate;      ///< it has every other element of a dense array of sums
  Converter to_sum;    ///< null for an array of sums
  Converter from_sum;  ///< likewise
  Byte* bounce;        ///< room for a row
};

/// A slice, a row of a slice or a sample of a row: `sign` times what is in the array, or the fill value if `sign` is 0.
struct Place {
  Index in_array;
  int in_slice;
  int sign;
};

/// The pixels of a row that lie inside the input.
struct Span {
  Index in_array;
  int in_slice;
  int pixels;
};

/// Brings slices of the input into scratch memory.
struct Staging {
  RowFormat format;
  Table<Place> rows;
  Table<Span> spans;
  Table<Place> edges;
  Index row_elements;
  Number fill;
  Lookahead* lookahead;
  Index fetch_rate;  ///< the credit for each row
  bool plain;        ///< the spans are dense or alternate sums, at least a vector long, and no edge changes its sign
};

/// Turns a slice of sums into outputs.
struct Storing {
  RowFormat format;
  Table<Place> rows;
  Index pixels;
  const Problem* problem;
  const Byte* totals;  ///< for Missing::renormalize, the total weight of each element of a row
  Index layer_pitch;   ///< from the sums to the weights present, and from those to the counts of absent samples
  Byte* old_row;
  /// Accumulates where the type of the sums cannot hold an old output; null elsewhere.
  void (*accumulate_wide)(const Storing& storing, Byte* output, const Byte* sums);
};

/// The sums of the products of each of three rows with each of a few others, a vector of them for each pair.
struct Products {
  static constexpr int most = 3;

  const Byte* first[most];
  const Byte* second[most];
  Byte* sums[most][most];  ///< by the second row, and then by the first. They are added to
  Index bytes;             ///< of a row; at least a vector
  Index ahead;             ///< the address of a row of samples to fetch meanwhile
};

/// The kernels for one type of sums.
struct SumKernels {
  RegisterBlock blocks[2];           ///< of one row, and of several
  RegisterBlock lanewise_blocks[2];  ///< the same, with a weight for each lane
  /// Its lanes read their weights where they are packed, at the Index that a Segment has in place of each weight.
  RegisterBlock pointwise_block;
  RegisterBlock lanewise_rolling_blocks[Rolling::deepest + 1];  ///< of one pass; empty if there is none
  RegisterBlock line_block;  ///< whose rows are neighbouring vectors; empty if there is none
  RegisterBlock rolling_blocks[Rolling::deepest + 1][2];   ///< by depth, of one pass and of two; empty if there is none
  void (*gather[3])(const Gather& gather);                 ///< by its Weights
  void (*products[Products::most])(const Products& rows);  ///< by the number of second rows
  void (*fill)(Byte* row, Index count, const Number& value);
  void (*negate)(Byte* row, Index count);
  void (*stage)(const Staging& staging, Table<Place> slices, Byte* scratch, const Byte* input);
  /// Splits staged samples into the three layers of a Renormalized::Term, and says whether any is absent.
  bool (*split)(Byte* slice, Index count, Index layer_pitch, bool complex_weights);
  /// Multiplies complex samples by i.
  void (*rotate)(Byte* to, const Byte* from, Index count);
  void (*store)(const Storing& storing, Byte* output, Byte* slice, bool any_absent);
  Converter (*to_sum)(ElementType type);
  Converter (*from_sum)(ElementType type);
};

}  // namespace faltung::detail::host
