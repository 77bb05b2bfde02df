// A step as the engines are given it, for the tools that look inside.
#pragma once

#include "arrays.hpp"
#include "kernels/model/formula.hpp"

namespace bench {

struct StepFormula {
  /// Throws unless the step is one Formula that needs no workspace. Its boundary is `nearest`. That of a loop may be
  /// done several times.
  StepFormula(const Step& step, const StepArrays& arrays, Index depth = 1);

  /// What the peers compute.
  std::string json() const;

  faltung::detail::formula::Formula formula;
  std::vector<faltung::detail::Word> numbers;
};

}  // namespace bench
