// The pointwise operations of docs/expressions.md, an array at a time. They share no code with the library.
#pragma once

#include <optional>

#include "support/layout.hpp"

namespace faltung::test {

/// A node that has been evaluated into an array of its own.
struct Evaluated {
  Array array;
  Indices strides = {};   ///< only their order counts, which decides that of a filter's sum
  bool is_plain = false;  ///< a number that takes the type of the array that it meets
};

// clang-format off
enum class Pointwise {
  negate, abs, sqrt, floor, conj, real, imag, isnan, logical_not,
  add, subtract, multiply, divide, remainder, min, max,
  less, less_equal, greater, greater_equal, equal, not_equal, logical_and, logical_or,
  fma, where,
};
// clang-format on

inline int arity_of(Pointwise op) { return op < Pointwise::add ? 1 : op < Pointwise::fma ? 2 : 3; }

/// Gives nothing if the operands do not suit it, or if the manual does not say what its bits are.
std::optional<Evaluated> evaluated(Pointwise op, const std::vector<const Evaluated*>& operands);

/// `array`, repeated to these extents.
Array broadcast_to(const Array& array, const Indices& extents);

/// Those of a compact array whose axes lie in the order of `like`.
Indices compact_like(const Indices& extents, const Indices& like);

}  // namespace faltung::test
