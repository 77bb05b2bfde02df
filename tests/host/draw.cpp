// Problems for the tests.
#include <cmath>
#include <utility>

#include "trial.hpp"

namespace faltung::detail::host {
namespace {

/// Each doubling is equally likely.
Index draw_size(Dice& dice, double most) {
  return static_cast<Index>(std::pow(greater(most, 1.0) + 1, (dice.signed_unit() + 1) / 2));
}

void draw_types(Dice& dice, Problem& problem) {
  const auto any = [&] { return static_cast<ElementType>(dice.between(0, 13)); };
  const bool plain = dice.one_in(2);
  problem.input_type = plain ? (dice.one_in(2) ? ElementType::float32 : ElementType::float64) : any();
  if (problem.form == Form::copy && problem.input_type == ElementType::uint64)
    problem.input_type = ElementType::int64;  // which its sums hold
  const ElementType weights = plain || dice.one_in(4) ? problem.input_type : any();
  problem.is_uncut = true;  // the kernels take chains of any length
  problem.sum_type = sum_type(problem.input_type, weights);
  problem.weight_type = weight_type(problem.sum_type, weights);
  problem.output_type = plain || dice.one_in(2) ? problem.sum_type : any();
  if (holds_complex(problem.sum_type) && !holds_complex(problem.output_type))
    problem.output_type = ElementType::complex64;

  const auto number = [&] {
    const Int64 integer = dice.between(-3, 3);
    if (holds_integers(problem.sum_type)) return Number{static_cast<double>(integer), 0, integer};
    return Number{dice.signed_unit(), holds_complex(problem.sum_type) ? dice.signed_unit() : 0, 0};
  };
  if (dice.one_in(2)) problem.fill = number();
  if (dice.one_in(5)) problem.alpha = number();
  if (dice.one_in(5)) problem.beta = number();
  const bool may_renormalize = problem.form == Form::dense || problem.form == Form::separable;
  problem.renormalize = may_renormalize && !holds_integers(problem.sum_type) && dice.one_in(5);
  if (problem.renormalize && dice.one_in(2)) problem.fill.real = std::nan("");
}

void draw_filtered_axis(Dice& dice, Axis& axis) {
  if (dice.one_in(4)) axis.step = dice.one_in(8) ? dice.between(5, 40) : dice.between(2, 4);
  if (dice.one_in(4)) axis.dilation = dice.one_in(8) ? dice.between(5, 300) : dice.between(2, 4);
  axis.centre = dice.between(0, axis.taps - 1);
  axis.low = static_cast<Boundary>(dice.between(0, 6));
  axis.high = axis.low == Boundary::wrap ? axis.low : static_cast<Boundary>(dice.between(0, 5));
  axis.origin = dice.between(-axis.reach(), 2);
  axis.input_extent = greater<Index>(1, axis.origin + axis.span(axis.output_extent) - dice.between(-2, axis.reach()));
  if (dice.one_in(6)) {
    axis.low = axis.high = Boundary::ghost;
    axis.origin = 0;
    axis.input_extent = axis.span(axis.output_extent);
  }
}

/// Mostly dense arrays in one order; otherwise with gaps, reversed, broadcast or transposed.
void draw_strides(Dice& dice, Problem& problem) {
  const bool odd = dice.one_in(3);
  const auto next = [&](Index& size, Index extent) {
    const Index stride = odd && dice.one_in(3) ? size + dice.between(1, 3) : size;
    size = stride * extent;
    return odd && dice.one_in(5) ? -stride : stride;
  };
  int order[max_rank] = {0, 1, 2, 3, 4, 5, 6, 7};
  if (odd && dice.one_in(3)) std::swap(order[problem.rank - 1], order[dice.between(0, problem.rank - 1)]);
  Index input = 1;
  Index output = 1;
  for (int a = problem.rank - 1; a >= 0; --a) {
    const bool broadcast = odd && input == 1 && dice.one_in(5);
    problem.axes[a].input_stride = broadcast ? 0 : next(input, problem.axes[a].input_extent);
    problem.axes[order[a]].output_stride = next(output, problem.axes[order[a]].output_extent);
  }
}

/// The filters change along any axes, whether those are filtered or not.
void draw_bank(Dice& dice, Problem& problem) {
  if ((problem.form != Form::dense && problem.form != Form::star) || dice.one_in(2)) return;
  Index stride = problem.weight_count() + (problem.renormalize ? 1 : 0);
  const bool along_all = dice.one_in(5);
  for (int a = problem.rank - 1; a >= 0; --a) {
    Axis& axis = problem.axes[a];
    if (along_all || dice.one_in(problem.rank)) axis.bank_stride = std::exchange(stride, stride * axis.output_extent);
  }
}

Problem draw_once(Dice& dice, double work) {
  Problem problem;
  problem.rank = static_cast<int>(dice.one_in(10) ? dice.between(5, max_rank) : dice.between(1, 4));
  problem.form = dice.one_in(25) ? Form::copy : dice.one_in(4) ? Form::dense : static_cast<Form>(dice.between(0, 3));
  draw_types(dice, problem);

  if (problem.form != Form::copy) {
    for (int a = 0; a < problem.rank; ++a) problem.axes[a].filtered = !dice.one_in(3);
    problem.axes[dice.between(0, problem.rank - 1)].filtered = true;
  }
  double taps = 1;
  Index first_weight = 0;
  for (int a = 0; a < problem.rank; ++a) {
    Axis& axis = problem.axes[a];
    if (!axis.filtered) continue;
    axis.taps = draw_size(dice, std::pow(work / 200, 1.0 / problem.filtered_rank()) * (dice.one_in(4) ? 3 : 1));
    taps *= static_cast<double>(axis.taps);
    if (problem.has_factors()) axis.first_weight = std::exchange(first_weight, first_weight + axis.taps);
  }
  double outputs = work / (taps + 4);
  for (int a = problem.rank - 1; a >= 0; --a) {
    Axis& axis = problem.axes[a];
    const double fair = std::pow(outputs, 1.0 / (a + 1));
    const double most = a == 0 ? outputs : lesser(outputs, 8 * fair);
    axis.input_extent = axis.output_extent = greater(draw_size(dice, most), dice.one_in(3) ? 1 : draw_size(dice, most));
    outputs /= static_cast<double>(axis.output_extent);
    if (axis.filtered) draw_filtered_axis(dice, axis);
  }
  draw_bank(dice, problem);
  return problem;
}

}  // namespace

Problem draw_problem(Dice& dice, double work) {
  for (;;) {
    Problem problem = draw_once(dice, work);
    double samples = 1;
    for (int a = 0; a < problem.rank; ++a) samples *= static_cast<double>(problem.axes[a].input_extent);
    if (samples > work) continue;
    draw_strides(dice, problem);
    return problem;
  }
}

Problem draw_rows(Dice& dice, double work) {
  Problem problem;
  do {
    problem = draw_once(dice, 2e4);
  } while (!Strips::may_suit(problem, problem.weight_count()));
  const bool has_channels = problem.rank > 1 && !problem.axes[problem.rank - 1].filtered && dice.one_in(2);
  const int lane = problem.rank - (has_channels ? 2 : 1);
  const bool is_aligned = dice.one_in(3);
  double room = work / static_cast<double>(problem.weight_count() + 4);
  Index strides[2] = {1, 1};
  Index filters = problem.weight_count();
  for (int a = problem.rank - 1; a >= 0; --a) {
    Axis& axis = problem.axes[a];
    const Index extent = a > lane    ? dice.between(2, 5)
                         : a == lane ? 8 + draw_size(dice, room / 4)
                                     : draw_size(dice, room);
    room /= static_cast<double>(extent);
    if (a >= lane || problem.form == Form::separable) axis.step = 1;
    if (a < lane && problem.form == Form::separable) axis.dilation = 1;
    axis.output_extent = extent;
    axis.origin = !axis.filtered || axis.low == Boundary::ghost ? 0 : dice.between(-axis.reach(), 2);
    const Index beyond = !axis.filtered || axis.low == Boundary::ghost ? 0 : dice.between(-2, axis.reach());
    axis.input_extent = greater<Index>(axis.origin + axis.span(extent) - beyond, 1);
    axis.bank_stride = axis.bank_stride == 0 ? 0 : std::exchange(filters, filters * extent);
    for (Index& stride : strides)
      stride = a >= lane ? stride : is_aligned ? round_up<Index>(stride, 16) : stride + dice.between(0, 2);
    const Index direction = a < lane && dice.one_in(8) ? -1 : 1;
    axis.input_stride = direction * std::exchange(strides[0], strides[0] * axis.input_extent);
    axis.output_stride = std::exchange(strides[1], strides[1] * extent);
  }
  return static_cast<double>(strides[0]) < 4 * work ? problem : draw_rows(dice, work);
}

Problem plain_problem(std::initializer_list<Index> shape, std::initializer_list<Index> taps) {
  Problem problem;
  problem.rank = static_cast<int>(shape.size());
  Index stride = 1;
  for (int a = problem.rank - 1; a >= 0; --a) {
    Axis& axis = problem.axes[a];
    axis.input_extent = axis.output_extent = shape.begin()[a];
    axis.input_stride = axis.output_stride = std::exchange(stride, stride * axis.input_extent);
    if (taps.begin()[a] == 0) continue;
    axis.filtered = true;
    axis.taps = taps.begin()[a];
    axis.centre = axis.taps / 2;
    axis.origin = -axis.centre;
    axis.low = axis.high = Boundary::nearest;
  }
  return problem;
}

}  // namespace faltung::detail::host
