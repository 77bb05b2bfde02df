// The canonical form of a call, which is all that an engine sees.
#pragma once

#include <faltung/detail/model/arithmetic.hpp>
#include <faltung/detail/model/boundary.hpp>

namespace faltung::detail {

/// Which taps a filter has, and how its packed weights lie. They are always those of a correlation: reversed and
/// conjugated already, and of the Problem's weight type.
enum class Form : unsigned char {
  dense,      ///< every tap, row-major over the filtered axes; one chain in that order
  sparse,     ///< as dense, but a tap whose weight is 0 is skipped
  separable,  ///< one factor for each filtered axis, at Axis::first_weight; one chain a pass, from the last axis up
  star,       ///< factors as for separable; one chain in the dense order. Each factor's centre has the summed tap
  copy,       ///< no filtered axis and no weights: the sum is the sample itself
};

/// What a copy does in its place, as a step of Missing::renormalize by plain filters. Its arrays are compact.
enum class Weighing : unsigned char {
  none,
  split,          ///< samples into those with 0 for the absent ones, and their presence
  check,          ///< the weights that are present, and opens the gate that is its output if any is too small for FFT
  merge,          ///< the sums and the weights that are present into outputs
  merge_flagged,  ///< the same, but only where the plain sums are NaN
};

/// Other work than sums, which each engine does with a kernel of its own.
enum class Chore : unsigned char {
  none,
  extend,     ///< a copy from the samples of its one filtered axis to the positions of its Border
  fold_back,  ///< the transpose of that: each sample gets the sum of the positions that are made of it
  /// For each tap of a dense filter, the sum of its samples times the conjugates of the "weights", which lie as the
  /// outputs would. The output is a compact array of such sums in double, one for each of `parts` of the outputs.
  gradient,
  conjugated_gradient,
};

/// What lies beyond one side of an axis.
struct WallRule {
  Number value = {};  ///< the fill of a constant side, the Dirichlet value of an odd one, or else the Neumann slope
  int degree = 0;     ///< of the polynomial that a `nearest` side continues
  Boundary boundary = Boundary::constant;
  bool is_own = false;  ///< a plain Boundary would give other samples
  short spare = 0;
};

/// The positions along an axis: sample n lies at n * upsample, with zeros between those, and the sides beyond.
struct Border {
  Index samples = 1;
  Index upsample = 1;
  /// Element 0 of the two arrays.
  Index first_sample = 0;
  Index first_position = 0;
  WallRule sides[2] = {};

  FALTUNG_INLINE constexpr Index length() const { return (samples - 1) * upsample + 1; }
  FALTUNG_INLINE constexpr bool has_wall() const { return sides[0].is_own || sides[1].is_own; }
};

/// The indices [begin, end) of an axis.
struct Stretch {
  Index begin;
  Index end;

  friend constexpr bool operator==(const Stretch&, const Stretch&) = default;
};

/// One axis of a Problem. Output o takes tap k from input `origin + o * step + k * dilation`, folded by the boundaries.
/// An axis that is not filtered has equal extents, and the defaults from `origin` to `centre`.
struct Axis {
  Index input_extent = 1;
  Index input_stride = 0;  ///< in elements; may be negative or 0
  Index output_extent = 1;
  Index output_stride = 0;
  Index origin = 0;
  Index taps = 1;
  Index step = 1;
  Index dilation = 1;
  Index upsample = 1;      ///< see Border. No engine sees another value: the planner takes each phase by itself
  Index centre = 0;        ///< the tap at which the arms of a star cross
  Index first_weight = 0;  ///< where the factor of a separable filter or a star begins
  Index bank_stride = 0;   ///< how far the weights move for each output along this axis

  /// For functors, whose Problems keep every axis: the caller's number for this axis, and the caller's index of output
  /// 0. Along an axis that is not filtered, that is the caller's index of input 0 too.
  Index first_index = 0;
  int user_axis = 0;

  Boundary low = Boundary::constant;
  Boundary high = Boundary::constant;
  bool filtered = false;
  bool spare = false;  ///< see Problem

