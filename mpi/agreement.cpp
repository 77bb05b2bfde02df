#include "mpi/agreement.hpp"

#include <utility>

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

void check_blocks(const Executor& executor, const Call& call) {
  Geometry block;
  block.rank = call.arrays.output.rank();
  for (int a = 0; a < block.rank; ++a) block.axes[a].output_extent = call.arrays.output.extents[a];
  const Options usual;
  check_output(block, {call.operation, call.arrays, call.filter, usual});
  check_memory(executor, call.arrays);
}

}  // namespace

Agreement agree(const ProcessGrid& grid, const Partition& inputs, const Partition& outputs, const Executor& executor,
                const Call& call) {
  Agreement agreement;
  Fingerprint own;
  grid.together([&] {
    const TensorView outline = inputs.outline(call.arrays.input);
    const Canonical windowed = canonicalize_whole(executor, call, outline, outputs.extents(), call.options);
    agreement = {windowed, {}, box_of(outputs.extents())};
    if (!call.options.window.empty() && !call.options.adjoint) {
      Options options = call.options;
      agreement.window = std::exchange(options.window, {});
      agreement.canonical = canonicalize_whole(executor, call, outline, outputs.extents(), options);
    }
    Weights weights;
    if (!agreement.canonical.empty()) {
      weights = Weights(executor, call, agreement.canonical);
      weights.read_back(executor);
    }
    agreement.halo = halo_of(agreement.canonical, weights.on_host().data);
    own = fingerprint_of(agreement.canonical, windowed, call, weights.on_host().data);
  });

  const Fingerprint first = grid.value_on(0, own);
  grid.together([&] {
    if (own.types != first.types) reject("the element types differ from those of rank 0");
    if (own.filter != first.filter) reject("filter: it differs from that of rank 0");
    if (own.graph != first.graph || own.windowed != first.windowed || own.method != first.method)
      reject("options: they differ from those of rank 0");
    check_blocks(executor, call);
  });
  return agreement;
}

}  // namespace faltung::detail::distributed
