// The arrays of an Example, and what its output should become.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#include "problems.hpp"

namespace faltung::testing {

/// Random values, in allocations that end where the arrays do. Both start `offset` elements after a 16-byte boundary.
class Arrays {
 public:
  Arrays(const Example& example, int offset);

  detail::Operands operands();

  /// Whether the bytes are all elements of the input.
  bool is_input(const void* data, std::size_t bytes) const;

  /// Whether the output has the bits of the reference chain, and its gaps are untouched.
  ::testing::AssertionResult is_right() const;

 private:
  const Example& example_;
  std::vector<std::byte> input_;
  std::vector<bool> in_view_;  ///< for each element of input_
  std::vector<std::byte> output_;
  std::vector<std::byte> expected_;
  Index input_start_ = 0;
  Index output_start_ = 0;
};

}  // namespace faltung::testing