  /// The distance from the first tap to the last.
  FALTUNG_INLINE constexpr Index reach() const { return (taps - 1) * dilation; }
  /// How many consecutive samples, those outside included, the first `outputs` outputs span.
  FALTUNG_INLINE constexpr Index span(Index outputs) const { return (outputs - 1) * step + reach() + 1; }
  /// From the first sample that any output reads to the last.
  FALTUNG_INLINE constexpr Stretch positions() const { return {origin, origin + span(output_extent)}; }
  /// Whether a sample may be negated, and whether one may be the fill.
  FALTUNG_INLINE constexpr bool has_odd_side() const { return is_odd(low) || is_odd(high); }
  FALTUNG_INLINE constexpr bool has_constant_side() const {
    return filtered && (low == Boundary::constant || high == Boundary::constant);
  }
  FALTUNG_INLINE constexpr Folded<Index> fold(Index i) const { return detail::fold(i, input_extent, low, high); }

  /// Whether no sample that the outputs read is more than one fold away.
  FALTUNG_INLINE constexpr bool folds_once() const {
    return detail::folds_once(low, -origin, input_extent) &&
           detail::folds_once(high, positions().end - input_extent, input_extent);
  }

  /// The least stretch of the input that holds every sample that the outputs read. It reaches any side that they read
  /// beyond, so it has the same boundaries.
  FALTUNG_INLINE constexpr Stretch samples_read() const {
    const Index end = positions().end;
    Stretch read{lesser(greater<Index>(origin, 0), input_extent - 1), 0};
    read.end = greater(lesser(end, input_extent), read.begin + 1);
    // One length of the axis beyond a side reaches all that any more could.
    include(read, low, greater(origin, -input_extent - 1), 0);
    include(read, high, input_extent, lesser(end, 2 * input_extent + 1));
    return read;
  }

 private:
  FALTUNG_INLINE constexpr void include(Stretch& read, Boundary side, Index from, Index to) const {
    if (side != Boundary::wrap && !turns_back(side)) return;
    for (Index i = from; i < to && read.end - read.begin < input_extent; ++i) {
      const Folded<Index> at = fold(i);
      if (at.sign != 0) read = {lesser(read.begin, at.index), greater(read.end, at.index + 1)};
    }
  }
};

/// A correlation with at least one output. The axes are sorted by |input stride|, the slowest first, so LayoutLeft and
/// LayoutRight give the same Problem. Unless functors need the indices, batch axes are merged where they can be, and
/// those of extent 1 are gone.
///
/// It compares and hashes as its bytes, so spare fields stand where there would be padding.
struct Problem {
  int rank = 0;
  int spare = 0;
  Axis axes[max_rank];  ///< those beyond the rank have the defaults
  Form form = Form::dense;

  ElementType input_type = ElementType::float32;
  ElementType output_type = ElementType::float32;
  ElementType sum_type = ElementType::float32;  ///< an integer of 64 bits or more, or a real or complex float or double
  ElementType weight_type = ElementType::float32;  ///< as `detail::weight_type` gives it
  bool widened = false;                            ///< the operands ask for sums in float, but these are in double
  bool is_uncut = false;                           ///< the chains need no cut, however long the filter is

  /// Use the Renormalized arithmetic. Each filter's weights are followed by their total.
  bool renormalize = false;
  /// The input or the output is workspace: an array of sums, even if the call has a functor on that side.
  bool staged_input = false;
  bool staged_output = false;
  bool is_gated = false;      ///< it is launched with a gate
  bool has_functors = false;  ///< or unusual types, so that its kernel is compiled in the caller's file
  bool is_exact = false;      ///< the sums are whole numbers, which their floating type holds
  Weighing weighing = Weighing::none;
  Chore chore = Chore::none;
  ElementType cotangent_type = ElementType::float32;  ///< of the "weights" of a gradient

  /// The further arrays of a Weighing, in bytes from the output of `split`, or else from the input.
  Index presence = 0;
  Index plain_sums = 0;

  /// Of a Chore.
  Border border = {};
  Index parts = 0;

  Number fill;
  Number alpha = {1, 0, 1};
  Number beta;

  FALTUNG_INLINE constexpr bool has_factors() const { return form == Form::separable || form == Form::star; }

  FALTUNG_INLINE constexpr int filtered_rank() const {
    int count = 0;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < rank; ++a) count += axes[a].filtered ? 1 : 0;
    return count;
  }

