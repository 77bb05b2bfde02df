// Validates a call, and turns it into a Graph.
#pragma once

#include <faltung/detail/call.hpp>

#include "core/call/geometry.hpp"
#include "core/call/graph.hpp"

namespace faltung::detail {

struct Canonical {
  Graph graph{std::vector<Node>(1)};
  Packing packing;  ///< where the weights are, and how they are packed
  /// The extents that the method is chosen for, by the caller's axes: those of all outputs, even if a window or a rank
  /// has only some.
  Indices outputs;
  double growth = 1;  ///< how much larger walls or an adjoint's folds can make an integer sum

  /// The call's one node, which has all of its axes. It has no outputs if the call has none.
  Node& whole() { return graph.nodes.front(); }
  const Node& whole() const { return graph.nodes.front(); }

  Index packed_bytes() const {
    return static_cast<Index>(checked_bytes(packing.size(), whole().weights.element_bytes));
  }
  bool empty() const { return whole().problem.output_count() == 0; }
};

/// Whether the input and the output of a call have their addresses.
enum class Addressed { now, later };

/// Throws if anything about the call is wrong.
FALTUNG_API Canonical canonicalize(const Executor& executor, const Call& call, Addressed arrays = Addressed::now);

/// The same for a call whose Geometry is given, and need not be that of its options.
Canonical canonicalize(const Call& call, const Geometry& geometry);

/// Gives a call that has its axes and types its Walls, if it is compound.
void set_walls(Canonical& canonical, const Geometry& geometry, const Options& options);

/// Turns a call into its adjoint, or an adjoint into its call, with no fill and no wall values. The strides, the types
/// and the weights stay.
void transpose(Canonical& canonical);

/// See Canonical. Throws if integer sums could not be exact.
double growth_of(const Graph& call);

/// `make_plan` for a call whose canonical form is given, and may be a part of a larger one.
FALTUNG_API std::shared_ptr<const PlanState> make_plan_of(const Executor& executor, const Call& call,
                                                          const Canonical& canonical);

/// Widens the sums as far as the filter's types and shape need. The Problem has its axes.
void widen_sums(Canonical& canonical, const Call& call);

/// `renormalize` must not divide products that have underflowed. If a weight, or one of a separable filter's outer
/// product, is below this but not 0, the call needs `prevent_underflow`. It is 0 for any other call.
double least_safe_weight(const Problem& problem);
void prevent_underflow(Canonical& canonical);

/// The type in which the caller gets the sums of a call that has no output.
FALTUNG_API ElementType result_type(ElementType sample, const FilterView& filter);

/// Suits the sums and the packing to the values of the packed `weights`: integers may be narrower, a sparse filter may
/// have few taps, and some weights may be tiny.
void suit_sums(Canonical& canonical, const void* weights);

/// The same for weights that the host cannot see. Doubles are not lifted, since huge samples would then overflow.
/// Returns whether the packing has changed.
bool assume_any_weights(Canonical& canonical, const Call& call);

}  // namespace faltung::detail
