// Seeded random steps, with the results that they must have.
#pragma once

#include <functional>

#include <faltung/evaluate.hpp>

#include "step/oracle.hpp"
#include "support/placed.hpp"

namespace faltung::test {

using Exprs = std::vector<Expr>;

/// Records the filter of a Case, whose weights are on the host.
Expr filtered(const Expr& x, const Case& c);

struct StepMix {
  Index samples = 3000;  ///< about the most that an array has
  Index operations = 14;
  double types = 0.3;    ///< the chance that the types are not all float or all double
  double awkward = 0.3;  ///< the chance of unlike layouts, and of what no fused kernel takes
  bool rounds = true;    ///< whether real sums may round; otherwise their samples are small whole numbers
  Index row = 0;         ///< if it is not 0, about the most that the fastest axis has
};

struct DrawnStep {
  struct Node {
    Evaluated value;
    std::function<Expr(const Exprs& earlier)> record;  ///< empty for an input
    std::string text;
  };

  struct Output {
    int node;
    Array expected;
    Layout layout = {};
    std::optional<Reduction> reduction = {};
    int input = -1;  ///< whose memory it lies in
  };

  DrawnStep(std::uint64_t seed, const StepMix& mix);

  Exprs operator()(const Exprs& inputs) const;
  std::string text() const;

  std::vector<Layout> layouts;  ///< of the inputs, which are the first nodes
  std::vector<Node> nodes;
  std::vector<Output> outputs;
};

using Arguments = std::vector<StepArgument>;

/// Lays out the step's arrays on the target, and calls `run`. Returns what is wrong, an exception included, or nothing.
std::string fault_in(Target& target, const DrawnStep& step,
                     const std::function<void(const Arguments& inputs, const Arguments& outputs)>& run);

}  // namespace faltung::test
