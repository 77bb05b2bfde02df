#include "mpi/agreement.hpp"

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"
#include "core/plan/execution.hpp"

namespace faltung::detail::distributed {
namespace {

/// FNV-1a.
class Digest {
 public:
  void add_bytes(const void* data, Index bytes) {
    for (Index i = 0; i < bytes; ++i) value_ = (value_ ^ static_cast<const unsigned char*>(data)[i]) * 0x100000001b3;
  }

  /// The values must have no padding.
  template <class... Values>
  void add(const Values&... values) {
    (add_bytes(&values, sizeof(values)), ...);
  }

  friend bool operator==(Digest, Digest) = default;

 private:
  UInt64 value_ = 0xcbf29ce484222325;
};

/// What a call means, in three parts, so that an error can name the one that differs.
struct Fingerprint {
  Digest types;
  Digest filter;
  Digest options;
};

Fingerprint fingerprint_of(const Agreement& agreement, const Call& call, const void* weights) {
  const Canonical& canonical = agreement.canonical;
  const Problem& problem = canonical.whole.problem;
  Fingerprint print;
  print.types.add(problem.input_type, problem.output_type, problem.weight_type, canonical.sizes.input);
  print.filter.add(problem.form);
  // The bytes of an unusual type may have padding.
  if (weights != nullptr && problem.weight_type != ElementType::other) {
    print.filter.add_bytes(weights, canonical.packing.size() * canonical.sizes.weight);
  }
  print.options.add(problem.fill, problem.alpha, problem.beta, problem.renormalize, call.options.method,
                    call.options.extent);
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = agreement.geometry.axes[a];
    print.filter.add(axis.taps);
    print.options.add(axis.filtered, axis.origin, axis.step, axis.dilation, axis.centre, axis.low, axis.high,
                      axis.output_extent, agreement.window[a]);
  }
  return print;
}

/// The whole arrays exist nowhere, so validation gets their shapes over a few bytes that it can reach.
Canonical canonicalize_whole(const Executor& executor, const Call& call, const TensorView& outline,
                             const Indices& output_extents) {
  const Block stand_in = executor.allocate(1);
  TensorView input = outline;
  TensorView output = call.arrays.output;
  output.shape(output_extents, nullptr);
  for (TensorView* view : {&input, &output}) {
    view->data = stand_in.data;
    view->locate();
  }
  const Arrays arrays{input, output, call.arrays.fusion};
  if (!call.options.window.empty()) canonicalize(executor, {call.operation, arrays, call.filter, call.options});
  Options options = call.options;
  options.window = {};
  return canonicalize(executor, {call.operation, arrays, call.filter, options});
}

void check_blocks(const Grid& grid, const Partition& partition, const Executor& executor, const Call& call,
                  Geometry geometry) {
  for (int a = 0; a < geometry.rank; ++a) {
    geometry.axes[a].output_extent = length(partition.outputs(geometry.axes[a], grid.coordinate(grid.rank(), a)));
  }
  const Options no_window;
  check_output(geometry, {call.operation, call.arrays, call.filter, no_window});
  check_memory(executor, call.arrays);
}

}  // namespace

Agreement agree(const Grid& grid, const Partition& partition, const Executor& executor, const Call& call) {
  Agreement agreement;
  Fingerprint own;
  grid.together([&] {
    executor.require_stream("a distributed plan");
    const TensorView outline = partition.outline(call.arrays.input);
    agreement.geometry = resolve_geometry(call.operation, outline, call.filter, call.options);
    agreement.canonical = canonicalize_whole(executor, call, outline, agreement.geometry.output_extents());
    check_sink(call.arrays, agreement.canonical.whole.problem);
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
    own = fingerprint_of(agreement, call, weights.on_host().data);
  });

  const Fingerprint first = grid.value_on(0, own);
  grid.together([&] {
    if (own.types != first.types) reject("the element types differ from those of rank 0");
    if (own.filter != first.filter) reject("filter: it differs from that of rank 0");
    if (own.options != first.options) reject("options: they differ from those of rank 0");
    check_blocks(grid, partition, executor, call, agreement.geometry);
  });
  return agreement;
}

}  // namespace faltung::detail::distributed
