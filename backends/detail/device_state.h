#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include <faltung/backends/device.hpp>
#include <faltung/backends/pool.hpp>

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
  std::mutex mutex_;
  std::optional<T> value_;
};

/// Raises `value` to at least `floor`.
inline void raise_to(std::atomic<std::uint64_t>& value, std::uint64_t floor) noexcept {
  for (auto seen = value.load(); seen < floor && !value.compare_exchange_weak(seen, floor);) {
  }
}

/// What stands behind a GPU's Device. It is never destroyed.
struct DeviceState {
  DeviceState(int gpu_index, void* own_context) : index(gpu_index), adopted_context(own_context) {}

  void* context();

  /// A stream of the library's own for blocking copies, which waits for no other. The device must be current.
  void* service_stream();

  const int index;
  void* const adopted_context;  ///< null for the primary one

  /// The last ticket that any stream of this device gave out, and the last that a device-wide wait has covered.
  std::atomic<std::uint64_t> clock = 0;
  std::atomic<std::uint64_t> finished = 0;

  Lazy<DeviceProperties> properties;
  Lazy<Pool> pool;
  Lazy<void*> primary_context;
  Lazy<void*> service;
};

/// The Device of a context that the driver names, without starting anything.
Device device_of(int index, void* context);

}  // namespace faltung::detail
