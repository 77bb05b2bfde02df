// A case's data and weights, and the check of its result. Arrays of gigabytes never cross the bus: the input repeats a
// random block, so the host knows every sample, and only a few hundred outputs are read back.
#pragma once

#include <algorithm>
#include <vector>

#include "case.hpp"

namespace bench {

/// The block's length. It is prime, so no row or plane of an array repeats its neighbour.
constexpr Index block_length = 262147;

/// Random numbers in [-1, 1). Element i of an input's allocation is input_block()[i % block_length], rounded to its
/// type.
const std::vector<double>& input_block();

/// Fills an array whose first `block_length` elements are set, by calls of copy(to, count) that each copy the first
/// `count` elements to the position `to`.
template <class Copy>
void repeat_block(Index size, Copy copy) {
  for (Index done = block_length; done < size; done *= 2) copy(done, std::min(done, size - done));
}

/// Random weights that float holds exactly.
struct Weights {
  explicit Weights(const Case& c);

  std::vector<std::vector<double>> factors;  ///< the 1-D filters of a separable or star case
  std::vector<double> dense;                 ///< the same filter with all its taps, row-major, for every form
  Index taps = 0;                            ///< the multiply-adds that an output needs in this form
};

/// The index of element `position` of a row-major array.
Shape unravel(Index position, const Shape& extents);

/// A plain sum in double for a sample of the outputs: all corners, some near each face, and some anywhere.
class Reference {
 public:
  Reference(const Case& c, const Weights& weights);

  /// Where the sampled outputs lie in an allocation that holds the output like this.
  Shape offsets(const Layout& output) const;

  /// Throws, naming the first wrong output, unless the values found at offsets() are right to rounding.
  void check(const std::vector<double>& found) const;

 private:
  std::vector<Shape> indices_;
  std::vector<double> expected_;
  double tolerance_ = 0;
};

}  // namespace bench
