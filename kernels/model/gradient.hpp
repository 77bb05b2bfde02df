// Chore::gradient for a thread of a GPU or of any execution space.
#pragma once

#include <faltung/detail/model/general.hpp>

#include "kernels/model/divisor.hpp"

namespace faltung::detail {

FALTUNG_INLINE constexpr bool is_gradient(Chore chore) { return chore >= Chore::gradient; }

/// A thread marches along one axis, through a *run* of outputs at a time. At each of them it loads a sample for each of
/// a group of *columns*, and multiplies that with its last few cotangents, which are for as many taps along that axis.
struct GradientMarch {
  static constexpr int most_slide = 3;
  FALTUNG_INLINE static constexpr int width_for(int sum_bytes) { return sum_bytes > 8 ? 4 : 9; }

  int axis;
  Index leap = 1;  ///< from one output of a run to the next. Neighbouring threads have those between
  int slide = 1;   ///< the taps of a column
  Index columns_along = 1;
  Index columns = 1;
  Index groups = 1;
  Index threads = 1;

  /// Any axis but the last keeps the threads side by side, and one that the samples slide along saves loads.
  FALTUNG_INLINE constexpr explicit GradientMarch(const Problem& problem) : axis(problem.rank - 1) {
    FALTUNG_NO_UNROLL
    for (int a = 0; a + 1 < problem.rank; ++a) {
      const Axis& along = problem.axes[a];
      const bool slides = along.taps > 1 && along.step == along.dilation;
      if (along.output_extent < 8 || (slide > 1 && !slides)) continue;
      axis = a;
      slide = slides ? most_slide : 1;
    }
    const Axis& along = problem.axes[axis];
    if (axis + 1 == problem.rank) leap = lesser<Index>(ceil_div<Index>(along.output_extent, 8), 256);
    columns_along = ceil_div<Index>(along.taps, slide);
    columns = problem.weight_count() / along.taps * columns_along;
    groups = ceil_div<Index>(columns, width_for(size_of(problem.sum_type)));
    threads = problem.parts * groups;
  }
};

struct NoPrefetch {
  FALTUNG_INLINE void operator()(const void* /*element*/) const {}
};

/// Part p has the runs p, p + parts and so on. The parts are a power of two. On a GPU, the loads of `unrolled` steps
/// wait for memory together.
template <class Sum, class Prefetch = NoPrefetch, int unrolled = 1>
struct Gradient {
  using Total = CommonOf<Sum, double>;
  static constexpr int width = GradientMarch::width_for(sizeof(Sum));
  static constexpr int depth = GradientMarch::most_slide;
  /// A run is one chain, which is then added in double.
  static constexpr int longest_run = 512;
  static constexpr int steps_ahead = 4;

  const Problem& problem;
  const Operands& operands;
  GradientMarch march{problem};

  FALTUNG_INLINE Index threads() const { return march.threads; }

  FALTUNG_INLINE void operator()(Index thread) const {
    // The groups of the same outputs run at about the same time, and so share them in a cache.
    const Index side_by_side = lesser<Index>(problem.parts, 256);
    const Index lane = take_digit(thread, side_by_side);
    const Index first_column = take_digit(thread, march.groups) * width;
    const Index part = thread * side_by_side + lane;

    const Index extent = problem.axes[march.axis].output_extent;
    const Index length = lesser<Index>(ceil_div(problem.output_count(), problem.parts), longest_run);
    const Index runs_along = march.leap * ceil_div(extent, march.leap * length);
    const Index runs = problem.output_count() / extent * runs_along;
    FALTUNG_NO_UNROLL
    for (Index number = part; number == part || number < runs; number += problem.parts) {
      const Run run = number < runs ? run_at(number, runs_along, length, first_column) : Run{};
      Sums sums;
      if (run.count > 0) add_run(run, first_column, sums);
      store(run, sums, part, first_column, number == part);
    }
  }

  /// They have any samples in place of the fill, and none is negated by the other axes.
  struct Sums {
    Sum products[width][depth] = {};
    Sum cotangents[depth] = {};  ///< the last few
    Sum of_cotangents = {};
  };

