// The walk over a box of run-time extents with a flag for each tap, so that one kernel serves any filter.
#include <bit>

#include "kernels/gpu/choose/walks/dense.hpp"
#include "kernels/gpu/device/prebuilt.hpp"

namespace faltung::detail::gpu {
namespace {

class MaskedWalk final : public DenseWalk {
 public:
  constexpr MaskedWalk() : DenseWalk(Walk::masked, "masked", TileSource::fixed) {}

  bool accept(Design& design, const Problem& problem, const Hints& hints) const override {
    Spec& spec = design.spec;
    spec.weights_in_memory =
        !hints.knows_weights || problem.is_bank() || spec.weights * spec.weight_bytes > inline_weight_bytes;
    if (spec.load_bytes < 16) spec.load_bytes = spec.skew = 0;  // it is compiled for these widths alone
    spec.store_bytes = 16;
    return problem.form != Form::separable && !problem.renormalize && spec.step_x == 1 && spec.unit_stride &&
           !spec.folds_again;
  }

  void unroll(Design& /*design*/, const DeviceProperties& /*device*/) const override {}

  /// A thread's work is compiled in, and so is a bound on the threads.
  Choice suited(const Spec& spec, Choice choice) const override {
    const Blocking fixed = masked_blocking(spec.sum_bytes);
    const int threads = fixed.threads_x * fixed.threads_y;
    choice.threads_x = lesser<int>(std::bit_ceil<unsigned>(choice.threads_x), threads);
    choice.threads_y = lesser(choice.threads_y, threads / choice.threads_x);
    choice.columns = fixed.columns;
    choice.items = fixed.items;
    return DenseWalk::suited(spec, choice);
  }
};

}  // namespace

const WalkRules& masked_walk() {
  static constexpr MaskedWalk rules;
  return rules;
}

}  // namespace faltung::detail::gpu
