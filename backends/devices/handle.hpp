#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "backends/devices/device_state.hpp"
#include "backends/devices/faults.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {

/// Comes before any call that may start the vendor's runtime. A child that is forked later keeps out of it.
void note_vendor_start() noexcept;

/// Whether the vendor's library can no longer clean up or wait: late in the process's exit, or in a forked child.
bool vendor_is_gone() noexcept;

/// Runs clean-up work in `context`, which is null for the host. Its errors have nowhere to go, and at exit it is left
/// to the system. After a reset it is not run: the vendor may have given its handles to others.
template <class Work>
void quietly(DeviceState* context, Work&& work) noexcept {
  if (context && (vendor_is_gone() || !context->lives())) return;
  const FaultPause pause;
  try {
    std::optional<ContextScope> scope;
    if (context) scope.emplace(*context);
    work();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a device's fault surfaces at the next synchronisation
  }
}

/// Owns one handle or address that a vendor or the system has just given.
class Handle {
 public:
  Handle() = default;
  Handle(Device device, void* value, std::function<void(void*)> release) noexcept
      : context_(last_state_of(device)), value_(value), release_(std::move(release)) {
    if (value_) count_handles(+1);
  }

  Handle(Handle&& other) noexcept { swap(other); }
  Handle& operator=(Handle&& other) noexcept {
    Handle(std::move(other)).swap(*this);
    return *this;
  }

  ~Handle() {
    if (!value_) return;
    quietly(context_, [&] { release_(value_); });
    count_handles(-1);
  }

  void* get() const noexcept { return value_; }
  explicit operator bool() const noexcept { return value_ != nullptr; }

 private:
  void swap(Handle& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(value_, other.value_);
    release_.swap(other.release_);
  }

  DeviceState* context_ = nullptr;
  void* value_ = nullptr;
  std::function<void(void*)> release_;
};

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
