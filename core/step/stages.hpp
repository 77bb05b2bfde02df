// The launches that a Recording is cut into.
#pragma once

#include <variant>

#include "core/plan/planner.hpp"
#include "core/step/recording.hpp"

namespace faltung::detail::step {

/// A node, and the array that takes it. Arrays are numbered: the inputs, the outputs, and then the temporaries.
struct Root {
  int node;
  int array;
};

struct Fused {
  std::shared_ptr<const formula::Kernel> kernel;
  std::string name = {};  ///< for Kokkos tools
};

/// A filter by itself, which is planned as any call is.
struct Lone {
  int node;
  std::shared_ptr<const Program> program = {};
};

/// The Job's data is an offset in the stage's one input.
struct Reducing {
  reduction::Job job;
  Index offset = 0;
};

struct Stage {
  struct Read {
    int array;
    bool is_pointwise;  ///< each element is read for the outputs of its own index alone
  };

  std::variant<Fused, Lone, Reducing> work;
  std::vector<Read> reads;
  std::vector<int> writes;
};

struct Stages {
  std::vector<Stage> list;
  std::vector<TensorView> arrays;  ///< the inputs and the outputs have their addresses
  std::string cuts;                ///< the `cut` lines of a description
};

/// Cuts the graph until the engine takes each part. The outputs that `is_staged` go through temporaries, and are
/// written after all else.
Stages cut_into_stages(const Recorded& recorded, const Arguments& arguments, const std::vector<bool>& is_staged,
                       const ComputeEngine& engine, const Conditions& conditions);

/// The Formula for some roots whose arrays have equal extents. A node that has a home is loaded from that array.
/// `computed` lists the others that the roots need, in their order.
struct Collection {
  const Recording& recording;
  std::span<const TensorView> arrays;
  std::span<const int> homes;
  std::span<const int> computed;
  std::span<const Root> roots;
};
formula::Formula formula_of(const Collection& collection);

/// The extents that a root is computed over.
inline const Indices& frame_of(const Recording& recording, std::span<const TensorView> arrays, const Root& root) {
  const Node& node = recording.nodes[root.node];
  return node.op == Op::reduce ? recording.nodes[node.operands[0]].extents : arrays[root.array].extents;
}

}  // namespace faltung::detail::step
