#pragma once

#include "backends/devices/handle.hpp"
#include "backends/streams/stream_state.hpp"

namespace faltung::detail {

/// The memory of a GPU's Scratchpad. Freeing it would make the whole device wait, so it is used again instead.
class ScratchMemory {
 public:
  /// `gpu` must be current. The memory is cleared on return, and on no stream that could be capturing.
  explicit ScratchMemory(Device gpu);
  ~ScratchMemory();
  ScratchMemory(const ScratchMemory&) = delete;
  ScratchMemory& operator=(const ScratchMemory&) = delete;

  Scratchpad get() const;

  /// The work that may still touch the memory when this is destroyed, if any.
  Point last_use;

 private:
  DeviceState& context_;
  Handle memory_;
};

}  // namespace faltung::detail
