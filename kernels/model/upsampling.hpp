// The sums of an upsampled filter for a thread of a GPU or of any execution space: all phases in one kernel.
//
// A thread has *runs* of outputs that are whole periods apart along one axis, so they meet the same taps. Its
// neighbours have the outputs between those. It reads the weights as they lie for the whole filter.
#pragma once

#include <faltung/detail/model/general.hpp>

#include "kernels/model/divisor.hpp"

namespace faltung::detail {

struct UpsamplingShape {
  static constexpr int levels = 3;
  FALTUNG_INLINE static constexpr int run_for(int sum_bytes) { return sum_bytes > 8 ? 4 : 8; }

  /// A filtered axis, or else one tap in place of one. Quotients and remainders are by its upsampling.
  struct Level {
    Index advance = 0;  ///< the samples of a period
    Index origin_quotient = 0;
    Index sample_step = 0;  ///< from one of an output's taps to the next, in the input
    int weight_step = 0;    ///< and among the weights
    int weight_pitch = 0;
    int axis = -1;
    unsigned origin_remainder = 0;
    int taps_quotient = 1;
    unsigned taps_remainder = 0;
    Divisor period = {};  ///< in outputs
    Divisor upsample = {};

    FALTUNG_INLINE constexpr int most_taps() const { return taps_quotient + (taps_remainder > 0 ? 1 : 0); }
  };

  Level level[levels];
  Index threads = 0;  ///< 0 if the Problem is not one for this kernel
  Divisor threads_along[max_rank];
  int run_level = levels - 1;
  int runs = 1;            ///< of a thread, which follow each other
  Divisor spacing;         ///< of a run, in outputs
  int sample_spacing = 0;  ///< in samples
  int sample_pitch = 0;    ///< in the input
  int stores_sums = 0;     ///< as they are
  Index output_pitch = 0;
};

/// A kernel that is compiled for one Problem has it and its shape as constants too, and unrolls the `most_taps` of each
/// Level. The `given` ones are the kernel's parameters.
template <class Arithmetic, int... most_taps>
struct Upsampling {
  using Sum = typename Arithmetic::Sum;
  using Weight = typename Arithmetic::Weight;
  static constexpr int levels = UpsamplingShape::levels;
  static constexpr int run = UpsamplingShape::run_for(sizeof(Sum));

  static constexpr bool is_known = sizeof...(most_taps) > 0;
  static constexpr int unrolled[levels] = {most_taps...};
  static constexpr int longest_line = unrolled[levels - 1];

  const Problem& given;
  const Operands& operands;
  const UpsamplingShape& given_shape;
  const Problem& problem = given;
  const UpsamplingShape& shape = given_shape;

  /// Those of a thread's first output along one axis.
  struct Taps {
    Index sample = 0;
    int count = 1;
    int weight = 0;
  };

  struct TapList {
    Taps at[levels];
  };

  FALTUNG_INLINE void operator()(Index thread) const {
    const int along = shape.level[shape.run_level].axis;
    auto digits = static_cast<unsigned>(thread);
    unsigned indices[levels] = {};
    Index input = 0;
    Index output = 0;
    Index left = 0;  // of the outputs along the run's axis
    repeat<is_known ? max_rank : 0>(problem.rank, 0, [&](int n) {
      const int a = problem.rank - 1 - n;
      const Axis& axis = problem.axes[a];
      unsigned index = shape.threads_along[a].take_from(digits);
      if (a == along) {
        const unsigned within = shape.spacing.take_from(index);
        index = index * shape.spacing.value * run * shape.runs + within;
        left = axis.output_extent - index;
      }
      output += index * axis.output_stride;
      input += axis.filtered ? 0 : index * axis.input_stride;
      FALTUNG_UNROLL
      for (int l = 0; l < levels; ++l) indices[l] = shape.level[l].axis == a ? index : indices[l];
    });
    if (left <= 0) return;

    TapList taps;
    FALTUNG_UNROLL
    for (int l = 0; l < levels; ++l) {
      if (shape.level[l].axis >= 0) taps.at[l] = taps_of(shape.level[l], problem.axes[shape.level[l].axis], indices[l]);
    }
    TapList clipped = taps;
    Place first{static_cast<const Sum*>(operands.input) + input, weights(), 0};
    const bool is_plain = problem.input_type == element_type<Sum>() && clip(clipped, first);
    const Axis& axis = problem.axes[along];
    Index reach = (run - 1) * shape.sample_spacing;
    FALTUNG_UNROLL
    for (int l = 0; l < levels; ++l) reach += l == shape.run_level ? (taps.at[l].count - 1) * axis.dilation : 0;
    Weight kept[greater(longest_line, 1)] = {};
    first.kept = kept;
    if (keeps_weights()) {
      const Taps& line = taps.at[levels - 1];
      repeat<longest_line>(line.count, 0,
                           [&](int k) { kept[k] = weights()[line.weight + k * shape.level[levels - 1].weight_step]; });
    }
    FALTUNG_NO_UNROLL
    for (int n = 0; n < shape.runs && left > 0; ++n, left -= Index{run} * shape.spacing.value) {
      Sum sums[run] = {};
      const bool is_inside = first.in_run >= 0 && first.in_run + reach < axis.input_extent;
      if (is_plain && is_inside) {
        problem.form == Form::separable ? add<0, true, false>(clipped, first, sums)
                                        : add<0, false, false>(clipped, first, sums);
      } else if (is_plain && has_zeros(axis)) {
        problem.form == Form::separable ? add<0, true, true>(clipped, first, sums)
                                        : add<0, false, true>(clipped, first, sums);
      } else {
        FALTUNG_UNROLL
        for (int r = 0; r < run; ++r)
          sums[r] = any_sum(given, operands.input, weights(), given_shape, taps, input, n * run + r);
      }
      store(sums, output + n * run * shape.output_pitch, left);
      first.sample += Index{run} * shape.sample_pitch;
      first.in_run += run * shape.sample_spacing;
    }
  }

