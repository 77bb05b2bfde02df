// How a vector that reaches beyond an end of a row is made of those that do not.
#pragma once

#include "kernels/host/strips/kernel.hpp"

namespace faltung::detail::host {

/// Its lanes are picked from the nearest vector of the row, and from a second one if they need that. The second lies
/// elsewhere in the row, or holds numbers, or is a sum of terms and those numbers.
struct Edge {
  /// Samples of one vector, as many as it could hold doubles, each times a weight. They are combined in double, as
  /// `Bordering` does.
  struct Term {
    Index position = 0;
    VectorBytes picks{};
    VectorBytes weights{};
  };

  /// That of the vector at a position, if it can be made so.
  static std::optional<Edge> at(const RowShape& row, Index position);

  Index near = 0;  ///< its position
  std::optional<Index> far;
  std::optional<VectorBytes> numbers;
  std::vector<Term> terms;
  VectorBytes picks{};  ///< for each word, its number among those of both vectors
};

}  // namespace faltung::detail::host
