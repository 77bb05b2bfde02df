#pragma once

#include <functional>
#include <utility>

#include <faltung/backends/detail/faults.h>
#include <faltung/backends/device.hpp>

namespace faltung::detail {

/// Whether the process is so far into its exit that the vendor's library may have been torn down.
bool vendor_is_gone() noexcept;

/// Runs clean-up work with `device` current. Its errors have nowhere to go, and at exit it is left to the system.
template <class Work>
void quietly(Device device, Work&& work) noexcept {
  if (!device.is_host() && vendor_is_gone()) return;
  const FaultPause pause;
  try {
    const DeviceScope scope(device);
    work();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a device's fault surfaces at the next synchronisation
  }
}

/// Owns one handle or address that a vendor or the system gave.
class Handle {
 public:
  Handle() = default;
  Handle(Device device, void* value, std::function<void(void*)> release) noexcept
      : device_(device), value_(value), release_(std::move(release)) {
    if (value_) count_handles(+1);
  }

  Handle(Handle&& other) noexcept { swap(other); }
  Handle& operator=(Handle&& other) noexcept {
    Handle(std::move(other)).swap(*this);
    return *this;
  }

  ~Handle() {
    if (!value_) return;
    quietly(device_, [&] { release_(value_); });
    count_handles(-1);
  }

  void* get() const noexcept { return value_; }
  explicit operator bool() const noexcept { return value_ != nullptr; }

 private:
  void swap(Handle& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(value_, other.value_);
    release_.swap(other.release_);
  }

  Device device_;
  void* value_ = nullptr;
  std::function<void(void*)> release_;
};

/// An object that is never destroyed, so that static objects of the application can use it until the very end.
template <class T>
T& immortal() {
  static T* const object = new T();
  return *object;
}

}  // namespace faltung::detail
