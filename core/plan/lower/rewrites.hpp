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

// passes.cpp

/// A separable filter as one pass for each factor, in blocks where that keeps to the `wanted` bytes and the arrays do
/// not overlap. Gives nothing if the passes would cost more than summing the whole outer product, or do not fit. Throws
/// if no memory could hold them, since that product would then never end.
std::optional<Graph> in_passes(const Node& whole, Index wanted, Index limit, bool overlaps);

// parts.cpp

/// A filter that is too long for one chain as a node for each part, which any engine's tiles can take. The total builds
/// up in a temporary, unless the output can hold it. Gives nothing if the filter is not one box, or if nothing fits.
std::optional<Graph> in_parts(const Node& whole, Index limit);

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

// blocks.cpp

/// What `lowered` makes of one block of outputs after the other, which serves no overlap. Gives nothing if the blocks
/// would have to be much smaller than the filter.
std::optional<Graph> in_blocks(const Node& whole, const std::function<Graph(const Node&)>& lowered, Index limit);

// staging.cpp has what they are made of.

/// The size of a compact array of the sums of `node`. Any size beyond `most_workspace` is one more than that.
Index staged_bytes(const Node& node);

/// Sends the raw sums of `node` to a compact temporary at `offset`, and returns its bytes.
Index stage_output(Node& node, Index offset);

/// A node with no filtered axis yet, from what `earlier` staged to the outputs of `whole`.
Node reading(const Node& earlier, const Node& whole);

/// The node that copies what `staged` has summed to the outputs of `whole`, with its alpha and beta.
Node write_back(const Node& staged, const Node& whole);

}  // namespace faltung::detail
