// Gives the axes of a Problem their roles in a streaming kernel.
#pragma once

#include <optional>
#include <vector>

#include "kernels/gpu/device/arguments.hpp"

namespace faltung::detail::gpu {

/// A role that no axis takes has the default Axis, of extent 1.
struct Mapping {
  Axis x;
  Axis y;
  Axis z;
  std::vector<Axis> outer;  ///< fastest first
  int group = 1;            ///< the extent of the unfiltered axis that is merged into x

  /// The outputs of one row.
  Index width() const { return x.output_extent * group; }

  /// The most bytes, up to a sector, that divide the distances between all rows. It is 0 if rows are not contiguous.
  int input_alignment(int element_bytes) const;

  /// The widest access, of 16, 8 or 4 bytes, that is aligned in every row if it is in one. It is 0 if there is none, or
  /// if rows are not contiguous.
  int widest_load(int element_bytes) const;
  int widest_store(int element_bytes) const;

  /// Whether the rows of the output are contiguous, but lie apart, as between ghost cells.
  bool has_gaps() const;
};

/// With `streams`, z is the slowest filtered axis besides x, or else a batch of long rows. Gives nothing for a Problem
/// that no streaming kernel takes: one with too many axes, with a huge
/// reach, or with a bank along a long contiguous axis.
std::optional<Mapping> map_axes(const Problem& problem, bool streams);

/// The outputs along y or z fall into this many phases. Those of one phase read every `dilation`th sample, as an
/// undilated filter with the stride `phase_step` would.
Index phases_of(const Axis& axis);
int phase_step(const Axis& axis);

}  // namespace faltung::detail::gpu
