// The linear map from the samples of an axis to the positions of a Border, and its transpose.
#pragma once

#include <faltung/detail/model/general.hpp>

#include "kernels/model/divisor.hpp"

namespace faltung::detail {

/// The weight of the sample that has j others between it and a side, in the polynomial of `degree` at `depth` beyond.
FALTUNG_INLINE double extrapolation_weight(int degree, Index j, Index depth) {
  double before = 1;  // both are binomial coefficients, so each step is exact
  double after = 1;
  FALTUNG_NO_UNROLL
  for (Index m = 1; m <= j; ++m) before = before * static_cast<double>(depth + m - 1) / static_cast<double>(m);
  FALTUNG_NO_UNROLL
  for (Index m = 1; m <= degree - j; ++m) after = after * static_cast<double>(depth + j + m) / static_cast<double>(m);
  return (j % 2 == 0 ? before : -before) * after;
}

/// So many `times` the value of one side of a Border.
struct WallShare {
  int side = 0;
  Index times = 0;
};

template <class Sum>
FALTUNG_INLINE Sum value_of(const Border& border, const WallShare& share) {
  if (share.times == 0) return {};
  return multiply(convert<WeightOf<Sum, double>>(share.times), border.sides[share.side].value.as<Sum>());
}

/// Calls `add(sample, weight)` for each sample that a position is made of, and returns what the walls add to those.
template <class Add>
FALTUNG_INLINE WallShare for_each_sample(const Border& border, Index position, const Add& add) {
  const auto add_position = [&](Index at, double weight) {
    if (border.upsample == 1) return add(at, weight);
    if (at % border.upsample == 0) add(at / border.upsample, weight);
  };
  const Index length = border.length();
  if (position >= 0 && position < length) return add_position(position, 1), WallShare{};
  const int side = position < 0 ? 0 : 1;
  const WallRule& wall = border.sides[side];
  if (wall.degree > 0) {
    const Index depth = side == 0 ? -position : position - length + 1;
    FALTUNG_NO_UNROLL
    for (Index j = 0; j <= wall.degree; ++j)
      add_position(side == 0 ? j : length - 1 - j, extrapolation_weight(wall.degree, j, depth));
    return {};
  }
  const Folded<Index> at = fold_outside(position, length, border.sides[0].boundary, border.sides[1].boundary);
  if (at.sign == 0) return {wall.boundary == Boundary::constant ? side : 1 - side, 1};
  add_position(at.index, at.sign);
  return {side, !wall.is_own ? 0 : is_odd(wall.boundary) ? 2 : magnitude(position - at.index)};
}

/// Calls `add(position, weight)` for each of some `positions` that is made of a sample.
template <class Add>
FALTUNG_INLINE void for_each_position(const Border& border, Index sample, Stretch positions, const Add& add) {
  const Index length = border.length();
  const Index own = sample * border.upsample;
  if (own >= positions.begin && own < positions.end) add(own, 1.0);
  FALTUNG_NO_UNROLL
  for (int side = 0; side < 2; ++side) {
    const WallRule& wall = border.sides[side];
    const Index inward = side == 0 ? own : length - 1 - own;
    Index least = greater<Index>(side == 0 ? 1 - positions.end : positions.begin - length + 1, 1);
    Index most = side == 0 ? -positions.begin : positions.end - length;
    if (wall.boundary == Boundary::constant || (wall.boundary == Boundary::nearest && inward > wall.degree)) continue;
    if (wall.boundary != Boundary::nearest && folds_once(wall.boundary, most, length)) {
      const Index depth =
          wall.boundary == Boundary::wrap ? length - inward : inward + 1 - gap_of(wall.boundary, length);
      least = greater(least, depth);
      most = lesser(most, depth);
    }
    FALTUNG_NO_UNROLL
    for (Index depth = least; depth <= most; ++depth) {
      const Index position = side == 0 ? -depth : length - 1 + depth;
      for_each_sample(border, position, [&](Index from, double weight) {
        if (from == sample) add(position, weight);
      });
    }
  }
}

/// Finding the terms of an output takes far longer than adding them. So a thread has several outputs that share theirs,
/// which lie evenly apart `across` the longest of the other axes.
struct BorderShare {
  static constexpr int outputs = 4;

