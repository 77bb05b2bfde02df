// What a call computes, as a value: it holds no addresses.
#pragma once

#include <vector>

#include <faltung/runtime/linkage.hpp>

#include "backends/hasher.hpp"
#include "kernels/model/value.hpp"

namespace faltung::detail {

/// The arrays that a Graph names. An execution gives each its address.
enum class Array {
  input,
  output,
  weights,    ///< packed
  workspace,  ///< the temporaries between nodes
  scratch,    ///< those that one rewrite adds, until the planner has found room for them in the workspace
};

/// Where a node's element 0 lies, in bytes.
struct Location {
  Array array = Array::input;
  int element_bytes = 0;
  Index offset = 0;

  void advance(Index elements) { offset += elements * element_bytes; }
  friend bool operator==(const Location&, const Location&) = default;
};

/// One correlation or copy, and the arrays that join it to other nodes.
struct FALTUNG_API Node {
  Problem problem;
  Location input = {Array::input};
  Location output = {Array::output};
  Location weights = {Array::weights};
  Index sum_bytes = 0;

  /// Keeps only the outputs [begin, end) of one axis.
  void narrow(int axis, Index begin, Index end);

  /// Along each axis where the outputs read nothing beyond a side, the input becomes what they do read.
  void drop_unread_samples();

  /// Makes batches of the axes whose one tap stays inside, drops those of extent 1, and joins neighbours that run on
  /// from each other, unless functors need the indices.
  void simplify();

  friend bool operator==(const Node&, const Node&) = default;
};

/// The axis whose outputs are the inputs of this one, but for the strides. Its taps come in reverse.
Axis transposed(Axis axis);

/// A call becomes a Graph of one node, which the planner rewrites until a kernel takes each.
struct FALTUNG_API Graph {
  std::vector<Node> nodes;  ///< in an order in which they can run
  Index workspace_bytes = 0;

  /// A call that has a wall, upsamples or is an adjoint is *compound*: no engine takes its node. It lists its filtered
  /// axes here, in the filter's order.
  std::vector<Walls> walls = {};
  /// An adjoint lists the inputs that count along each axis. Its node is transposed, but has the sides and the weights
  /// of the call that it is the adjoint of, so a bank goes by the index of the input.
  std::vector<Stretch> adjoint = {};

  bool is_compound() const { return !walls.empty(); }
  bool is_adjoint() const { return !adjoint.empty(); }

  /// Whether the last read of the input comes before the first write of the output, so that they may overlap.
  bool reads_before_it_writes() const;

  Digest digest() const;
  friend bool operator==(const Graph&, const Graph&) = default;
};

}  // namespace faltung::detail
