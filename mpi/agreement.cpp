#include "mpi/agreement.hpp"

#include <algorithm>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "core/call/weights.hpp"

namespace faltung::detail::distributed {
namespace {

/// What the ranks compare. The types are in the Graph too, and only let an error say what differs.
struct Fingerprint {
  Digest graph;
  Digest windowed;
  Digest filter;
  Method method;
  std::array<int, 4> types;
};

Digest digest_of(Graph graph) {
  for (Node& node : graph.nodes) node.problem.has_functors = false;  // a sink is each rank's own affair
  return graph.digest();
}

Fingerprint fingerprint_of(const Canonical& canonical, const Canonical& windowed, const Call& call,
                           const void* weights) {
  const Problem& problem = canonical.whole().problem;
  Hasher filter;
  filter.add(static_cast<UInt64>(problem.form));
  for (int a = 0; a < problem.rank; ++a) filter.add(problem.axes[a].taps);
  // The bytes of an unusual type may have padding.
  if (weights != nullptr && problem.weight_type != ElementType::other) {
    filter.add(std::span(static_cast<const std::byte*>(weights), canonical.packed_bytes()));
  }
  const std::array types{static_cast<int>(problem.input_type), static_cast<int>(problem.output_type),
                         static_cast<int>(problem.weight_type), canonical.whole().input.element_bytes};
  return {digest_of(canonical.graph), digest_of(windowed.graph), filter.digest(), call.options.method, types};
}

/// The whole arrays exist nowhere, so validation gets their shapes over a few bytes that it can reach.
Canonical canonicalize_whole(const Executor& executor, const Call& call, const TensorView& outline,
                             const Indices& output_extents, const Options& options) {
  const Allocation stand_in = executor.allocate(1);
  TensorView input = outline;
  TensorView output = call.arrays.output;
  output.shape(output_extents, nullptr);
  for (TensorView* view : {&input, &output}) {
    view->data = stand_in.data;
    view->locate();
  }
  return canonicalize(executor, {call.operation, {input, output, call.arrays.fusion}, call.filter, options});
}

void check_blocks(const ProcessGrid& grid, const Partition& partition, const Executor& executor, const Call& call,
                  Geometry geometry) {
  for (int a = 0; a < geometry.rank; ++a) {
    geometry.axes[a].output_extent = length(partition.outputs(geometry.axes[a], grid.coordinate(grid.rank(), a)));
  }
  const Options no_window;
  check_output(geometry, {call.operation, call.arrays, call.filter, no_window});
  check_memory(executor, call.arrays);
}

}  // namespace

Agreement agree(const ProcessGrid& grid, const Partition& partition, const Executor& executor, const Call& call) {
  Agreement agreement;
  Fingerprint own;
  grid.together([&] {
    executor.require_stream("a distributed plan");
    const TensorView outline = partition.outline(call.arrays.input);
    agreement.geometry = resolve_geometry(call.operation, outline, call.filter, call.options);
    const Indices extents = agreement.geometry.output_extents();
    if (call.options.adjoint || agreement.geometry.has_walls ||
        std::ranges::any_of(agreement.geometry.axes, [](const Axis& axis) { return axis.upsample > 1; }))
      fail(ErrorCode::unsupported, "a distributed plan takes no wall, no upsample and no adjoint");
    std::optional<Canonical> windowed;
    if (!call.options.window.empty()) windowed = canonicalize_whole(executor, call, outline, extents, call.options);
    Options options = call.options;
    options.window = {};
    agreement.canonical = canonicalize_whole(executor, call, outline, extents, options);
    agreement.window = call.options.window;
    for (int a = 0; a < outline.rank() && call.options.window.empty(); ++a) {
      agreement.window.push_back({0, agreement.geometry.axes[a].output_extent});
    }
    Weights weights;
    if (!agreement.canonical.empty()) {
      weights = Weights(executor, call, agreement.canonical);
      weights.read_back(executor);
    }
    agreement.halo = halo_of(agreement.canonical, weights.on_host().data);
    own = fingerprint_of(agreement.canonical, windowed.value_or(agreement.canonical), call, weights.on_host().data);
  });

  const Fingerprint first = grid.value_on(0, own);
  grid.together([&] {
    if (own.types != first.types) reject("the element types differ from those of rank 0");
    if (own.filter != first.filter) reject("filter: it differs from that of rank 0");
    if (own.graph != first.graph || own.windowed != first.windowed || own.method != first.method)
      reject("options: they differ from those of rank 0");
    check_blocks(grid, partition, executor, call, agreement.geometry);
  });
  return agreement;
}

}  // namespace faltung::detail::distributed
