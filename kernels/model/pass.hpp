// From a Problem to the Pass of a Formula, and what lies beyond the sides of that.
#pragma once

#include "kernels/model/border.hpp"
#include "kernels/model/formula.hpp"
#include "kernels/model/taps.hpp"
#include "kernels/model/value.hpp"

namespace faltung::detail::formula {

/// How far the samples of an axis lie from their outputs, or beyond a side, at most.
inline Index reach_of(const Axis& axis) {
  return std::max({axis.reach(), -axis.origin, axis.origin + axis.reach(),
                   magnitude(axis.output_extent - axis.input_extent), axis.positions().end - axis.input_extent});
}

/// Why Passes cannot have the bits of a Problem's sums, or null if they can.
inline const char* obstacle_to_passes(const Problem& problem, bool has_walls) {
  const auto any_axis = [&](auto has) { return std::any_of(problem.axes, problem.axes + problem.rank, has); };
  if (holds_integers(problem.sum_type) || problem.is_exact || problem.widened)
    return "the filter has other sums than its result";
  if (problem.renormalize) return "the filter renormalizes";
  if (any_axis([](const Axis& axis) { return axis.step > 1; })) return "the filter has a stride";
  if (any_axis([](const Axis& axis) { return !axis.folds_once() || reach_of(axis) > 1 << 20; }))
    return "the filter is longer than its axis";
  if (problem.form != Form::separable || problem.filtered_rank() == 1) return nullptr;
  // A later factor would meet what the earlier ones make of those.
  if (has_walls) return "the filter is separable, and has a wall";
  return problem.has_odd_side() && !problem.fill.is(0) ? "the filter has an odd side and a fill" : nullptr;
}

inline Word in_sums(const Problem& problem, const Number& number) {
  return converted(Word::of(Complex<double>{number.real, number.imag}), ElementType::complex128, problem.sum_type);
}

inline Word weight_at(const Problem& problem, const void* weights, Index n) {
  return with_type(problem.weight_type, [&]<class T>(Tag<T>) { return Word::of(static_cast<const T*>(weights)[n]); });
}

/// Gives a Pass some filtered axes of a Problem, by their `user_axis`, and calls `add(tap, place of its packed
/// weight)`. It skips the zeros of a sparse filter. `place_of(word)` finds the value of a wall its number.
template <class Place, class Add>
void spell(Pass& pass, const Problem& problem, std::span<const int> axes, std::span<const Walls> walls,
           const void* weights, const Place& place_of, const Add& add) {
  for (const int a : axes) {
    const Axis& axis = problem.axes[a];
    pass.output_extents[axis.user_axis] = axis.output_extent;
    pass.reach[axis.user_axis] = static_cast<int>(reach_of(axis));
    pass.low[axis.user_axis] = axis.low;
    pass.high[axis.user_axis] = axis.high;
  }
  for (const Walls& each : walls) {
    Extension& extension = pass.extensions[problem.axes[each.axis].user_axis];
    extension.turn = static_cast<int>(&each - walls.data()) + 1;
    for (const int side : {0, 1}) {
      const WallRule& rule = each.sides[side];
      const bool has_value = rule.boundary == Boundary::constant || (rule.is_own && turns_back(rule.boundary));
      extension.values[side] = has_value ? place_of(in_sums(problem, rule.value)) : -1;
      extension.degrees[side] = rule.degree;
    }
  }
  for_each_tap(problem, axes, [&](const TapIndices& taps, Index weight) {
    if (problem.form == Form::sparse && is_zero(load_as<Complex<double>>(weights, problem.weight_type, weight))) return;
    Tap tap;
    for (const int a : axes) {
      const Axis& axis = problem.axes[a];
      tap.offsets[axis.user_axis] = static_cast<int>(axis.origin + taps.at(a) * axis.dilation);
    }
    add(tap, weight);
  });
}

/// A sample beyond a side: some weighted ones inside, and so many times a number.
struct Ghost {
  struct Part {
    Index index;
    double weight;
  };

  Ghost(const Pass& pass, int axis, Index index) {
    const Extension& own = pass.extensions[axis];
    const Border border{.samples = pass.input_extents[axis],
                        .sides = {{{}, own.degrees[0], pass.low[axis], own.values[0] >= 0},
                                  {{}, own.degrees[1], pass.high[axis], own.values[1] >= 0}}};
    const WallShare share = for_each_sample(border, index, [&](Index from, double weight) {
      parts.at(count++) = {from, weight};
    });
    times = share.times;
    if (times > 0) number = own.values[share.side] >= 0 ? own.values[share.side] : pass.fill;
  }

  std::span<const Part> samples() const { return std::span(parts).first(count); }

  std::array<Part, 9> parts{};
  std::size_t count = 0;
  int number = -1;
  Index times = 0;
};

/// The axes that a Pass reaches along, in the order in which they are extended, and then -1.
inline std::array<int, max_rank> extended_axes(const Pass& pass) {
  std::array<int, max_rank> axes{};
  axes.fill(-1);
  std::size_t count = 0;
  for (int turn = 0; turn <= max_rank; ++turn) {
    for (int a = 0; a < max_rank; ++a) {
      if (pass.reach[a] > 0 && pass.extensions[a].turn == turn) axes.at(count++) = a;
    }
  }
  return axes;
}

}  // namespace faltung::detail::formula