  /// The offsets are those of its first cotangent and of its first samples, as if that lay inside the marching axis.
  struct Run {
    Index output = 0;
    Index samples[width] = {};
    Index position = 0;  ///< of tap 0 along the marching axis
    int count = 0;
    unsigned filled = 0;  ///< a bit for each column
    unsigned negated = 0;
  };

  FALTUNG_INLINE Run run_at(Index number, Index runs_along, Index length, Index first_column) const {
    Run run;
    Index digits[width];
    FALTUNG_UNROLL
    for (int c = 0; c < width; ++c) {
      digits[c] = lesser(first_column + c, march.columns - 1);
      run.samples[c] = first_tap(digits[c]) * along().dilation * along().input_stride;
    }
    FALTUNG_NO_UNROLL
    for (int a = problem.rank - 1; a >= 0; --a) {
      const Axis& axis = problem.axes[a];
      Index index = take_digit(number, a == march.axis ? runs_along : axis.output_extent);
      if (a == march.axis) {
        const Index within = take_digit(index, march.leap);
        index = index * march.leap * length + within;
        run.count =
            static_cast<int>(lesser(ceil_div(greater<Index>(axis.output_extent - index, 0), march.leap), length));
        run.position = axis.origin + index * axis.step;
      }
      run.output += index * axis.output_stride;
      FALTUNG_UNROLL
      for (int c = 0; c < width; ++c) {
        const Folded<Index> at = a == march.axis
                                     ? Folded<Index>{run.position, 1}
                                     : fold_compactly(axis, axis.origin + index * axis.step +
                                                                take_digit(digits[c], axis.taps) * axis.dilation);
        run.samples[c] += at.index * axis.input_stride;
        run.filled |= at.sign == 0 ? 1U << c : 0;
        run.negated ^= at.sign < 0 ? 1U << c : 0;
      }
    }
    return run;
  }

  /// Most steps have all their samples inside and all their cotangents, of the type of the sums.
  FALTUNG_INLINE void add_run(const Run& run, Index first_column, Sums& sums) const {
    const Index advance = march.leap * along().step;
    const Index room = along().input_extent - run.position - (march.columns_along - 1) * march.slide * along().dilation;
    const int steps = run.count + march.slide - 1;
    const auto steps_for = [&](Index samples) {
      return static_cast<int>(lesser<Index>(ceil_div(greater<Index>(samples, 0), advance), steps));
    };
    const bool are_sums = problem.input_type == element_type<Sum>() && problem.cotangent_type == element_type<Sum>();
    const int first_inside = steps_for(-run.position);
    const int inside_end = are_sums ? steps_for(room) : 0;
    const int plain_end = lesser(inside_end, run.count);
    const Index input_pitch = advance * along().input_stride;
    const Index output_pitch = march.leap * along().output_stride;
    FALTUNG_NO_UNROLL
    for (int s = 0; s < steps; ++s) {
      const Sum* input = static_cast<const Sum*>(operands.input) + s * input_pitch;
      Sum samples[width];
      const auto load_inside = [&] {
        FALTUNG_UNROLL
        for (int c = 0; c < width; ++c) samples[c] = input[run.samples[c]];
      };
      if (s >= greater(first_inside, march.slide - 1)) {
        const Sum* cotangent = static_cast<const Sum*>(operands.weights) + run.output + s * output_pitch;
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#pragma unroll unrolled
#endif
        for (; s < plain_end; ++s, input += input_pitch, cotangent += output_pitch) {
          load_inside();
          if (s + steps_ahead < plain_end) {
            Prefetch{}(input + run.samples[width / 2] + steps_ahead * input_pitch);
            Prefetch{}(cotangent + steps_ahead * output_pitch);
          }
          add_step(samples, *cotangent, ~0U, sums);
        }
        if (s == steps) break;
      }
      if (s >= first_inside && s < inside_end) {
        load_inside();
      } else {
        FALTUNG_UNROLL
        for (int c = 0; c < width; ++c) {
          samples[c] = first_column + c >= march.columns
                           ? Sum{}
                           : folded(problem, march.axis, operands.input, run.samples[c] + s * input_pitch,
                                    run.position + s * advance, first_column + c, march.columns_along, march.slide,
                                    (run.negated >> c & 1) != 0);
        }
      }
      const Sum cotangent =
          s < run.count ? load(operands.weights, problem.cotangent_type, run.output + s * output_pitch) : Sum{};
      add_step(samples, cotangent, ((2U << lesser(s, depth)) - 1) & ~0U << greater(s + 1 - run.count, 0), sums);
    }
  }

