#include "core/call/canonical.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"

namespace faltung::detail {
namespace {

ElementType given_weight_type(const FilterView& filter) {
  ElementType type = filter.parts.front().type;
  for (const TensorView& part : filter.parts) {
    if (part.type == ElementType::other) return ElementType::other;
    type = common_type(type, part.type);
  }
  return type;
}

void set_types(Canonical& canonical, const Call& call) {
  Problem& problem = canonical.whole().problem;
  const Arrays& arrays = call.arrays;
  const ElementType given = given_weight_type(call.filter);
  problem.input_type = arrays.input.type;
  problem.output_type = arrays.output.type;
  const bool unusual = given == ElementType::other || problem.input_type == ElementType::other;
  if ((unusual || problem.output_type == ElementType::other) && arrays.fusion == nullptr) {
    fail(ErrorCode::unsupported, "an unusual element type must be known at compile time");
  }
  problem.sum_type = unusual ? ElementType::other : sum_type(problem.input_type, given);
  problem.weight_type = unusual ? given : weight_type(problem.sum_type, given);
  if (holds_complex(problem.sum_type) && !arrays.has_sink() && problem.output_type < ElementType::complex64) {
    reject("output: the sums are of type ", problem.sum_type, ", but its elements are real: ", problem.output_type);
  }
  problem.has_functors = arrays.fusion != nullptr;
  Node& node = canonical.whole();
  node.input.element_bytes = arrays.input.element_bytes;
  node.output.element_bytes = arrays.output.element_bytes;
  node.weights.element_bytes = given == ElementType::other ? arrays.fusion->weight_bytes : size_of(problem.weight_type);
  node.sum_bytes = unusual ? arrays.fusion->sum_bytes : size_of(problem.sum_type);
}

void set_arithmetic(Problem& problem, const Call& call) {
  const Options& options = call.options;
  problem.fill = number_for(options.fill, problem.sum_type, "fill");
  problem.alpha = number_for(options.alpha, problem.sum_type, "alpha");
  problem.beta = number_for(options.beta, problem.sum_type, "beta");
  if (options.missing == Missing::propagate) return;
  if (options.missing != Missing::renormalize) reject("missing: the value is no Missing");
  if (call.filter.form != Form::dense && call.filter.form != Form::separable) {
    fail(ErrorCode::unsupported, "missing: renormalize serves dense and separable filters, not stars or sparse ones");
  }
  if (problem.sum_type == ElementType::other) {
    fail(ErrorCode::unsupported, "missing: renormalize needs one of the standard element types");
  }
  // Integers are never absent, though the fill beside them may be.
  problem.renormalize = !holds_integers(problem.input_type) || is_nan(problem.fill.as<Complex<double>>());
}

/// The filtered axes go by |input stride|, as the order of a sum demands. The others are placed to suit memory.
Index sort_key(const Axis& axis) {
  if (axis.filtered) return magnitude(axis.input_stride);
  if (axis.output_extent == 1) return std::numeric_limits<Index>::max();
  return magnitude(axis.input_stride != 0 ? axis.input_stride : axis.output_stride);
}

/// A stable insertion sort: std::stable_sort would allocate.
void set_axes(Problem& problem, const Geometry& geometry, const Arrays& arrays) {
  problem.rank = geometry.rank;
  for (int a = 0; a < geometry.rank; ++a) {
    Axis axis = geometry.axes[a];
    axis.input_stride = arrays.input.strides[a];
    axis.output_stride = arrays.output.strides[a];
    int place = a;
    for (; place > 0 && sort_key(problem.axes[place - 1]) < sort_key(axis); --place) {
      problem.axes[place] = problem.axes[place - 1];
    }
    problem.axes[place] = axis;
  }
}

Packing::Line line_of(const Axis& axis, const Geometry& geometry, const Call& call) {
  int f = 0;
  while (geometry.axis_of_filter[f] != axis.user_axis) ++f;
  const bool factors = call.filter.form == Form::separable || call.filter.form == Form::star;
  const TensorView& part = call.filter.parts[factors ? f : 0];
  const Index stride = part.strides[geometry.bank_axes.size() + (factors ? 0 : f)];
  const bool reversed = call.operation == Operation::convolve;
  return {part.data,
          part.type,
          factors ? f : 0,
          axis.taps,
          reversed ? (axis.taps - 1) * stride : 0,
          reversed ? -stride : stride,
          axis.centre};
}

void lay_out_weights(Canonical& canonical, const Geometry& geometry, const Call& call) {
  Problem& problem = canonical.whole().problem;
  Packing& packing = canonical.packing;
  packing.form = problem.form;
  packing.weight_type = problem.weight_type;
  packing.conjugate = call.operation == Operation::correlate && call.options.conjugate;
  packing.with_total = problem.renormalize;
  packing.weights = problem.weight_count();
  packing.longest_chain = longest_chain(problem);
  Index first = 0;
  for (int a = 0; a < problem.rank; ++a) {
    Axis& axis = problem.axes[a];
    if (!axis.filtered) continue;
    packing.lines[packing.rank++] = line_of(axis, geometry, call);
    axis.first_weight = first;
    first += problem.has_factors() ? axis.taps : 0;
  }
}

/// The filters are packed in the order of the axes. Those that an index of stride 0 repeats are packed once.
void lay_out_bank(Canonical& canonical, const Geometry& geometry, const FilterView& filter) {
  Problem& problem = canonical.whole().problem;
  Packing& packing = canonical.packing;
  for (Axis& axis : std::span(problem.axes, problem.rank)) {
    const auto b =
        static_cast<std::size_t>(std::ranges::find(geometry.bank_axes, axis.user_axis) - geometry.bank_axes.begin());
    if (b == geometry.bank_axes.size() ||
        std::ranges::all_of(filter.parts, [&](const TensorView& part) { return part.strides[b] == 0; }))
      continue;
    for (Packing::Line& line : std::span(packing.lines, packing.rank))
      line.bank_strides[packing.bank_rank] = filter.parts[line.part].strides[b];
    packing.banks[packing.bank_rank++] = {axis.output_extent, axis.output_extent};
    axis.bank_stride = 1;
  }
  for (int a = problem.rank - 1; a >= 0; --a) {
    Axis& axis = problem.axes[a];
    if (axis.bank_stride == 0) continue;
    axis.bank_stride = greater<Index>(packing.size(), 1);
    packing.filters = static_cast<Index>(checked_bytes(packing.filters, axis.output_extent));
  }
}

}  // namespace

Canonical canonicalize(const Executor& executor, const Call& call, Addressed arrays) {
  const TensorView& samples = call.options.adjoint ? call.arrays.output : call.arrays.input;
  const Geometry geometry = geometry_for(call.operation, samples.extents, call.filter, call.options);
  check_output(geometry, call);
  if (arrays == Addressed::now) check_memory(executor, call.arrays);
  check_weights(executor, call.filter);
  return canonicalize(call, geometry);
}

Canonical canonicalize(const Call& call, const Geometry& geometry) {
  const Options& options = call.options;
  Canonical canonical;
  Problem& problem = canonical.whole().problem;
  problem.form = call.filter.form;
  if (problem.has_factors() && geometry.filter_rank == 1) problem.form = Form::dense;
  set_types(canonical, call);
  set_arithmetic(problem, call);
  set_axes(problem, geometry, call.arrays);
  for (int a = 0; a < geometry.rank; ++a) canonical.outputs.push_back(geometry.axes[a].output_extent);
  set_walls(canonical, geometry, options);
  lay_out_weights(canonical, geometry, call);
  if (!geometry.bank_axes.empty()) lay_out_bank(canonical, geometry, call.filter);
  if (options.adjoint) transpose(canonical);
  canonical.growth = growth_of(canonical.graph);
  widen_sums(canonical, call);
  for (int a = 0; a < problem.rank && !options.window.empty(); ++a) {
    const Range range = options.window[problem.axes[a].user_axis];
    if (options.adjoint) {
      canonical.graph.adjoint[a] = {range.begin, range.end};
    } else {
      canonical.whole().narrow(a, range.begin, range.end);
    }
  }
  check_sink(call.arrays, problem);
  check_choices(options);
  return canonical;
}

}  // namespace faltung::detail
