// Nothing here knows what the library is good at. Ranks, sizes, taps, strides and dilations are as likely in each
// doubling, and only the size of the arrays and the time of a call are bounded.
#include <algorithm>
#include <numeric>

#include "common/dice.hpp"
#include "drawn/call.hpp"

namespace bench {
namespace {

/// The most multiply-adds for each byte of the largest input. An array shrinks until it has no more.
constexpr double most_work = 50;

Index log_index(Dice& dice, double low, double high) { return static_cast<Index>(dice.log_between(low, high + 1)); }

Shape in_order(Index count) {
  Shape order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape shuffled(Dice& dice, Index count) {
  Shape order = in_order(count);
  for (Index n = 1; n < count; ++n) std::swap(order[n], order[dice.between(0, n)]);
  return order;
}

/// Extents whose product is about `size`. Any share of its logarithm is as likely as any other.
Shape split(Dice& dice, double size, Index rank) {
  std::vector<double> cuts{1, size};
  for (Index n = 1; n < rank; ++n) cuts.push_back(dice.log_between(1, size));
  std::ranges::sort(cuts);
  Shape extents;
  for (Index n = 0; n < rank; ++n) extents.push_back(std::lround(cuts[n + 1] / cuts[n]));
  return extents;
}

int draw_type(Dice& dice) {
  return static_cast<int>(dice.chance(0.5) ? dice.between(FALTUNG_FLOAT32, FALTUNG_FLOAT64)
                                           : dice.between(FALTUNG_INT8, FALTUNG_COMPLEX128));
}

void draw_types(Dice& dice, Call& call) {
  const int input = call.input.type = draw_type(dice);
  const bool is_double = input == FALTUNG_FLOAT64 || input == FALTUNG_COMPLEX128;
  call.weight_type = dice.chance(0.1)   ? draw_type(dice)
                     : dice.chance(0.5) ? input
                     : is_double        ? FALTUNG_FLOAT64
                                        : FALTUNG_FLOAT32;
  call.output.type = dice.chance(0.75) ? input : draw_type(dice);
  if ((is_complex(input) || is_complex(call.weight_type)) && !is_complex(call.output.type))
    call.output.type = is_double ? FALTUNG_COMPLEX128 : FALTUNG_COMPLEX64;
}

/// How an array lies in its allocation, whatever its extents.
struct Placement {
  Placement(Dice& dice, Index rank) : order(dice.chance(0.15) ? shuffled(dice, rank) : in_order(rank)), steps(rank, 1) {
    if (dice.chance(0.2)) std::ranges::reverse(order);
    if (dice.chance(0.2)) margin = dice.between(1, 4);
    if (dice.chance(0.1)) steps[dice.between(0, rank - 1)] = dice.between(2, 8);
    if (dice.chance(0.1)) steps[dice.between(0, rank - 1)] *= -1;
  }

  void place(Array& array) const {
    array.strides = array.extents;
    array.origin = 0;
    array.allocated = 1;
    for (auto a = order.rbegin(); a != order.rend(); ++a) {
      const Index around = array.extents[*a] > 4 * margin ? margin : 0;
      const Index length = array.extents[*a] * std::abs(steps[*a]);
      array.strides[*a] = array.allocated * steps[*a];
      array.origin += array.allocated * (around + (steps[*a] < 0 ? length - 1 : 0));
      array.allocated *= length + 2 * around;
    }
  }

  Shape order;  ///< the slowest axis first
  Shape steps;
  Index margin = 0;  ///< of ghost cells
};

void draw_options(Dice& dice, Call& call, const Shape& axes) {
  faltung_options& options = call.options;
  const auto set = [&](faltung_list& list, const auto& value_of) {
    for (list.count = 0; list.count < std::ssize(axes); ++list.count) list.values[list.count] = value_of(list.count);
  };
  const auto set_distances = [&](faltung_list& list) {
    const double most = dice.chance(0.2) ? dice.log_between(2, 1000) : 1;
    set(list, [&](Index) { return log_index(dice, 1, most); });
  };
  const auto side = [&] { return dice.between(FALTUNG_CONSTANT, FALTUNG_GHOST); };
  const Index usual = side();
  const bool is_mixed = dice.chance(0.2);
  set(options.axes, [&](Index f) { return axes[f]; });
  set(options.boundary, [&](Index) { return is_mixed ? side() : usual; });
  set(options.high_boundary,
      [&](Index f) { return is_mixed && dice.chance(0.3) ? side() : options.boundary.values[f]; });
  set_distances(options.stride);
  set_distances(options.dilation);
  options.extent = dice.chance(0.7) ? Index{FALTUNG_SAME} : dice.between(FALTUNG_VALID, FALTUNG_FULL);
  if (dice.chance(0.1)) options.fill.real = 1;
  if (dice.chance(0.1)) options.alpha.real = options.beta.real = -1;
  const bool may_miss = call.form != FALTUNG_STAR && call.form != FALTUNG_SPARSE && !is_integer(call.input.type);
  if (may_miss && dice.chance(0.1)) options.missing = FALTUNG_RENORMALIZE;
}

/// Integers are small, and the others add up to about 1.
void draw_weights(Dice& dice, Call& call, double most_taps) {
  const auto count = static_cast<Index>(call.options.axes.count);
  const auto draw = [&](Index size, Index taps, Index filters = 1) {
    std::vector<double>& weights = call.weights.emplace_back(size * filters);
    for (Index n = 0; n < taps * filters; ++n) {
      const auto weight = static_cast<double>(dice.between(1, 3));
      weights[taps < size ? dice.between(0, size - 1) : n] =
          is_integer(call.weight_type) ? weight : weight / 2 / static_cast<double>(taps);
    }
  };
  // Most filters are short, so their taps go by the lesser of two draws.
  const auto taps = [&](double most) { return std::min(dice.log_between(2, most), dice.log_between(2, most)); };
  if (call.form == FALTUNG_SEPARABLE || call.form == FALTUNG_STAR) {
    const double longest = taps(most_taps);
    for (Index f = 0; f < count; ++f) call.taps.push_back(log_index(dice, std::sqrt(longest), longest));
    for (const Index size : call.taps) draw(size, size);
    return;
  }
  call.taps = split(dice, taps(most_taps), count);
  const Index size = product(call.taps);
  draw(size, call.form == FALTUNG_SPARSE ? log_index(dice, 1, static_cast<double>(size)) : size,
       call.form == FALTUNG_BANK ? call.input.extents[call.bank_axis] : 1);
}

/// Returns whether the library accepts the call, and it has outputs.
bool draw_call(Dice& dice, Call& call, double bytes, double most_bytes) {
  draw_types(dice, call);
  const double size = std::max(bytes / static_cast<double>(bytes_of(call.input.type)), 1.0);
  const Index rank = log_index(dice, 1, FALTUNG_MAX_RANK);
  call.input.extents = split(dice, size, rank);
  call.form = static_cast<int>(dice.between(FALTUNG_DENSE, rank > 1 ? FALTUNG_BANK : FALTUNG_SPARSE));
  Shape axes = shuffled(dice, rank);
  call.bank_axis = axes.back();
  axes.resize(dice.between(1, call.form == FALTUNG_BANK ? rank - 1 : rank));
  draw_options(dice, call, axes);
  const Index filters = call.form == FALTUNG_BANK ? call.input.extents[call.bank_axis] : 1;
  draw_weights(dice, call, std::max(size / static_cast<double>(filters), 10.0));

  const Placement of_input(dice, rank);
  of_input.place(call.input);
  const faltung_tensor input = call.input.in(nullptr);
  const Filter filter(call);
  const faltung_filter view = filter.view();
  call.output.extents.resize(rank);
  if (faltung_correlate_extents(&input, &view, &call.options, call.output.extents.data()) != FALTUNG_SUCCESS)
    return false;
  double outputs = 1;
  for (const Index extent : call.output.extents) outputs *= static_cast<double>(extent);
  if (outputs == 0 || outputs > most_bytes) return false;
  (dice.chance(0.8) ? of_input : Placement(dice, rank)).place(call.output);
  call.is_in_place =
      call.output.type == call.input.type && call.output.extents == call.input.extents && dice.chance(0.15);
  if (call.is_in_place) call.output = call.input;
  return static_cast<double>(std::max(call.input.bytes(), call.output.bytes())) <= 4 * most_bytes;
}

}  // namespace

Call draw_call(unsigned seed, unsigned number, Index most_bytes) {
  Dice dice(seed * 1'000'003 + number);
  const auto most = static_cast<double>(most_bytes);
  // Large arrays take most of the time that users wait, so the size is the greatest of three draws.
  const double bytes = std::max({dice.log_between(1, most), dice.log_between(1, most), dice.log_between(1, most)});
  for (;;) {
    for (double size = bytes;; size /= 2) {
      Dice same = dice;
      Call call;
      if (!draw_call(same, call, size, most)) {
        dice = same;
        break;
      }
      if (call.multiply_adds() <= most_work * most || size < 1) return call;
    }
  }
}

}  // namespace bench
