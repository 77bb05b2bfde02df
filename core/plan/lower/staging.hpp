// Ways to do one Step as several, with workspace between them.
#pragma once

#include <optional>
#include <vector>

#include "core/call/graph.hpp"

namespace faltung::detail {

/// Of the arrays within a workspace.
inline constexpr Index workspace_alignment = 256;

/// Beyond this many, the Steps would take more memory and time than the tiling saves.
inline constexpr Index most_steps = 1 << 15;

struct Stages {
  std::vector<Step> steps;
  Index workspace_bytes = 0;
};

/// The size of a compact array of the sums of `problem`. Throws if no memory could be that large.
Index staged_bytes(const Problem& problem, const Sizes& sizes);

/// Sends the raw sums of `step` to a compact array at `offset` in the workspace, and returns its bytes.
Index stage_output(Step& step, Index offset, const Sizes& sizes);

/// A Step with no filtered axis yet, from what `earlier` staged to the outputs of `whole`.
Step reading(const Step& earlier, const Step& whole);

/// The Step that copies what `staged` has summed to the outputs of `whole`, with its alpha and beta.
Step write_back(const Step& staged, const Step& whole);

/// All the sums go to workspace, and from there to the output. It serves any overlap.
Stages through_temporary(const Step& whole, const Sizes& sizes);

/// The same a slab at a time, each written once no later slab reads what it overwrites. The output must be the input,
/// or a block of it, `distance` bytes on. Gives nothing if it is not, or if no slab fits in `limit` bytes.
std::optional<Stages> in_slabs(const Step& whole, const Sizes& sizes, Index distance, Index limit);

}  // namespace faltung::detail
