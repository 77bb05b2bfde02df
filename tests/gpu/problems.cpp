#include "problems.hpp"

#include <span>
#include <utility>

#include "kernels/gpu/choose/search.hpp"

#include "devices.hpp"
#include "tests/support/dice.hpp"

namespace faltung::testing {
namespace {

using namespace detail;

double draw_real(Dice& dice) { return static_cast<double>(dice.between(-4000, 4000)) / 1001; }

void set_types(Problem& problem, ElementType input, ElementType weights, ElementType output) {
  problem.is_uncut = true;  // the kernels take chains of any length
  problem.input_type = input;
  problem.sum_type = sum_type(input, weights);
  problem.weight_type = weight_type(problem.sum_type, weights);
  problem.output_type = holds_complex(problem.sum_type) && !holds_complex(output) ? problem.sum_type : output;
}

/// Lays the arrays out row-major, with `gap` elements after each row and `spacing` between its elements.
void set_strides(Problem& problem, Index gap, Index spacing) {
  Index input = spacing;
  Index output = 1;
  for (int a = problem.rank - 1; a >= 0; --a) {
    Axis& axis = problem.axes[a];
    axis.input_stride = input;
    axis.output_stride = output;
    input = input * axis.input_extent + (a == problem.rank - 1 ? gap : 0);
    output = output * axis.output_extent + (a == problem.rank - 1 ? gap : 0);
  }
}

void draw_weights(Example& example, Index filters, Dice& dice) {
  Problem& problem = example.problem;
  const Index count = (problem.weight_count() + (problem.renormalize ? 1 : 0)) * filters;
  example.weights.resize(count * size_of(problem.weight_type));
  with_type(problem.weight_type, [&](auto tag) {
    auto* weights = reinterpret_cast<typename decltype(tag)::Type*>(example.weights.data());
    for (Index n = 0; n < count; ++n) {
      const bool hole = problem.form == Form::sparse && !dice.one_in(3);
      weights[n] = convert<typename decltype(tag)::Type>(hole ? Complex<double>{}
                                                              : Complex<double>{draw_real(dice), draw_real(dice)});
    }
    Index first = 0;
    std::optional<Index> centre;
    for (int a = 0; a < problem.rank && problem.has_factors(); ++a) {
      Axis& axis = problem.axes[a];
      if (!axis.filtered) continue;
      axis.first_weight = std::exchange(first, first + axis.taps);
      if (!centre) centre = axis.first_weight + axis.centre;
      if (problem.form == Form::star) weights[axis.first_weight + axis.centre] = weights[*centre];
    }
  });
}

void draw_filter(Axis& axis, Index most_taps, Dice& dice) {
  axis.filtered = true;
  axis.taps = dice.between(1, most_taps);
  axis.step = dice.one_in(5) ? dice.between(2, 3) : 1;
  axis.dilation = dice.one_in(5) && axis.taps > 1 ? dice.between(2, dice.one_in(4) ? 9 : 3) : 1;
  axis.centre = dice.between(0, axis.taps - 1);
  axis.input_extent += axis.reach();
  axis.low = static_cast<Boundary>(dice.between(0, 6));
  axis.high = axis.low == Boundary::wrap ? axis.low : static_cast<Boundary>(dice.between(0, 5));
  const Index low = dice.between(0, axis.reach());
  const Index high = dice.between(0, axis.reach());
  const Index skipped = dice.one_in(4) ? dice.between(0, (axis.input_extent - axis.reach()) / 2) : 0;
  axis.origin = skipped - low;
  axis.output_extent = ceil_div(axis.input_extent + high - axis.origin - axis.reach(), axis.step);
}

void draw_axes(Problem& problem, Dice& dice) {
  problem.rank = static_cast<int>(dice.between(1, 4));
  const bool has_group = problem.rank > 1 && dice.one_in(6);
  const int last = problem.rank - (has_group ? 2 : 1);
  const Index longest[] = {5000, 600, 90, 30};
  const Index others[] = {1, 40, 14, 4};
  const Index most_taps[] = {dice.one_in(3) ? 90 : 12, dice.one_in(4) ? 20 : 7, 5, 3};
  for (int a = 0; a < problem.rank; ++a) {
    Axis& axis = problem.axes[a];
    axis.input_extent = a > last ? dice.between(2, 5) : dice.between(1, a == last ? longest[last] : others[last]);
    axis.output_extent = axis.input_extent;
    if (a <= last && (!dice.one_in(4) || (a == last && problem.filtered_rank() == 0))) {
      draw_filter(axis, most_taps[last], dice);
    }
  }
  Axis& row = problem.axes[last];
  const bool aligned = dice.one_in(2);
  if (aligned) row.input_extent = round_up<Index>(row.input_extent, 16);
  if (!row.filtered) row.output_extent = row.input_extent;
  if (aligned && row.output_extent > 16) row.output_extent -= row.output_extent % 16;
  const bool dense = has_group || !dice.one_in(3);
  set_strides(problem, dense ? 0 : aligned ? 16 : dice.between(1, 3), dense || !dice.one_in(3) ? 1 : 2);
  if (dice.one_in(8)) problem.axes[0].input_stride *= -1;
}

Number draw_number(const Problem& problem, Dice& dice) {
  const Index whole = dice.between(-3, 3);
  if (holds_integers(problem.sum_type) || dice.one_in(2)) return {static_cast<double>(whole), 0, whole};
  return {draw_real(dice), holds_complex(problem.sum_type) ? draw_real(dice) : 0};
}

/// With `gap` elements after each row of the input and the output.
Example with_gaps(Example example, Index gap) {
  set_strides(example.problem, gap, 1);
  return example;
}

/// The outputs that need no sample beyond the input, which starts in the middle of a sector.
Example inside_ghosts(Example example, int misalignment) {
  for (int a = 0; a < example.problem.rank; ++a) {
    Axis& axis = example.problem.axes[a];
    axis.low = axis.high = Boundary::ghost;
    axis.origin = 0;
    axis.output_extent -= axis.reach();
  }
  set_strides(example.problem, 0, 1);
  example.misalignment = misalignment;
  return example;
}

/// With few samples along the filtered axes, so that most are folded several times.
Example shortened(Example example, Dice& dice) {
  for (Axis& axis : std::span(example.problem.axes, example.problem.rank)) {
    if (!axis.filtered || dice.one_in(4)) continue;
    axis.input_extent = dice.between(1, 5);
    axis.output_extent = lesser(axis.output_extent, dice.between(1, 12));
    axis.origin = -dice.between(0, axis.reach());
  }
  set_strides(example.problem, 0, 1);
  return example;
}

Example transposed(Example example) {
  Index stride = 1;
  for (Axis& axis : std::span(example.problem.axes, example.problem.rank))
    axis.output_stride = std::exchange(stride, stride * axis.output_extent);
  return example;
}

Example as_copy(Example example) {
  Problem& problem = example.problem;
  problem.form = Form::copy;
  problem.renormalize = false;
  for (Axis& axis : std::span(problem.axes, problem.rank))
    axis = {.input_extent = axis.input_extent, .output_extent = axis.input_extent};
  set_strides(problem, 1, 1);
  return example;
}

/// With a filter for each output along one axis.
bool may_be_bank(const Problem& problem) { return problem.form == Form::dense || problem.form == Form::star; }

Example with_bank(Example example, Dice& dice) {
  Problem& problem = example.problem;
  for (Axis& axis : problem.axes) axis.bank_stride = 0;
  Axis& axis = problem.axes[dice.between(0, problem.rank - 1)];
  axis.bank_stride = problem.weight_count() + (problem.renormalize ? 1 : 0);
  draw_weights(example, axis.output_extent, dice);
  return example;
}

/// Its chains are cut.
Example long_example(Dice& dice) {
  const bool is_line = dice.one_in(2);
  Example example =
      plain_example(ElementType::float32, Form::dense, {dice.between(1, 3), dice.between(1, 4), dice.between(5, 50)},
                    {dice.between(1, 3), is_line ? dice.between(0, 2) : 150, is_line ? dice.between(1025, 4000) : 9},
                    Boundary::odd_mirror);
  example.problem.is_uncut = false;
  return example;
}

Example with_device_weights(Example example) {
  example.weights_on_device = true;
  return example;
}

Example renormalizing(Example example) {
  example.problem.renormalize = true;
  Dice dice(1);
  draw_weights(example, 1, dice);
  return example;
}

Example with_stride_along_x(Example example, Index step) {
  Axis& x = example.problem.axes[example.problem.rank - 1];
  x.step = step;
  x.output_extent = ceil_div(x.output_extent, step);
  set_strides(example.problem, 0, 1);
  return example;
}

Example accumulating(Example example) {
  example.problem.alpha = {2, 0, 2};
  example.problem.beta = {-1, 0, -1};
  return example;
}

Example long_star_of_integers() {
  const Example star = plain_example(ElementType::float32, Form::star, {7, 420}, {3, 401}, Boundary::odd_mirror);
  return accumulating(with_samples_of(ElementType::int16, star));
}

std::vector<Example> tuned_kinds() {
  using enum Form;
  constexpr ElementType f32 = ElementType::float32;
  constexpr ElementType f64 = ElementType::float64;
  return {
      plain_example(f32, dense, {9000}, {7}),
      plain_example(f32, dense, {3, 3500}, {0, 63}, Boundary::odd_reflect),
      plain_example(f64, dense, {70, 600}, {15, 0}, Boundary::constant),
      plain_example(f32, dense, {75, 1100}, {7, 4}, Boundary::wrap),
      plain_example(f32, dense, {70, 200}, {15, 15}, Boundary::mirror),
      plain_example(f32, dense, {30, 400, 3}, {5, 5, 0}, Boundary::reflect),
      plain_example(f32, dense, {20, 23, 23}, {0, 5, 5}),
      plain_example(f64, dense, {9, 70, 68}, {3, 3, 3}, Boundary::odd_mirror),
      plain_example(f32, dense, {10, 36, 70}, {7, 7, 7}, Boundary::constant),
      plain_example(f32, star, {12, 40, 132}, {9, 9, 9}, Boundary::wrap),
      plain_example(f32, separable, {40, 1100}, {17, 17}),
      plain_example(f64, separable, {8, 40, 70}, {5, 5, 5}, Boundary::reflect),
      plain_example(f32, separable, {11, 40, 70}, {9, 9, 9}, Boundary::odd_reflect),
      plain_example(f32, dense, {17, 4202}, {0, 60}, Boundary::wrap),
      plain_example(f32, dense, {4, 5, 20, 40}, {3, 3, 3, 3}, Boundary::mirror),
      plain_example(f32, dense, {5, 23, 19, 37}, {2, 5, 3, 2}, Boundary::odd_reflect),
      with_gaps(plain_example(f64, star, {43, 29, 140}, {3, 3, 3}, Boundary::odd_reflect), 2),
      with_gaps(plain_example(f32, dense, {4, 7, 19, 37}, {2, 3, 3, 2}, Boundary::constant), 3),
      plain_example(f32, separable, {5, 9, 40, 70}, {3, 3, 11, 11}, Boundary::constant),
      plain_example(f64, separable, {6, 9, 12, 20}, {2, 7, 3, 0}, Boundary::odd_mirror),
      renormalizing(plain_example(f32, separable, {5, 40, 70}, {2, 21, 19}, Boundary::reflect)),
      plain_example(f32, sparse, {3, 2500}, {0, 700}, Boundary::constant),
      plain_example(f64, sparse, {50, 130}, {7, 19}, Boundary::wrap),
      plain_example(f32, dense, {3, 22, 9, 20}, {2, 18, 2, 3}, Boundary::constant),
      with_device_weights(plain_example(f64, sparse, {8, 30, 70}, {3, 4, 5}, Boundary::mirror)),
      inside_ghosts(plain_example(f64, dense, {12, 30, 150}, {3, 3, 3}), 24),
      dilated(plain_example(f64, dense, {400, 6}, {101, 0}, Boundary::wrap), 3),
      plain_example(f64, separable, {2, 4, 300, 7}, {2, 3, 263, 0}, Boundary::constant),
      plain_example(f64, separable, {2, 5, 40}, {2, 3, 331}, Boundary::constant),
      with_stride_along_x(
          dilated(with_samples_of(ElementType::uint8, plain_example(f32, separable, {4, 5, 800}, {2, 2, 251})), 3), 2),
      renormalizing(dilated(plain_example(f32, separable, {7, 700}, {2, 211}, Boundary::constant), 3)),
      plain_example(f32, separable, {2, 172, 12}, {2, 171, 5}, Boundary::odd_reflect),
      with_samples_of(ElementType::int64,
                      plain_example(ElementType::float64, dense, {20, 90}, {7, 6}, Boundary::reflect)),
      plain_example(f32, star, {6, 11, 12, 40}, {4, 5, 3, 2}, Boundary::odd_reflect),
      with_device_weights(plain_example(f64, star, {3, 4, 5, 9, 20}, {3, 2, 4, 3, 3}, Boundary::wrap)),
      plain_example(f64, star, {3, 18, 42, 50}, {2, 17, 41, 21}, Boundary::constant),
      plain_example(f32, sparse, {5, 9, 12, 40}, {3, 4, 2, 5}, Boundary::mirror),
      with_samples_of(ElementType::half, plain_example(f32, star, {4, 20, 9, 40}, {3, 19, 3, 3}, Boundary::constant)),
      plain_example(f32, star, {190, 260}, {121, 100}, Boundary::odd_reflect),
      with_device_weights(dilated(plain_example(f64, star, {2, 230, 30, 3}, {0, 113, 2, 0}, Boundary::constant), 2)),
      long_star_of_integers()};
}

}  // namespace

Example plain_example(ElementType type, Form form, const std::vector<Index>& extents, const std::vector<Index>& taps,
                      Boundary boundary) {
  Example example;
  Problem& problem = example.problem;
  problem.form = form;
  set_types(problem, type, type, type);
  for (const Index extent : extents) {
    const Index k = taps[problem.rank];
    problem.axes[problem.rank++] = {.input_extent = extent,
                                    .output_extent = extent,
                                    .origin = -(k / 2),
                                    .taps = greater<Index>(k, 1),
                                    .centre = k / 2,
                                    .low = boundary,
                                    .high = boundary,
                                    .filtered = k > 0};
  }
  set_strides(problem, 0, 1);
  Dice dice(1);
  draw_weights(example, 1, dice);
  return example;
}

Example dilated(Example example, Index dilation) {
  for (Axis& axis : std::span(example.problem.axes, example.problem.rank)) {
    axis.dilation = axis.filtered ? dilation : 1;
    axis.origin *= dilation;
  }
  return example;
}

Example with_samples_of(ElementType type, Example example) {
  set_types(example.problem, type, example.problem.weight_type, type);
  return example;
}

Example random_example(unsigned seed, bool any_types) {
  Dice dice(seed);
  Example example;
  Problem& problem = example.problem;
  const ElementType usual = dice.one_in(2) ? ElementType::float32 : ElementType::float64;
  const auto type = [&] { return any_types && dice.one_in(2) ? static_cast<ElementType>(dice.between(0, 13)) : usual; };
  const ElementType types[] = {type(), type(), type()};
  set_types(problem, types[0], types[1], types[2]);
  draw_axes(problem, dice);
  problem.form = dice.one_in(3) ? Form::dense : static_cast<Form>(dice.between(0, problem.filtered_rank() > 1 ? 3 : 1));
  problem.renormalize = any_types && !holds_integers(problem.sum_type) && problem.form != Form::sparse &&
                        problem.form != Form::star && dice.one_in(4);
  if (dice.one_in(2)) problem.fill = draw_number(problem, dice);
  if (dice.one_in(3)) problem.alpha = draw_number(problem, dice);
  if (dice.one_in(3)) problem.beta = draw_number(problem, dice);
  example.weights_on_device = dice.one_in(4);

  Axis& slowest = problem.axes[0];
  const bool bank = !slowest.filtered && may_be_bank(problem) && dice.one_in(2);
  if (bank) slowest.bank_stride = problem.weight_count() + (problem.renormalize ? 1 : 0);
  draw_weights(example, bank ? slowest.input_extent : 1, dice);
  return example;
}

Example large_example(unsigned seed) {
  Dice dice(seed);
  const int rank = static_cast<int>(seed % 4) + 1;
  const Index longest[] = {1000, 40, 12, 6};
  const Index side[] = {60'000'000, 7700, 390, 88};
  std::vector<Index> extents(rank);
  std::vector<Index> taps(rank);
  for (Index box = 0; box < 100 || box > 1000;) {
    box = 1;
    for (Index& k : taps) box *= k = dice.between(2, longest[rank - 1]);
  }
  for (Index& extent : extents) extent = side[rank - 1] * dice.between(700, 1400) / 1000;
  const ElementType type = dice.one_in(2) ? ElementType::float32 : ElementType::float64;
  const Form form = dice.one_in(3) ? Form::sparse : Form::dense;
  return plain_example(type, form, extents, taps, dice.one_in(2) ? Boundary::constant : Boundary::odd_reflect);
}

std::vector<Specialisation> specialisations(int random) {
  std::vector<Specialisation> all;
  const auto add = [&](const Example& example, const DeviceProperties& device) {
    auto design = gpu::design_kernel(example.problem, example.hints(), device);
    if (!design) design = gpu::design_masked(example.problem, example.hints(), device);
    if (design) all.push_back({example, std::move(*design)});
  };
  for (const Example& example : tuned_kinds()) {
    add(example, like_hopper(1));
    add(example, like_gfx90a(1));
  }
  for (const DeviceProperties& device : {like_hopper(1), like_gfx90a(1)}) {  // a masked kernel without a middle axis
    const Example example = long_star_of_integers();
    if (auto design = gpu::design_masked(example.problem, example.hints(), device))
      all.push_back({example, std::move(*design)});
  }
  for (int seed = 0; seed < random; ++seed)
    add(random_example(seed, true), seed % 3 == 0 ? like_gfx90a(1) : like_hopper(1));
  for (int seed = 0; seed < random / 3; ++seed) {
    Dice dice(seed);
    add(shortened(random_example(seed, false), dice), like_hopper(1));
  }
  // Pieces are chosen for long filters alone, but they can take short ones, which are quicker to check.
  for (int seed = 0, found = 0; found < random / 3; ++seed) {
    const Example example = random_example(seed, true);
    const auto outline = gpu::outline_design(example.problem, example.hints(), false, gpu::TileSource::in_pieces);
    const DeviceProperties device = seed % 3 == 0 ? like_gfx90a(1) : like_hopper(1);
    auto design = outline ? gpu::fastest_tile(*outline, device) : std::nullopt;
    if (!design) continue;
    all.push_back({example, std::move(*design)});
    ++found;
  }
  return all;
}

std::vector<Gathered> gathered_examples(int count) {
  constexpr std::size_t longest_text = 60'000;  // which bounds the time that the build takes
  std::vector<Gathered> all;
  for (unsigned seed = 1000; std::ssize(all) < count; ++seed) {
    Dice dice(seed);
    Example example = random_example(seed, true);
    if (seed % 8 == 0) example = long_example(dice);
    if (dice.one_in(3)) example = shortened(example, dice);
    if (may_be_bank(example.problem) && dice.one_in(3)) example = with_bank(example, dice);
    if (seed % 8 == 1) example = as_copy(example);
    if (dice.one_in(3)) example = transposed(example);
    example.problem.is_gated = dice.one_in(6);
    const auto rated = gpu::gathers_for(example.problem, example.hints(), 1);
    auto code =
        gpu::write_gather(example.problem, example.hints(), rated.at(dice.between(0, std::ssize(rated) - 1)).blocking);
    if (code.text.size() <= longest_text) all.push_back({example, std::move(code)});
  }
  return all;
}

}  // namespace faltung::testing
