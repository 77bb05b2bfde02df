// The ways to do one node as several. Each keeps the bits, knows no engine, and has a file of its own.
//
// A rewrite returns a Graph whose new temporaries lie in Array::scratch, within `limit` bytes. Its nodes read runs of
// the packed weights as they lie.
#pragma once

#include <functional>
#include <optional>

#include "core/call/graph.hpp"

namespace faltung::detail {

/// Of the arrays within a workspace.
inline constexpr Index workspace_alignment = 256;

/// No limit is higher. A few such sizes can still be added up.
inline constexpr Index most_workspace = Index{1} << 60;

/// Beyond this many, the launches would take more memory and time than the tiling saves.
inline constexpr Index most_launches = 1 << 15;

/// More would cost in launches and halos what a rewrite for speed gains.
inline constexpr Index most_blocks = 16;

/// The workspace for a rewrite that is only for speed.
struct Room {
  Index wanted;
  Index limit;
  bool overlaps;  ///< the node's input and output do
};

// passes.cpp

struct PassRules {
  const void* weights;  ///< all that are packed, or null if the host does not have them
  std::function<bool(const Node&)> fuses;
};

/// A separable filter as passes of one factor, or of a few that an engine `fuses`. Gives nothing if the passes would
/// cost more than summing the whole outer product, or do not fit. Throws if no memory could hold them, since that
/// product would then never end.
std::optional<Graph> in_passes(const Node& whole, const PassRules& rules, const Room& room);

/// Those passes, with each temporary at offset 0, or else the node itself.
std::vector<Node> passes_of(const Node& whole, const PassRules& rules);

// presence.cpp

/// How the plain filters of Missing::renormalize tell the outputs that have absent samples.
enum class Presence {
  compared,  ///< by less weight than the total
  checked,   ///< likewise, for FFT: gated filters do all again if any output has less than half
  flagged,   ///< by a third filter, through which NaN propagates
};

/// Whether a weight that is absent shows in the rest. It may not if the total cancels or overflows, or the weights are
/// null.
bool presence_tells_absence(const Problem& problem, const void* weights);

Graph in_plain_filters(const Node& whole, Presence presence, const PassRules& rules);

// parts.cpp

/// A filter that is too long for one chain as a node for each part, which any engine's tiles can take. The total builds
/// up in a temporary, unless the output can hold it. Gives nothing if the filter is not one box, or if nothing fits.
std::optional<Graph> in_parts(const Node& whole, const Room& room);

// slabs.cpp

/// For an output that is the input or a block of it, `distance` bytes on: a slab at a time, each written once no later
/// slab reads what it overwrites. Gives nothing for other arrays, or if no slab fits.
std::optional<Graph> in_slabs(const Node& whole, Index distance, Index limit);

// copies.cpp

/// Which sides of a node go through temporaries.
struct Copied {
  bool input;
  bool output;
};

/// Copies the samples that the outputs read before they are summed, or the sums afterwards, or both.
Graph with_copies(const Node& whole, Copied sides);

/// Copies the samples as they are, which takes less than their sums if they are narrow.
Graph with_raw_copy(const Node& whole);

// blocks.cpp

using Lowering = std::function<Graph(const Node&)>;

/// What `lowered` makes of one block of outputs after the other, which serves no overlap. Gives nothing if the blocks
/// would have to be much smaller than the filter.
std::optional<Graph> in_blocks(const Node& whole, const Lowering& lowered, Index limit);

/// What `lowered` makes of a node, in a few blocks where that keeps to the wanted bytes, or else to the limit.
std::optional<Graph> within(const Room& room, const Node& whole, const Lowering& lowered);

// staging.cpp has what they are made of.

/// The size of a compact array of the sums of `node`. Any size beyond `most_workspace` is one more than that.
Index staged_bytes(const Node& node);

/// Sends the raw sums of `node` to a compact temporary at `offset`, and returns its bytes.
Index stage_output(Node& node, Index offset);

/// Makes `sums` read a compact temporary at `offset`, and returns the Node that fills it.
Node stage_input(Node& sums, Index offset);

/// A node with no filtered axis yet, from what `earlier` staged to the outputs of `whole`.
Node reading(const Node& earlier, const Node& whole);

/// The node that copies what `staged` has summed to the outputs of `whole`, with its alpha and beta.
Node write_back(const Node& staged, const Node& whole);

}  // namespace faltung::detail
