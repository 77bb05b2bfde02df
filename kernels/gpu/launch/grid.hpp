// The launch of a Design: its grid and its parameters. None of this needs a device.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {

/// Room for the second parameter of any streaming kernel.
using WeightParameter = InlineWeights<std::byte, inline_weight_bytes>;

class Grid {
 public:
  /// `multiprocessors` each hold `resident` blocks at once; the chunks of z are cut to fill them evenly.
  Grid(const Problem& problem, const Design& design, int multiprocessors, int resident);

  unsigned blocks() const { return blocks_; }
  const Frame& frame() const { return arguments_.frame; }
  int chunk() const { return arguments_.chunk; }

  StreamArguments arguments(const Problem& problem, const Operands& operands) const;

  /// Fills in the weights, unless the kernel reads them from memory.
  void gather_weights(const Operands& operands, WeightParameter& weights) const;

 private:
  StreamArguments arguments_;
  Spec spec_;
  unsigned blocks_ = 1;
  std::vector<ListedTap> taps_;
};

}  // namespace faltung::detail::gpu
