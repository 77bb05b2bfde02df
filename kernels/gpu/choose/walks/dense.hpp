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
  double reads_per_output(const Design& design) const override;
  int samples(const Design& design) const override;
  bool needs_slack(const Design& design) const override;
  int unrolled_operations(const Design& design) const override;
  void unroll(Design& design, const DeviceProperties& device) const override;
};

/// The samples that the dense walk reads from shared memory for each output.
double dense_reads(const Spec& spec);

/// Unrolls the largest box within `unrolled` multiply-adds that compiles quickly, and for which `fits()` holds.
void unroll_largest_box(Spec& spec, int unrolled, int operations, const std::function<bool()>& fits);

}  // namespace faltung::detail::gpu
