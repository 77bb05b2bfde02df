// The walk over all taps of a box, which others are made of.
#pragma once

#include <functional>

#include "kernels/gpu/choose/walks/walk.hpp"

namespace faltung::detail::gpu {

class DenseWalk : public WalkRules {
 public:
  using WalkRules::WalkRules;

  bool accept(Design& design, const Problem& problem, const Hints& hints) const override;
  int work(const Design& design) const override;
  double reads_per_output(const Spec& spec) const override;
  int samples(const Design& design) const override;
  bool needs_slack(const Design& design, TapCost cost) const override;
  int unrolled_operations(const Design& design, TapCost cost) const override;
  void unroll(Design& design, int unrolled, TapCost cost, const DeviceProperties& device) const override;
  std::optional<Blocking> on_short_rows(const Spec& spec, TapCost cost) const override;
};

/// Unrolls the largest box within `unrolled` multiply-adds that compiles quickly, and for which `fits()` holds.
void unroll_largest_box(Spec& spec, int unrolled, TapCost cost, const std::function<bool()>& fits);

}  // namespace faltung::detail::gpu
