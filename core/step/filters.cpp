// Records a filter, and spells it in the chains that a Formula has.
#include <algorithm>

#include "core/call/messages.hpp"
#include "core/step/recording.hpp"
#include "kernels/model/taps.hpp"

namespace faltung::detail::step {
namespace {

/// The kernels of a lone filter are far faster with more taps, and FFT may be with a dense one.
constexpr Index most_fused_taps = 350;
constexpr Index most_taps_by_default = 100;

Word weight_at(const Filter& filter, Index n) {
  const ElementType type = filter.canonical.whole().problem.weight_type;
  return with_type(type, [&]<class T>(Tag<T>) { return Word::of(static_cast<const T*>(filter.weights.values())[n]); });
}

bool is_zero_weight(const Filter& filter, Index n) {
  return is_zero(load_as<Complex<double>>(filter.weights.values(), filter.canonical.whole().problem.weight_type, n));
}

const char* why_alone(const Filter& filter) {
  const Problem& problem = filter.canonical.whole().problem;
  const auto any_axis = [&](auto has) { return std::any_of(problem.axes, problem.axes + problem.rank, has); };
  if (filter.weights.values() == nullptr) return "the host cannot see the filter's weights";
  if (holds_integers(problem.sum_type) || problem.is_exact || problem.widened)
    return "the filter has other sums than its result";
  if (problem.renormalize || problem.is_bank()) return "the filter is a bank, or renormalizes";
  if (any_axis([](const Axis& axis) { return axis.step > 1; })) return "the filter has a stride";
  if (any_axis([](const Axis& axis) { return !axis.folds_once() || axis.reach() > 1 << 20; }))
    return "the filter is longer than its axis";
  const Index taps = problem.form == Form::sparse ? std::ssize(nonzero_weights(problem, filter.weights.values()))
                                                  : problem.weight_count();
  const bool may_transform = problem.form == Form::dense && filter.options.method != Method::direct;
  if (filter.options.method == Method::fft || taps > (may_transform ? most_taps_by_default : most_fused_taps))
    return "the filter is large, or asks for FFT";
  // A later factor would negate the fill too.
  const bool negates = any_axis([](const Axis& axis) { return is_odd(axis.low) || is_odd(axis.high); });
  if (problem.form == Form::separable && negates && !problem.fill.is(0)) return "the filter has an odd side and a fill";
  return nullptr;
}

}  // namespace

/// The fill of a later factor is what the earlier ones make of the fill.
void Recording::split_into_factors(Filter& filter) {
  const Problem& problem = filter.canonical.whole().problem;
  const std::vector<int> filtered = filtered_axes(problem);
  formula::Pass next{.weight_type = problem.weight_type};
  for (int a = 0; a < problem.rank; ++a) {
    next.output_extents[problem.axes[a].user_axis] = problem.axes[a].input_extent;
  }
  const auto in_sums = [&](const Number& number) {
    return converted(Word::of(Complex<double>{number.real, number.imag}), ElementType::complex128, problem.sum_type);
  };
  const auto add_factor = [&](const Word& fill) -> Factor& {
    std::copy_n(next.output_extents, max_rank, next.input_extents);
    next.fill = add_constant(fill);
    return filter.factors.emplace_back(Factor{next, {}});
  };

  Word fill = in_sums(problem.fill);
  const std::size_t together = problem.form == Form::separable ? 1 : filtered.size();
  for (std::size_t end = filtered.size(); end > 0; end -= together) {
    const auto axes = std::span(filtered).subspan(end - together, together);
    Factor& factor = add_factor(fill);
    for (const int a : axes) {
      const Axis& axis = problem.axes[a];
      next.output_extents[axis.user_axis] = factor.pass.output_extents[axis.user_axis] = axis.output_extent;
      factor.pass.reach[axis.user_axis] = static_cast<int>(axis.reach());
      factor.pass.low[axis.user_axis] = axis.low;
      factor.pass.high[axis.user_axis] = axis.high;
    }
    Word filled;
    for_each_tap(problem, axes, [&](const TapIndices& taps, Index weight) {
      if (problem.form == Form::sparse && is_zero_weight(filter, weight)) return;
      formula::Tap& tap = factor.taps.emplace_back(formula::Tap{.weight = add_constant(weight_at(filter, weight))});
      for (const int a : axes) {
        const Axis& axis = problem.axes[a];
        tap.offsets[axis.user_axis] = static_cast<int>(axis.origin + taps.at(a) * axis.dilation);
      }
      filled = with_arithmetic(problem, [&]<class A>(Tag<A>) {
        if constexpr (A::rounds && !A::renormalizes) {
          using Sum = typename A::Sum;
          return Word::of(A::add(numbers[tap.weight].as<typename A::Weight>(), fill.as<Sum>(), filled.as<Sum>()));
        } else {
          return Word{};
        }
      });
    });
    fill = filled;
  }
  if (problem.alpha.is(1)) return;
  filter.alpha = add_number(in_sums(problem.alpha));
  if (!holds_complex(problem.sum_type)) return;
  // A complex alpha multiplies as a weight does.
  next.weight_type = problem.sum_type;
  add_factor({}).taps = {{.weight = std::exchange(filter.alpha, -1)}};
}

int Recording::filter(Operation operation, int x, const FilterView& weights, const Options& options) {
  if (!options.window.empty()) reject("window: a filter in an expression takes none; give a subview as the output");
  if (options.beta.real() != 0 || options.beta.imag() != 0)
    reject("beta: a filter in an expression takes none; add the term");
  if (nodes[x].op == Op::reduce) reject("filter: its operand is a reduction, which can only be a result");
  const TensorView input = layout_of(x);
  TensorView output = input;
  output.extents = output_extents_of(operation, input, weights, options);
  output.strides = compact_strides(output.extents, input.strides);
  output.type = result_type(input.type, weights);
  output.element_bytes = size_of(output.type);

  const Call call{operation, {input, output}, weights, options};
  Filter filter{canonicalize(*executor_, call, Addressed::later), {}, options, {}, {}};
  if (!filter.canonical.empty()) {
    filter.weights = Weights(*executor_, call, filter.canonical);
    if (is_for_plan_) filter.weights.read_back(*executor_);
    filter.weights.settle_types(filter.canonical);
    if (filter.weights.values() == nullptr) filter.weights.assume_the_worst(*executor_, call, filter.canonical);
  }
  filter.halo = halo_of(filter.canonical, filter.weights.values());
  filter.why_alone = why_alone(filter);

  // Weights that the host cannot see are like no others.
  Hasher hasher;
  const auto* const values = static_cast<const std::byte*>(filter.weights.values());
  values == nullptr ? hasher.add(filters.size()) : hasher.add(std::span(values, filter.canonical.packed_bytes()));
  for (const std::uint64_t word : filter.canonical.graph.digest()) hasher.add(word);
  const auto known = known_filters_.try_emplace(hasher.add(static_cast<UInt64>(options.method)).digest(),
                                                static_cast<int>(filters.size()));
  if (known.second) {
    if (filter.why_alone == nullptr) split_into_factors(filter);
    filters.push_back(std::move(filter));
  }
  return add({Op::filter, output.type, {x, -1, -1}, known.first->second, output.extents, output.strides});
}

}  // namespace faltung::detail::step
