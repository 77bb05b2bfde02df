// The ways to do one node as several. Each keeps the bits, knows no engine, and has a file of its own.
//
// A rewrite returns a Graph whose new temporaries lie in Array::scratch, within `limit` bytes. Its nodes read runs of
// the packed weights as they lie, but for those of Phases.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include <faltung/detail/model/packing.hpp>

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

// rims.cpp, adjoint.cpp and phases.cpp turn the node of a compound call into plain ones. They define its bits.

/// Whether an engine takes a node that is not a plain one.
using Takes = std::function<bool(const Node&)>;

/// The sums of a `whole` with the sides that engines know, and then those of its rims, whose samples are extended in
/// workspace. Gives nothing if that does not fit. An engine is offered sums whose Border has the walls of the last
/// axis.
std::optional<Graph> with_rims(const Node& whole, std::span<const Walls> walls, const Room& room, const Takes& takes);

/// The sums for the outputs of an adjoint, and then those beyond each side, which are folded back and added.
Graph with_folds(const Node& whole, const Graph& call);

/// Whether `with_folds` or Phases would add to an output that they have written before.
bool builds_up_outputs(const Graph& call);

/// Takes the outputs that meet the same taps, where samples are zeros, as a node of their own. Those have weights of
/// their own too, which are reversed and conjugated for an adjoint.
class Phases {
 public:
  /// A node that an engine `takes` with all its phases stays upsampled.
  explicit Phases(bool is_adjoint, Takes takes = {}) : is_adjoint_(is_adjoint), takes_(std::move(takes)) {}

  Graph operator()(const Node& whole);

  /// What the nodes read in place of the call's packed weights, for `Weights::derived`.
  std::vector<Packing> packings;

  /// For each node of sums so far, how many phases of the same node are left from it on.
  std::vector<Index> siblings;

 private:
  bool add_whole(const Node& whole, std::vector<Node>& nodes);
  void add(const Node& whole, std::vector<Node>& nodes);
  void append(Node node, const Packing& packing, std::vector<Node>& nodes);

  bool is_adjoint_;
  Takes takes_;
  Index weights_ = 0;  ///< of the Packings so far
};

// staging.cpp has what they are made of.

/// A Chore along axis `a` of an array, which is the input of `like`, to outputs that are still like that input.
Node border_node(const Node& like, int a, Chore chore, const Border& border);

/// The least stretch that holds the samples that some positions are made of. It has at least one.
Stretch samples_at(const Border& border, Stretch positions);

/// The node that stores sums of 0 in the outputs of `whole`.
Node without_terms(const Node& whole);

/// `stage_output` after the temporaries that a Graph has, and appends the node.
Node& append_staged(Graph& graph, Node node);

/// Makes `node` read what `earlier` has staged.
void read_staged(Node& node, const Node& earlier);

/// Has a node read only a stretch of its input along an axis, which its sides must allow.
void restrict_input(Node& node, int a, Stretch stretch);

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
