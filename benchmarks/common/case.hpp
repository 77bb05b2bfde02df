// What a benchmark computes. This folder knows nothing of Faltung, so that the peers can share it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

using Index = std::int64_t;
using Shape = std::vector<Index>;

Index product(const Shape& shape);

/// An array inside an allocation, in elements.
struct Layout {
  Shape extents;
  Shape strides;
  Index origin = 0;     ///< where the first element lies
  Index allocated = 0;  ///< the size of the allocation

  Index offset_of(const Shape& index) const;
};

/// One row of a suite: a correlation of random data with random weights.
struct Case {
  std::string name;
  std::string type = "f32";  ///< f32 or f64
  Shape shape;
  Shape axes;
  Shape filter;
  std::string form = "dense";  ///< dense, separable, star or sparse

  std::string extent = "same";
  std::string boundary = "nearest";
  std::string layout = "right";  ///< left, or padded: right, with the outputs in a corner of an array like the input
  Index offset = 0;              ///< input and output are subviews, with this margin on each axis longer than 16
  Index stride = 1;
  Index dilation = 1;

  /// Sets one of the six options above from its text. Throws on an unknown name or value.
  void set(const std::string& option, const std::string& value);

  /// Stretches the array to `factor` times the elements, evenly over its long axes.
  void scale(double factor);

  Index element_bytes() const { return type == "f64" ? 8 : 4; }

  /// The samples by which filter axis i reaches below the array's first.
  Index low_reach(std::size_t i) const;

  Layout input() const;
  Layout output() const;
};

/// Reads a suite: a header, then `name type shape axes filter form [options]` with tabs between them. The options are
/// `name=value` pairs with spaces between them.
std::vector<Case> read_suite(const std::string& path);

/// The text of a suite that holds these cases.
std::string format_suite(const std::vector<Case>& cases);

/// The cases that a comma-separated list names, or all if it is empty. Throws on a name that no case has.
std::vector<Case> select(const std::vector<Case>& cases, const std::string& names);

/// The most taps of a case that runs with direct sums unless it is told otherwise.
inline constexpr Index most_direct_taps = 350;

struct Draw {
  int count = 0;
  unsigned seed = 1;
  Index bytes = 0;                     ///< an input has one to four times as many
  Index fewest_taps = 1;               ///< of the filter's box
  Index most_taps = most_direct_taps;  ///< at least 16, which is the smallest box of four axes
};

/// Draws cases, taking the kinds of problem in turn.
std::vector<Case> random_cases(const Draw& draw);

/// "7x4" for {7, 4} and 'x'.
std::string join(const Shape& shape, char separator);

/// The whole number in `text`. Throws, naming `what`, if it is something else or below `least`.
Index parse_index(const std::string& text, const std::string& what, Index least);

/// The position of `text` among `choices`. Throws, naming `what`, if it is not there.
int parse_choice(const std::string& text, const std::string& what, const std::vector<std::string>& choices);

}  // namespace bench
