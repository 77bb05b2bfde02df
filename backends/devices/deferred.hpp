#pragma once

#include "backends/vendor.hpp"

namespace faltung::detail {

/// What the vendor hands back on a thread of its own: a stream's callback, or what a graph kept. That thread may not
/// call the vendor, as a destructor might, so it only calls `retire`.
struct Deferred : vendor::Callback {
  Deferred() = default;
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;
  virtual ~Deferred() = default;

  /// Leaves this object, which came from `new`, to `destroy_retired`.
  void retire() noexcept;

  Deferred* next = nullptr;
};

/// Destroys all that has been retired. The caller holds no mutex of the runtime.
void destroy_retired() noexcept;

}  // namespace faltung::detail
