// Ways to do one Step as several, with workspace between them.
#pragma once

#include <optional>
#include <vector>

#include <faltung/core/step.hpp>

namespace faltung::detail {

struct Stages {
  std::vector<Step> steps;
  Index workspace_bytes = 0;
};

/// Sends the raw sums of `step` to a compact array at `offset` in the workspace, and returns its bytes.
Index stage_output(Step& step, Index offset, const Sizes& sizes);

/// The Step that copies what `staged` has summed to the outputs of `whole`, with its alpha and beta.
Step write_back(const Step& staged, const Step& whole);

/// All the sums go to workspace, and from there to the output. It serves any overlap.
Stages through_temporary(const Step& whole, const Sizes& sizes);

/// The same a slab at a time, each written once no later slab reads what it overwrites. The output must be the input,
/// or a block of it, `distance` bytes on. Gives nothing if it is not, or if no slab fits in `limit` bytes.
std::optional<Stages> in_slabs(const Step& whole, const Sizes& sizes, Index distance, Index limit);

/// A separable filter as one pass for each factor, with the bits of the fused kernels. It serves any overlap. Gives
/// nothing if the passes would cost more than summing the whole outer product.
std::optional<Stages> in_passes(const Step& whole, const Sizes& sizes);

}  // namespace faltung::detail
