// Records a filter, and spells it in the chains that a Formula has.
#include <algorithm>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "core/plan/lower/rewrites.hpp"
#include "core/step/recording.hpp"
#include "kernels/model/pass.hpp"

namespace faltung::detail::step {
namespace {

/// The kernels of a lone filter are far faster with more taps, and FFT may be with a dense one.
constexpr Index most_fused_taps = 350;
constexpr Index most_taps_by_default = 100;

/// A filter as one Problem and its weights, with the walls of its call unless that is an adjoint.
std::optional<std::pair<Problem, Weights>> as_plain(const Executor& executor, const Filter& filter) {
  const Graph& call = filter.canonical.graph;
  const detail::Node& whole = filter.canonical.whole();
  if (!call.is_adjoint() && !whole.problem.upsamples()) return std::pair(whole.problem, filter.weights);
  if (!call.is_adjoint() || whole.problem.is_bank() || whole.problem.upsamples()) return std::nullopt;
  const Graph sums = with_folds(whole, call);
  if (sums.nodes.size() > 1 || sums.nodes[0].problem.form == Form::copy) return std::nullopt;
  Phases phases(true);
  const Graph reversed = phases(sums.nodes[0]);
  if (reversed.nodes.size() > 1 || phases.packings.empty()) return std::nullopt;
  return std::pair(reversed.nodes[0].problem, filter.weights.derived(executor, phases.packings));
}

std::span<const Walls> walls_of(const Filter& filter) {
  const Graph& call = filter.canonical.graph;
  return call.is_adjoint() ? std::span<const Walls>() : call.walls;
}

const char* why_alone(const Filter& filter, const Problem& problem, const void* weights) {
  if (const char* obstacle = formula::obstacle_to_passes(problem, !walls_of(filter).empty())) return obstacle;
  if (problem.is_bank()) return "the filter is a bank";
  const Method method = filter.options.method;
  const Index taps =
      problem.form == Form::sparse ? std::ssize(nonzero_weights(problem, weights)) : problem.weight_count();
  const bool may_transform = problem.form == Form::dense && method != Method::direct;
  if (method == Method::fft || taps > (may_transform ? most_taps_by_default : most_fused_taps))
    return "the filter is large, or asks for FFT";
  return nullptr;
}

}  // namespace

/// The fill of a later factor is what the earlier ones make of the fill.
void Recording::split_into_factors(Filter& filter, const Problem& problem, const void* weights) {
  const std::vector<int> filtered = filtered_axes(problem);
  formula::Pass next{.weight_type = problem.weight_type};
  for (int a = 0; a < problem.rank; ++a) {
    next.output_extents[problem.axes[a].user_axis] = problem.axes[a].input_extent;
  }
  const auto add_factor = [&](const Word& fill) -> Factor& {
    std::copy_n(next.output_extents, max_rank, next.input_extents);
    next.fill = add_constant(fill);
    return filter.factors.emplace_back(Factor{next, {}});
  };

  Word fill = formula::in_sums(problem, problem.fill);
  const std::size_t together = problem.form == Form::separable ? 1 : filtered.size();
  for (std::size_t end = filtered.size(); end > 0; end -= together) {
    const auto axes = std::span(filtered).subspan(end - together, together);
    Factor& factor = add_factor(fill);
    Word filled;
    const auto constant = [&](const Word& word) { return add_constant(word); };
    spell(factor.pass, problem, axes, walls_of(filter), weights, constant, [&](formula::Tap tap, Index weight) {
      tap.weight = constant(formula::weight_at(problem, weights, weight));
      factor.taps.push_back(tap);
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
    std::copy_n(factor.pass.output_extents, max_rank, next.output_extents);
  }
  if (problem.alpha.is(1)) return;
  filter.alpha = add_number(formula::in_sums(problem, problem.alpha));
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
  const auto has_profile = [](const Sides& sides) {
    return sides.beyond[0].kind == Beyond::Kind::expression || sides.beyond[1].kind == Beyond::Kind::expression;
  };
  if (!options.adjoint && std::ranges::any_of(options.boundary, has_profile))
    return with_profiles(operation, x, weights, options);
  const TensorView input = layout_of(x);
  const Geometry geometry = resolve_geometry(operation, input, weights, options);
  check_weights(*executor_, weights);
  return filter({operation, {input, input}, weights, options}, x, geometry);
}

/// The output of the `call` does not count.
int Recording::filter(const Call& call, int x, const Geometry& geometry) {
  TensorView output = call.arrays.input;
  for (int a = 0; a < geometry.rank; ++a)
    output.extents[a] = call.options.adjoint ? geometry.axes[a].input_extent : geometry.axes[a].output_extent;
  output.strides = compact_strides(output.extents, call.arrays.input.strides);
  output.type = result_type(output.type, call.filter);
  output.element_bytes = size_of(output.type);

  const Call own{call.operation, {call.arrays.input, output}, call.filter, call.options};
  Filter filter{canonicalize(own, geometry), {}, call.options, {}, {}};
  if (!filter.canonical.empty()) {
    filter.weights = Weights(*executor_, own, filter.canonical);
    if (is_for_plan_) filter.weights.read_back(*executor_);
    filter.weights.settle_types(filter.canonical);
    if (filter.weights.values() == nullptr) filter.weights.assume_the_worst(*executor_, own, filter.canonical);
  }
  return add_filter(std::move(filter), x);
}

int Recording::adjoint(int filtered, int cotangent) {
  const Filter& forward = filters[nodes[filtered].index];
  Filter filter{forward.canonical, forward.weights, forward.options, {}, {}};
  transpose(filter.canonical);
  const Node& input = nodes[cotangent];
  detail::Node& whole = filter.canonical.whole();
  const Indices strides = compact_strides(filter.canonical.outputs, input.strides);
  for (Axis& axis : std::span(whole.problem.axes, whole.problem.rank)) {
    axis.input_stride = input.strides[axis.user_axis];
    axis.output_stride = strides[axis.user_axis];
  }
  whole.problem.input_type = input.type;
  whole.input.element_bytes = size_of(input.type);
  return add_filter(std::move(filter), cotangent);
}

int Recording::add_filter(Filter filter, int x) {
  const ElementType type = filter.canonical.whole().problem.output_type;
  const Indices extents = filter.canonical.outputs;
  // Weights that the host cannot see are like no others.
  Hasher hasher;
  const auto* const values = static_cast<const std::byte*>(filter.weights.values());
  values == nullptr ? hasher.add(filters.size()) : hasher.add(std::span(values, filter.canonical.packed_bytes()));
  for (const std::uint64_t word : filter.canonical.graph.digest()) hasher.add(word);
  const auto known = known_filters_.try_emplace(hasher.add(static_cast<UInt64>(filter.options.method)).digest(),
                                                static_cast<int>(filters.size()));
  if (known.second) {
    filter.halo = halo_of(filter.canonical, values);
    const auto plain = values == nullptr ? std::nullopt : as_plain(*executor_, filter);
    filter.why_alone = values == nullptr ? "the host cannot see the filter's weights"
                       : !plain          ? "the filter has phases, or sides that fold back"
                                         : why_alone(filter, plain->first, plain->second.values());
    if (filter.why_alone == nullptr) split_into_factors(filter, plain->first, plain->second.values());
    filters.push_back(std::move(filter));
  }
  return add({Op::filter, type, {x, -1, -1}, known.first->second, extents, compact_strides(extents, nodes[x].strides)});
}

}  // namespace faltung::detail::step