  /// `exist` has a bit for each of the last cotangents that belongs to the run.
  FALTUNG_INLINE static void add_step(const Sum (&samples)[width], const Sum& cotangent, unsigned exist, Sums& sums) {
    FALTUNG_UNROLL
    for (int k = depth - 1; k > 0; --k) sums.cotangents[k] = sums.cotangents[k - 1];
    sums.cotangents[0] = conjugated(cotangent);
    sums.of_cotangents = plus(sums.of_cotangents, sums.cotangents[0]);
    FALTUNG_UNROLL
    for (int k = 0; k < depth; ++k) {
      if ((exist >> k & 1) == 0) continue;
      FALTUNG_UNROLL
      for (int c = 0; c < width; ++c)
        sums.products[c][k] = multiply_add(sums.cotangents[k], samples[c], sums.products[c][k]);
    }
  }

  /// A column's sample where it may be beyond a side of the marching axis, or of another type.
  FALTUNG_OUTLINE static Sum folded(const Problem& problem, int a, const void* input, Index offset, Index position,
                                    Index column, Index columns_along, int slide, bool is_negated) {
    const Axis& axis = problem.axes[a];
    position += take_digit(column, columns_along) * slide * axis.dilation;
    const Folded<Index> at = fold_compactly(axis, position);
    if (at.sign == 0) return is_negated ? negate(problem.fill.as<Sum>()) : problem.fill.as<Sum>();
    const Sum sample = load(input, problem.input_type, offset + (at.index - position) * axis.input_stride);
    return at.sign < 0 ? negate(sample) : sample;
  }

  FALTUNG_INLINE void store(const Run& run, const Sums& sums, Index part, Index first_column, bool is_first) const {
    Index inner = 1;
    FALTUNG_NO_UNROLL
    for (int a = march.axis + 1; a < problem.rank; ++a) inner *= problem.axes[a].taps;
    FALTUNG_UNROLL
    for (int c = 0; c < width; ++c) {
      Index others = first_column + c;
      if (others >= march.columns) continue;
      const Index tap = first_tap(others);
      const Index within = take_digit(others, inner);
      Total* const totals =
          static_cast<Total*>(operands.output) + part * problem.weight_count() + others * along().taps * inner + within;
      FALTUNG_UNROLL
      for (int k = 0; k < depth; ++k) {
        if (k >= march.slide || tap + k >= along().taps) continue;
        const Sum own = (run.filled >> c & 1) != 0    ? multiply(sums.of_cotangents, problem.fill.as<Sum>())
                        : (run.negated >> c & 1) != 0 ? negate(sums.products[c][k])
                                                      : sums.products[c][k];
        const auto sum = convert<Total>(problem.chore == Chore::gradient ? own : conjugated(own));
        totals[(tap + k) * inner] = is_first ? sum : plus(totals[(tap + k) * inner], sum);
      }
    }
  }

  FALTUNG_INLINE const Axis& along() const { return problem.axes[march.axis]; }

  /// Takes the tap along the marching axis from the number of a column, which then counts those along the others.
  FALTUNG_INLINE Index first_tap(Index& column) const { return take_digit(column, march.columns_along) * march.slide; }

  FALTUNG_INLINE static Sum load(const void* data, ElementType type, Index offset) {
    return typename ArrayReader<Sum>::Line{data, type, offset, 0}(0);
  }
};

}  // namespace faltung::detail
