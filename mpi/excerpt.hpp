// A step on whole arrays, recorded again for a part of its results.
#pragma once

#include <map>

#include "mpi/dependencies.hpp"

namespace faltung::detail::distributed {

/// A node is recorded once for each box that it is read over. To keep those few, all filters read arrays of equal
/// extents over one *frame*, which holds what any of them needs. The elements that no wanted result depends on get
/// some value. If the results are computed over their frames too, the step has the form that it has on one rank.
class Excerpt {
 public:
  /// A new input: a box of an input of the whole step.
  struct Load {
    int input;
    Box box;
  };

  Excerpt(const Dependencies& step, Boxes wanted);

  /// The wanted boxes, widened to their frames. The results have these `extents`.
  Boxes framed(std::span<const Indices> extents) const;

  /// Chooses the boxes that the results are computed over, which hold the wanted ones.
  void compute(Boxes results);

  /// Its inputs are those of the whole step, of which it reads only the numbers, and then the `loads()`, which have
  /// these strides.
  step::Recorded record(const Executor& executor, std::span<const Indices> strides) const;

  const Boxes& wanted() const { return wanted_; }
  const Boxes& computed() const { return computed_; }
  const std::vector<Load>& loads() const { return loads_; }

  /// Of an input. All that is loaded is `held`, and a wanted result depends on what is `needed` of that.
  const std::optional<Box>& held(std::size_t input) const { return held_[input]; }
  const std::optional<Box>& needed(std::size_t input) const { return needed_inputs_[input]; }

  /// The outputs of all filters, or without any those of one result.
  double work() const;

 private:
  /// The rank, the axis and the extent.
  using Frame = std::array<Index, 3>;

  Box operand_box(int n, const Box& box, int operand) const;
  int filtered(step::Recording& recording, int n, const Box& box, int x) const;

  const Dependencies* step_;
  Boxes wanted_;
  Boxes needed_;  ///< of the nodes
  std::map<Frame, Range> frames_;
  Boxes computed_;
  std::vector<std::vector<Box>> boxes_;  ///< of the nodes
  std::vector<Load> loads_;
  Boxes held_;
  Boxes needed_inputs_;
};

}  // namespace faltung::detail::distributed
