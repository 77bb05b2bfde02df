// The tiles that measured best, as data.
#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "kernels/gpu/device/spec.hpp"

namespace faltung::detail::gpu {

/// How far apart two sizes are.
inline double octaves(double a, double b) { return std::abs(std::log2(a / b)); }

/// A kind of problem on a large array.
struct Kind {
  Walk walk = Walk::dense;
  int sample_bytes = 4;
  int sum_bytes = 4;
  /// Along the slowest and the fastest of the filtered axes besides x, or 0 where there are not that many; and along x.
  int taps_z = 0;
  int taps_y = 0;
  int taps_x = 1;
  int step = 1;       ///< the largest
  bool wide = false;  ///< a plane has more outputs than the device covers at once; only a few kinds have a row for that

  friend bool operator==(const Kind&, const Kind&) = default;
};

/// The tile for a large array. `design_kernel` fits it to the array and the device at hand.
struct Choice {
  bool streams = false;
  int threads_x = 32;
  int threads_y = 4;
  int columns = 4;
  int items = 1;
  int steps = 1;
  int stages = 1;
  int chunk = 1;     ///< the most output planes for one block
  int unrolled = 0;  ///< the most multiply-adds in the body of a loop over a box of taps

  friend bool operator==(const Choice&, const Choice&) = default;
};

struct TuningRow {
  Kind kind;
  Choice choice;
};

/// The table for an architecture such as "sm_90" or "gfx90a".
std::span<const TuningRow> tuning_table(std::string_view architecture);

/// The row whose Kind is most like `kind`.
const TuningRow& nearest_row(std::span<const TuningRow> table, const Kind& kind);

}  // namespace faltung::detail::gpu