  /// Calls `function(k)` for each k below `count`, which is at least `least`. It is unrolled unless `most` is 0.
  template <int most, class Function>
  FALTUNG_INLINE static void repeat(int count, int least, const Function& function) {
    if constexpr (most == 0) {
      FALTUNG_NO_UNROLL
      for (int k = 0; k < count; ++k) function(k);
    } else {
      FALTUNG_UNROLL
      for (int k = 0; k < most; ++k) {
        if (k < least || k < count) function(k);
      }
    }
  }

  /// Those of one axis stay in registers. Neighbouring threads may have them far apart.
  FALTUNG_INLINE bool keeps_weights() const { return is_known && shape.level[levels - 2].axis < 0; }

  FALTUNG_INLINE void store(const Sum (&sums)[run], Index output, Index left) const {
    if (shape.stores_sums != 0 && left > Index{run - 1} * shape.spacing.value) {
      FALTUNG_UNROLL
      for (int r = 0; r < run; ++r) static_cast<Sum*>(operands.output)[output + r * shape.output_pitch] = sums[r];
      return;
    }
    FALTUNG_UNROLL
    for (int r = 0; r < run; ++r) {
      if (Index{r} * shape.spacing.value < left)
        store_any(given, operands.output, output + r * shape.output_pitch, sums[r]);
    }
  }

  FALTUNG_OUTLINE static void store_any(const Problem& problem, void* output, Index offset, Sum sum) {
    Scaling<Sum>::of(problem.alpha, problem.beta).store_as(output, problem.output_type, offset, sum);
  }

  FALTUNG_INLINE static Taps taps_of(const UpsamplingShape::Level& level, const Axis& axis, unsigned periods) {
    const unsigned phase = level.period.take_from(periods);
    const unsigned last = level.upsample.value - 1;
    unsigned samples = level.origin_remainder + phase * static_cast<unsigned>(axis.step) + last;
    const unsigned first = last - level.upsample.take_from(samples);
    return {level.origin_quotient + samples + periods * level.advance,
            level.taps_quotient + (first < level.taps_remainder ? 1 : 0),
            static_cast<int>(axis.first_weight + first * level.weight_pitch)};
  }

  FALTUNG_INLINE const Weight* weights() const { return static_cast<const Weight*>(operands.weights); }

  /// Where the taps of the outer levels have come to.
  struct Place {
    const Sum* sample;
    const Weight* weight;
    Index in_run;
    const Weight* kept = nullptr;
  };

  FALTUNG_INLINE static bool has_zeros(const Axis& axis) {
    return axis.low == Boundary::constant && axis.high == Boundary::constant && axis.dilation == 1;
  }

