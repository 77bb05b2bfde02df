// The tiles that measured best, as data.
#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "kernels/gpu/device/spec.hpp"

namespace faltung::detail::gpu {

/// How far apart two sizes are.
inline double octaves(double a, double b) { return std::abs(std::log2(a / b)); }

/// What sets some problems apart from others with their taps. Only a few kinds have a row for one.
enum class Niche {
  none,
  wide,  ///< a plane has more outputs than the device covers at once
  /// The two below are 2-D filters that are faster if they stream. A row serves up to its taps along y.
  missing_samples,  ///< each row is tested for those once, and not by each thread that has outputs on it
  batch_inside,  ///< short rows lie far apart, so that a single tile shares their ends with blocks that run much later
};

/// A kind of problem on a large array.
struct Kind {
  Walk walk = Walk::dense;
  int sample_bytes = 4;
  int sum_bytes = 4;
  /// Along the slowest and the fastest of the filtered axes besides x, or 0 where there are not that many; and along x.
  int taps_z = 0;
  int taps_y = 0;
  int taps_x = 1;
  int step = 1;  ///< the largest
  Niche niche = Niche::none;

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
  // No row has these. See Spec and Blocking.
  bool along_x = false;
  int layers = 1;
  bool shares_x_pass = false;
  bool stacks_middle = true;

  friend bool operator==(const Choice&, const Choice&) = default;
};

struct TuningRow {
  Kind kind;
  Choice choice;
};

/// The table for an architecture such as "sm_90" or "gfx90a".
std::span<const TuningRow> tuning_table(std::string_view architecture);

/// The row whose Kind is most like `kind`, of those for its Niche. Null if there is none.
const TuningRow* nearest_row(std::span<const TuningRow> table, const Kind& kind);

}  // namespace faltung::detail::gpu
