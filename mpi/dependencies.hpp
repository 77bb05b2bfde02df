// Which elements of a step's nodes a part of its results depends on.
#pragma once

#include "core/step/recording.hpp"
#include "mpi/reach.hpp"

namespace faltung::detail::distributed {

/// A box for each of some results, nodes or inputs, unless it has no part. That of a reduction is of its operand.
using Boxes = std::vector<std::optional<Box>>;

/// Of a step on whole arrays.
class Dependencies {
 public:
  explicit Dependencies(step::Recorded whole);

  const step::Recorded& whole() const { return whole_; }
  const step::Node& node(int n) const { return whole_.recording->nodes[n]; }
  const Reach& reach(int filtered) const { return reaches_[node(filtered).index]; }

  /// The node whose elements a result stores or reduces.
  int top(std::size_t result) const;

  /// For each node.
  Boxes needs(const Boxes& results) const;

  /// What a box of a node that is no filter reads of an operand, or a box of an output reads of its `top`.
  Box through(const Box& box, int operand, const step::Node* reader = nullptr) const;

  /// The axes along which a node has values beyond the ends of the whole array, as if it were wrapped.
  Axes is_periodic(int n) const { return is_periodic_[n]; }

  /// Those along which a filter's input does run on, if so much is `needed` of the filter.
  Axes run_on(int filtered, const Box& needed) const;

  /// Whether a filter reads a node, at once or through others.
  bool is_filtered(int n) const { return is_filtered_[n]; }
  bool has_nested_filters() const { return has_nested_filters_; }

  /// Whether all filters keep places.
  bool keeps_places() const;

 private:
  step::Recorded whole_;
  std::vector<Reach> reaches_;
  std::vector<Axes> is_periodic_;
  std::vector<bool> is_filtered_;
  bool has_nested_filters_ = false;
};

}  // namespace faltung::detail::distributed
