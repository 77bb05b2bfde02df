// The parameters of the kernels. The host and the kernels share this.
#pragma once

#include <faltung/detail/model/problem.hpp>

#include "kernels/gpu/device/frame.hpp"
#include "kernels/model/divisor.hpp"

namespace faltung::detail::gpu {

/// An axis as a streaming kernel sees it.
struct TileAxis {
  Index input_extent = 1;
  Index input_stride = 0;
  Index output_extent = 1;  ///< along x, times the group
  Index output_stride = 0;
  Index origin = 0;  ///< along x, times the group
  Edge<Index> low;
  Edge<Index> high;
  Boundary sides[2] = {};
  int step = 1;
  int centre = 0;
  int first_weight = 0;
  Index bank_stride = 0;
  Divisor taps;
  Divisor dilation;
  Divisor phases;  ///< outputs this many apart read the same rows or planes
  Divisor tiles;   ///< of one phase

  FALTUNG_INLINE bool has_side(int sign) const { return low.sign == sign || high.sign == sign; }

  /// Whether any index in [first, last] may be negated, or have fill in its place. See Spec::folds_again.
  template <bool again>
  FALTUNG_INLINE bool alters(Index first, Index last) const {
    if (again) return (first < 0 || last >= input_extent) && (low.sign <= 0 || high.sign <= 0);
    return (first < 0 && low.sign <= 0) || (last >= input_extent && high.sign <= 0);
  }

  template <bool again>
  FALTUNG_INLINE Folded<Index> fold(Index i) const {
    if (again) return detail::fold(i, input_extent, sides[0], sides[1]);
    if (i < 0) return {low.base + low.slope * i, low.sign};
    if (i >= input_extent) return {high.base + high.slope * i, high.sign};
    return {i, 1};
  }
};

/// `fill`, `alpha` or `beta` in each type of sums, so that no thread converts it.
struct Constant {
  Complex<double> doubles{};
  Complex<float> floats{};
  Int64 integer = 0;

  static Constant of(const Number& number) {
    return {number.as<Complex<double>>(), number.as<Complex<float>>(), number.integer};
  }

  template <class Sum>
  FALTUNG_INLINE Sum as() const {
    if constexpr (is_integer<Sum>) {
      return integer;
    } else if constexpr (is_long<Sum>) {
      return Sum::of(static_cast<UInt64>(integer), doubles.real < 0);
    } else if constexpr (has_double_precision<Sum>) {
      return convert<Sum>(doubles);
    } else {
      return convert<Sum>(floats);
    }
  }
};

/// The order in which the blocks of a kernel that streams are numbered, and so started. z is cut into tiers of several
/// chunks. A *pillar* is the blocks of one tier that differ only in their chunk, and a *band* is a run of pillars.
/// Blocks count through the pillars of a band, then through its chunks, and then through the bands.
struct Order {
  int chunks = 1;  ///< of a tier
  Divisor band_blocks;
  Divisor pillars;  ///< of a band
  Divisor last_pillars;
  unsigned last_band = 0;
};

inline constexpr int max_outer_axes = 4;

struct StreamArguments {
  const void* input = nullptr;
  void* output = nullptr;
  const void* weights = nullptr;  ///< null if they are a parameter
  Constant fill;
  Constant alpha;
  Constant beta;
  bool scales = false;
  bool accumulates = false;
  bool wide_loads = false;
  bool wide_stores = false;
  Form form = Form::dense;
  int chunk = 1;          ///< the output planes of one block
  int centre_weight = 0;  ///< of a star
  int outer_rank = 0;
  Index output_row = 0;  ///< from one row of a tile to the next, and from one plane to the next
  Index output_plane = 0;
  Index input_stage = 0;  ///< from the planes of one stage to those of the next
  Divisor spread_row;     ///< the weights of one row of taps in the masked walk
  Order order;
  TileAxis x;
  TileAxis y;
  TileAxis z;                      ///< its tiles are tiers
  TileAxis outer[max_outer_axes];  ///< the other axes, fastest first; a block takes one output of each, or its layers
  Frame frame;
  const unsigned* gate = nullptr;
  unsigned blocks = 0;  ///< that a gated kernel loops over
};

struct GatherArguments {
  const void* input;
  void* output;
  const void* weights;
  const unsigned* gate;
  Constant fill;
  Constant alpha;
  Constant beta;
  /// Several blocks may share the parts of a chain. A first launch then leaves those in `parts`, and a second one with
  /// no `spread` adds them up.
  void* parts = nullptr;
  int spread = 0;

  static GatherArguments of(const Problem& problem, const Operands& operands) {
    return {operands.input,
            operands.output,
            operands.weights,
            operands.gate,
            Constant::of(problem.fill),
            Constant::of(problem.alpha),
            Constant::of(problem.beta)};
  }
};

/// Weights as a kernel parameter.
template <class Weight, int count>
struct alignas(16) InlineWeights {
  Weight values[count];
};

/// The most weights that travel as a parameter. With the rest they stay below every vendor's 4 KiB; more would also
/// miss the constant cache, and be slower than weights in shared memory.
inline constexpr int inline_weight_bytes = 2048;
static_assert(sizeof(StreamArguments) + inline_weight_bytes <= 4096);
static_assert(sizeof(Problem) + sizeof(Operands) + inline_weight_bytes <= 4096);

inline constexpr int general_threads = 128;

/// The elements that a thread weighs at once.
inline constexpr int weighed_together = 4;

}  // namespace faltung::detail::gpu
