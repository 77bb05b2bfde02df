// How far a filter reaches beyond a block.
#pragma once

#include <faltung/detail/list.hpp>

namespace faltung {

/// The samples around a block that the sums of its outputs read: the ghost cells that it needs.
struct Halo {
  /// For each axis of the input: the width before the block's first sample, and after its last. Both are 0 on an axis
  /// that is not filtered. They depend on the taps, the anchor and the dilation, and not on the boundaries.
  Indices low;
  Indices high;
  /// Whether a sum reads samples that lie beyond the block on several axes at once. A star reads faces alone.
  bool corners = false;

  friend bool operator==(const Halo&, const Halo&) = default;
};

namespace detail {

struct Canonical;

/// `weights` are the call's packed ones on the host, or null if it has no outputs.
FALTUNG_API Halo halo_of(const Canonical& canonical, const void* weights);

}  // namespace detail
}  // namespace faltung