  /// The number of packed weights of one filter, without their total.
  FALTUNG_INLINE constexpr Index weight_count() const {
    Index count = has_factors() ? 0 : 1;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < rank; ++a) {
      if (axes[a].filtered) count = has_factors() ? count + axes[a].taps : count * axes[a].taps;
    }
    return form == Form::copy ? 0 : count;
  }

  FALTUNG_INLINE constexpr bool is_bank() const {
    bool bank = false;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < rank; ++a) bank = bank || axes[a].bank_stride != 0;
    return bank;
  }

  FALTUNG_INLINE constexpr bool upsamples() const {
    for (int a = 0; a < rank; ++a) {
      if (axes[a].upsample > 1) return true;
    }
    return false;
  }

  FALTUNG_INLINE constexpr bool has_odd_side() const {
    for (int a = 0; a < rank; ++a) {
      if (axes[a].has_odd_side()) return true;
    }
    return false;
  }

  FALTUNG_INLINE constexpr bool has_constant_side() const {
    for (int a = 0; a < rank; ++a) {
      if (axes[a].has_constant_side()) return true;
    }
    return false;
  }

  /// Whether the filter changes along a filtered axis.
  FALTUNG_INLINE constexpr bool has_varying_weights() const {
    bool varies = false;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < rank; ++a) varies = varies || (axes[a].filtered && axes[a].bank_stride != 0);
    return varies;
  }

  /// The filters of a bank, or 1.
  FALTUNG_INLINE constexpr Index filter_count() const {
    Index count = 1;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < rank; ++a) count *= axes[a].bank_stride != 0 ? axes[a].output_extent : 1;
    return count;
  }

  FALTUNG_INLINE constexpr Index output_count() const {
    Index count = 1;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < rank; ++a) count *= axes[a].output_extent;
    return count;
  }
};

/// A run of a star's taps along one of its filtered axes. In the order of the sum, the lower arms come first, from the
/// slowest axis in, and the upper arms last, back out. The two of the fastest axis are one, which has the centre.
struct Arm {
  int number;  ///< in that order
  int last;    ///< the fastest of the axes, which count from 0

  FALTUNG_INLINE constexpr bool exists() const { return number <= 2 * last; }
  FALTUNG_INLINE constexpr int axis() const { return number <= last ? number : 2 * last - number; }
  FALTUNG_INLINE constexpr Index begin(const Axis& along) const { return number <= last ? 0 : along.centre + 1; }
  FALTUNG_INLINE constexpr Index end(const Axis& along) const { return number < last ? along.centre : along.taps; }
};

/// The arrays of one execution, each at its element 0, aligned for its type and no more. Input and output do not
/// overlap.
struct Operands {
  const void* input = nullptr;
  void* output = nullptr;
  const void* weights = nullptr;       ///< packed, in memory that the engine's kernels can read
  const void* host_weights = nullptr;  ///< the same on the host, or null if they exist only on the device
  const unsigned* gate = nullptr;      ///< on a GPU: the kernel of a gated Problem does nothing if this is 0
};

/// Returns `function(Tag<Arithmetic>{})` for the arithmetic of `problem`, whose types must not be `other`.
template <bool with_fma = true, class Function>
auto with_arithmetic(const Problem& problem, const Function& function) {
  const auto with_types = [&](auto sum, auto weight) {
    using Sum = decltype(sum);
    using Weight = decltype(weight);
    return problem.renormalize ? function(Tag<Renormalized<Sum, Weight, with_fma>>{})
                               : function(Tag<Plain<Sum, Weight, with_fma>>{});
  };
  const auto with_precision = [&](auto real) {
    const Complex<decltype(real)> complex{};
    if (!holds_complex(problem.sum_type)) return with_types(real, real);
    return holds_complex(problem.weight_type) ? with_types(complex, complex) : with_types(complex, real);
  };
  if (problem.sum_type == ElementType::int1024) return function(Tag<Plain<Int1024, Int128, with_fma>>{});
  if (problem.sum_type == ElementType::int128) return function(Tag<Plain<Int128, Int128, with_fma>>{});
  if (holds_integers(problem.sum_type)) return function(Tag<Plain<Int64, Int64, with_fma>>{});
  return holds_doubles(problem.sum_type) ? with_precision(0.0) : with_precision(0.0F);
}

}  // namespace faltung::detail
