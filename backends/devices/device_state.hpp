#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include <faltung/runtime/device.hpp>
#include <faltung/runtime/pool.hpp>

#include "backends/host/fork.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {

/// A value that is made on first use. If that throws, the next use tries again.
template <class T>
class Lazy {
 public:
  template <class Make>
  T& get(Make&& make) {
    if (!made_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(make());
      made_.store(true, std::memory_order_release);
    }
    return *value_;
  }

 private:
  std::atomic<bool> made_ = false;
  host::ForkSafeMutex mutex_;
  std::optional<T> value_;
};

/// Raises `value` to at least `floor`.
inline void raise_to(std::atomic<std::uint64_t>& value, std::uint64_t floor) noexcept {
  for (auto seen = value.load(); seen < floor && !value.compare_exchange_weak(seen, floor);) {
  }
}

/// One life of a GPU's context, from its start to a reset. Whatever the vendor hands out belongs to one. It is never
/// destroyed, so its address is never that of another.
class DeviceState {
 public:
  DeviceState(int gpu_index, vendor::Context started) : index(gpu_index), context(started) {}

  /// Asks the vendor whether this life goes on.
  bool lives() noexcept;

  /// Throws if it has been seen to end. It makes no vendor call.
  void require_not_lost() const;

  /// Blocks until the work of all tickets so far is done, and breaks no capture. The device must be current.
  void drain();

  /// A stream of the library's own for blocking copies, which waits for no other. The device must be current.
  void* service_stream();

  const int index;
  const vendor::Context context;

  /// The last ticket that any stream of this device gave out, and the last that a device-wide wait has covered.
  std::atomic<std::uint64_t> clock = 0;
  std::atomic<std::uint64_t> finished = 0;

  Lazy<Pool> pool;

 private:
  std::atomic<bool> lost_ = false;
  Lazy<void*> service_;
};

/// The last result of `state_of`, with no vendor call. Null for the host.
DeviceState* last_state_of(Device device) noexcept;

/// A DeviceScope for the runtime's own calls, which leave the context as it is: one vendor call where that takes three.
class ContextScope {
 public:
  [[nodiscard]] explicit ContextScope(const DeviceState& state)
      : entry_((state.require_not_lost(), vendor::enter(state.index, state.context.handle))) {}
  ~ContextScope() {
    if (entry_.switched) vendor::leave(entry_.previous);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  vendor::Entry entry_;
};

}  // namespace faltung::detail
