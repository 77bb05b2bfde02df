// The walk over a box of run-time extents with a flag for each tap, so that one kernel serves any filter.
#include <utility>

#include "kernels/gpu/choose/fitting.hpp"
#include "kernels/gpu/choose/walks/dense.hpp"
#include "kernels/gpu/device/prebuilt.hpp"
#include "kernels/gpu/launch/order.hpp"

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
    return problem.form != Form::separable && !problem.renormalize && spec.step_x == 1 && spec.unit_stride;
  }
};

}  // namespace

const WalkRules& masked_walk() {
  static constexpr MaskedWalk rules;
  return rules;
}

std::optional<Design> design_masked(const Problem& problem, const Hints& hints, const DeviceProperties& device) {
  auto design = outline_design(problem, hints, false, TileSource::fixed);
  if (!design) return std::nullopt;
  Spec& spec = design->spec;
  spec.blocking = masked_blocking(spec.sum_bytes);
  spec.blocking.stages = spec.middle_taps > 1 ? 2 : 1;
  if (spec.taps_y == 1) {
    spec.blocking.threads_x *= std::exchange(spec.blocking.threads_y, 1);
    spec.blocking.along_x = true;
  }
  if (!fit_block(*design, tap_cost_of(problem), device) || !fits_a_grid(*design)) return std::nullopt;
  fit_loads(design->spec);
  return design;
}

}  // namespace faltung::detail::gpu
