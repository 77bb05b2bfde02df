// What the semantics say of each axis of a case. Like the reference, it shares no code with the library.
#pragma once

#include <stdexcept>
#include <vector>

#include "support/case.hpp"

namespace faltung::test {

/// One axis of the correlation that a case stands for. One that is not filtered has a single tap.
struct Line {
  Index samples = 0;
  int filter_axis = -1;
  Index taps = 1;
  Index anchor = 0;
  Index stride = 1;
  Index dilation = 1;
  Sides sides = {};
  Index low = 0;  ///< the samples that are added before the first, and after the last
  Index high = 0;

  Index outputs() const;
};

/// A Line for each axis of the input.
std::vector<Line> lines_of(const Case& c);

Indices expected_extents(const Case& c);

/// Where a sample of an extended line comes from: `sign` times sample `index`, or the fill if `sign` is 0.
struct Origin {
  Index index = 0;
  int sign = 1;
};

struct BeyondGhostSide : std::runtime_error {
  BeyondGhostSide() : std::runtime_error("an index folds beyond a ghost side") {}
};

/// Folds `index` into the line, one side at a time. Throws BeyondGhostSide.
Origin origin_of(Index index, const Line& line);

}  // namespace faltung::test
