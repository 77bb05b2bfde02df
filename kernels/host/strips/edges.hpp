// How a vector that reaches beyond an end of a row is made of two that do not.
#pragma once

#include "kernels/host/strips/kernel.hpp"

namespace faltung::detail::host {

/// Its lanes are picked from two vectors. An odd side or a wall then takes each times its sign, plus a number.
struct Edge {
  /// That of the vector at a position, if two are enough.
  static std::optional<Edge> at(const RowShape& row, Index position);

  Index near = 0;                    ///< the position of the first
  std::optional<Index> far;          ///< and of the second
  std::optional<VectorBytes> fills;  ///< with neither, the first has all
  VectorBytes picks{};               ///< for each word, its number among those of both
  bool is_affine = false;
  VectorBytes signs{};
  VectorBytes addends{};
};

}  // namespace faltung::detail::host