  /// Moves to the first samples, and drops the taps on zeros beyond the sides of the other axes than the run's. Returns
  /// whether all that are left are inside those.
  FALTUNG_INLINE bool clip(TapList& taps, Place& first) const {
    FALTUNG_UNROLL
    for (int l = 0; l < levels; ++l) {
      if (shape.level[l].axis < 0) continue;
      const Axis& axis = problem.axes[shape.level[l].axis];
      auto& [sample, count, weight] = taps.at[l];
      const Index end = sample + (count - 1) * axis.dilation + 1;
      if (l == shape.run_level) {
        first.in_run = sample;
      } else if (sample < 0 || end > axis.input_extent) {
        if (!has_zeros(axis)) return false;
        const auto skipped = static_cast<int>(lesser<Index>(greater<Index>(-sample, 0), count));
        count = static_cast<int>(greater<Index>(lesser(end, axis.input_extent) - sample, 0)) - skipped;
        sample += skipped;
        weight += skipped * shape.level[l].weight_step;
      }
      first.sample += sample * axis.input_stride;
    }
    return true;
  }

  template <int l, bool is_separable, bool is_guarded>
  FALTUNG_INLINE void add(const TapList& taps, Place place, Sum (&sums)[run]) const {
    const UpsamplingShape::Level& level = shape.level[l];
    if constexpr (l + 1 < levels) {
      if (level.axis < 0) return add<l + 1, is_separable, is_guarded>(taps, place, sums);
    }
    const Index extent = problem.axes[shape.level[shape.run_level].axis].input_extent;
    place.weight = (is_separable ? weights() : place.weight) + taps.at[l].weight;
    const int count = lesser(taps.at[l].count, level.most_taps());
    repeat<is_guarded ? 0 : unrolled[l]>(count, l == shape.run_level ? level.taps_quotient : 0, [&](int k) {
      Sum terms[run] = {};
      if constexpr (l + 1 < levels) {
        add<l + 1, is_separable, is_guarded>(taps, place, is_separable ? terms : sums);
      } else {
        FALTUNG_UNROLL
        for (int r = 0; r < run; ++r) {
          const Index index = place.in_run + r * shape.sample_spacing;
          if (!is_guarded || (index >= 0 && index < extent)) terms[r] = place.sample[Index{r} * shape.sample_pitch];
        }
      }
      FALTUNG_UNROLL
      for (int r = 0; r < run && (is_separable || l + 1 == levels); ++r)
        sums[r] = Arithmetic::add(!is_guarded && keeps_weights() ? place.kept[k] : *place.weight, terms[r], sums[r]);
      place.sample += level.sample_step;
      place.weight += level.weight_step;
      place.in_run += l == shape.run_level ? 1 : 0;
    });
  }

  /// Output r of a thread, tap by tap.
  FALTUNG_OUTLINE static Sum any_sum(const Problem& problem, const void* input, const Weight* weights,
                                     const UpsamplingShape& shape, TapList taps, Index offset, int r) {
    FALTUNG_UNROLL
    for (int l = 0; l < levels; ++l) taps.at[l].sample += l == shape.run_level ? Index{r} * shape.sample_spacing : 0;
    return add_any<0>(problem, input, weights, shape, taps, {offset, 1}, 0, {});
  }

  template <int l>
  FALTUNG_INLINE static Sum add_any(const Problem& problem, const void* input, const Weight* weights,
                                    const UpsamplingShape& shape, const TapList& taps, Folded<Index> outer, int place,
                                    Sum sum) {
    if constexpr (l == levels) {
      if (outer.sign == 0) return {};
      const Sum sample = typename ArrayReader<Sum>::Line{input, problem.input_type, outer.index, 0}(0);
      return outer.sign < 0 ? negate(sample) : sample;
    } else {
      const bool is_separable = problem.form == Form::separable;
      const bool is_filtered = shape.level[l].axis >= 0;
      const Axis& axis = problem.axes[greater(shape.level[l].axis, 0)];
      const bool ends_chain = is_filtered && (is_separable || l + 1 == levels);
      place = (is_separable ? 0 : place) + taps.at[l].weight;
      FALTUNG_NO_UNROLL
      for (int k = 0; k < taps.at[l].count; ++k, place += shape.level[l].weight_step) {
        const Folded<Index> at =
            is_filtered ? fold_compactly(axis, taps.at[l].sample + k * axis.dilation) : Folded<Index>{0, 1};
        const Sum inner = add_any<l + 1>(problem, input, weights, shape, taps,
                                         {outer.index + at.index * axis.input_stride, outer.sign * at.sign}, place,
                                         ends_chain ? Sum{} : sum);
        sum = ends_chain ? Arithmetic::add(weights[place], inner, sum) : inner;
      }
      return sum;
    }
  }
};

/// It takes floating sums of a dense or separable filter with zeros beyond its constant sides, if their numbers fit.
UpsamplingShape upsampling_shape(const Problem& problem);

}  // namespace faltung::detail
