// Chore::gradient for a thread of a GPU or of any execution space.
#pragma once

#include <faltung/detail/model/general.hpp>

namespace faltung::detail {

/// The taps whose sums a thread keeps in registers.
inline constexpr int taps_together = 9;

FALTUNG_INLINE constexpr bool is_gradient(Chore chore) { return chore >= Chore::gradient; }

/// The threads that a Chore needs.
FALTUNG_INLINE constexpr Index threads_of_chore(const Problem& problem) {
  return is_gradient(problem.chore) ? problem.parts * ceil_div<Index>(problem.weight_count(), taps_together)
                                    : problem.output_count();
}

/// Part p has the outputs p, p + parts and so on, so neighbouring threads read neighbouring elements.
template <class Sum>
struct Gradient {
  using Total = CommonOf<Sum, double>;

  /// The terms of a chain, after which it is added in double.
  static constexpr int longest = 256;

  const Problem& problem;
  const Operands& operands;

  FALTUNG_INLINE void operator()(Index thread) const {
    const Index taps = problem.weight_count();
    const Index part = thread % problem.parts;
    const Index first_tap = thread / problem.parts * taps_together;
    Index offsets[taps_together];
    FALTUNG_UNROLL
    for (int t = 0; t < taps_together; ++t) offsets[t] = offset_of(lesser(first_tap + t, taps - 1));

    Total totals[taps_together] = {};
    const Index count = problem.output_count();
    FALTUNG_NO_UNROLL
    for (Index n = part; n < count;) {
      Sum sums[taps_together] = {};
      FALTUNG_NO_UNROLL
      for (int terms = 0; terms < longest && n < count; ++terms, n += problem.parts) {
        const Place place = place_of(n);
        const Sum weight = conjugated(load(operands.weights, problem.cotangent_type, place.output));
        FALTUNG_UNROLL
        for (int t = 0; t < taps_together; ++t) {
          const Sum sample = place.is_inside
                                 ? load(operands.input, problem.input_type, place.input + offsets[t])
                                 : folded_sample(problem, operands.input, n, lesser(first_tap + t, taps - 1));
          sums[t] = multiply_add(weight, sample, sums[t]);
        }
      }
      FALTUNG_UNROLL
      for (int t = 0; t < taps_together; ++t) totals[t] = plus(totals[t], convert<Total>(sums[t]));
    }
    FALTUNG_UNROLL
    for (int t = 0; t < taps_together; ++t) {
      if (first_tap + t >= taps) break;
      static_cast<Total*>(operands.output)[part * taps + first_tap + t] =
          problem.chore == Chore::gradient ? totals[t] : conjugated(totals[t]);
    }
  }

  /// The offsets of an output and of its first sample.
  struct Place {
    Index output = 0;
    Index input = 0;
    bool is_inside = true;  ///< no sample of it lies beyond a side
  };

  FALTUNG_INLINE Place place_of(Index n) const {
    const Position position = output_position(problem, n);
    Place place;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < problem.rank; ++a) {
      const Axis& axis = problem.axes[a];
      const Index first = axis.origin + position[a] * axis.step;
      place.output += position[a] * axis.output_stride;
      place.is_inside = place.is_inside && first >= 0 && first + axis.reach() < axis.input_extent;
      if (place.is_inside) place.input += first * axis.input_stride;
    }
    return place;
  }

  /// From an output's first sample, if all are inside.
  FALTUNG_INLINE Index offset_of(Index tap) const {
    Index offset = 0;
    FALTUNG_NO_UNROLL
    for (int a = problem.rank - 1; a >= 0; tap /= problem.axes[a--].taps) {
      const Axis& axis = problem.axes[a];
      offset += lesser(tap % axis.taps * axis.dilation, axis.input_extent) * axis.input_stride;
    }
    return offset;
  }

  FALTUNG_INLINE static Sum load(const void* data, ElementType type, Index offset) {
    return typename ArrayReader<Sum>::Line{data, type, offset, 0}(0);
  }

  FALTUNG_OUTLINE static Sum folded_sample(const Problem& problem, const void* input, Index n, Index tap) {
    const Position position = output_position(problem, n);
    Index offset = 0;
    int sign = 1;
    FALTUNG_NO_UNROLL
    for (int a = problem.rank - 1; a >= 0; tap /= problem.axes[a--].taps) {
      const Axis& axis = problem.axes[a];
      const Folded<Index> at = axis.fold(axis.origin + position[a] * axis.step + tap % axis.taps * axis.dilation);
      offset += at.index * axis.input_stride;
      sign *= at.sign;
    }
    if (sign == 0) return problem.fill.as<Sum>();
    const Sum sample = load(input, problem.input_type, offset);
    return sign < 0 ? negate(sample) : sample;
  }
};

}  // namespace faltung::detail