  int along = 0;  ///< the axis of the Border
  int across = -1;
  Index spacing = 1;
  Index threads = 1;

  FALTUNG_INLINE explicit constexpr BorderShare(const Problem& problem) {
    Index longest = 1;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < problem.rank; ++a) {
      Index extent = problem.axes[a].output_extent;
      if (problem.axes[a].filtered) {
        along = a;
      } else if (const Index shorter = longest; extent > shorter) {
        across = a;
        longest = extent;
        extent = shorter;
      }
      threads *= extent;
    }
    spacing = ceil_div<Index>(longest, outputs);
    threads *= spacing;
  }
};

/// Does Chore::extend and Chore::fold_back. Floats are combined in double.
template <class Sum>
struct Bordering {
  using Total = Conditional<is_exact<Sum>, Sum, CommonOf<Sum, double>>;
  using Weight = WeightOf<Total, double>;

  const Problem& problem;
  const Operands& operands;
  BorderShare share{problem};

  FALTUNG_INLINE Index threads() const { return share.threads; }

  /// Calls `add(index in the input, weight)` for the terms of an output along the axis, and returns what they add to.
  template <class Add>
  FALTUNG_INLINE Total for_each_term(Index output, const Add& add) const {
    const Border& border = problem.border;
    if (problem.chore == Chore::fold_back) {
      for_each_position(border, border.first_sample + output,
                        {border.first_position, border.first_position + problem.axes[share.along].input_extent},
                        [&](Index position, double weight) { add(position - border.first_position, weight); });
      return {};
    }
    const WallShare wall = for_each_sample(border, border.first_position + output, [&](Index sample, double weight) {
      add(sample - border.first_sample, weight);
    });
    return convert<Total>(value_of<Sum>(border, wall));
  }

  FALTUNG_INLINE static Total added(double weight, const Sum& sample, const Total& total) {
    return multiply_add<false>(convert<Weight>(weight), convert<Total>(sample), total);
  }

  /// The last axis is the fastest among the threads.
  FALTUNG_INLINE void operator()(Index thread) const {
    Index input = 0;
    Index output = 0;
    Index own = 0;
    Index left = 1;  // across, from its first output on
    FALTUNG_NO_UNROLL
    for (int a = problem.rank - 1; a >= 0; --a) {
      const Axis& axis = problem.axes[a];
      const Index index = a == 0 ? thread : take_digit(thread, a == share.across ? share.spacing : axis.output_extent);
      output += index * axis.output_stride;
      a == share.along ? own = index : input += index * axis.input_stride;
      if (a == share.across) left = axis.output_extent - index;
    }
    const Axis& across = problem.axes[greater(share.across, 0)];
    const typename ArrayReader<Sum>::Line elements{operands.input, problem.input_type, input, 1};
    Total totals[BorderShare::outputs] = {};
    const Total wall = for_each_term(own, [&](Index i, double weight) {
      FALTUNG_UNROLL
      for (int k = 0; k < BorderShare::outputs; ++k) {
        const Index further = k * share.spacing < left ? k * share.spacing * across.input_stride : 0;
        totals[k] = added(weight, elements(i * problem.axes[share.along].input_stride + further), totals[k]);
      }
    });
    const auto scaling = Scaling<Sum>::of(problem.alpha, problem.beta);
    FALTUNG_UNROLL
    for (int k = 0; k < BorderShare::outputs; ++k) {
      if (k * share.spacing < left)
        scaling.store_as(operands.output, problem.output_type, output + k * share.spacing * across.output_stride,
                         convert<Sum>(plus(totals[k], wall)));
    }
  }
};

}  // namespace faltung::detail
