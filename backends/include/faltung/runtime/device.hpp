#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <faltung/runtime/error.hpp>

namespace faltung {

namespace detail {
struct DeviceIdentity;
class DeviceState;
}  // namespace detail

/// The facts of a device that never change. On the host a multiprocessor is a hardware thread, and the limits that
/// only a GPU has are 0.
struct DeviceProperties {
  std::string name;
  std::string architecture;  ///< what `compile` takes: "sm_90", "gfx90a:sramecc+:xnack-"; on the host, "x86_64"
  std::string pci_id;        ///< "0000:3b:00.0"
  int compute_major = 0;
  int compute_minor = 0;
  int driver_version = 0;  ///< in the vendor's own encoding
  bool ecc = false;
  std::size_t memory_bytes = 0;
  std::size_t l2_bytes = 0;
  int multiprocessors = 0;
  int warp_width = 0;
  int max_threads_per_block = 0;
  int max_threads_per_multiprocessor = 0;
  int registers_per_block = 0;
  int registers_per_multiprocessor = 0;
  std::size_t default_shared_bytes_per_block = 0;  ///< what a kernel may use without asking
  std::size_t shared_bytes_per_block = 0;          ///< the most that a launch may ask for
  std::size_t shared_bytes_per_multiprocessor = 0;
  std::array<int, 3> max_block = {};
  std::array<int, 3> max_grid = {};
  bool managed_memory = false;
  bool virtual_memory = false;
  bool reads_pageable_memory = false;  ///< kernels can read any host memory in place
};

/// A device's memory at one moment, all processes counted.
struct MemoryInfo {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
};

/// The priorities that a device's streams can have. A smaller number is more urgent, and 0 is the default.
struct PriorityRange {
  int least_urgent = 0;
  int most_urgent = 0;
};

/// The host, or one GPU in one context. A value as cheap as a pointer; the default one is the host. It stays good when
/// the context is reset, after which the objects that were made on it may only be destroyed.
class FALTUNG_API Device {
 public:
  constexpr Device() = default;

  static constexpr Device host() { return {}; }

  /// GPU `index` in its primary context, which the vendor's runtime and Kokkos use too. The context is made on first
  /// use. Throws `no_device`, with the reason, if there is no such GPU.
  static Device gpu(int index = 0);

  /// How many GPUs this build can use here. Never throws: where it is 0, `no_gpu_reason` says why.
  static int gpu_count() noexcept;

  /// Why `gpu_count` is 0; empty if it is not.
  static std::string no_gpu_reason();

  /// The GPU of an application's own `CUcontext`. It equals `gpu(i)` only if the context is the primary one.
  static Device adopt(void* context);

  bool is_host() const noexcept { return state_ == nullptr; }

  /// The vendor's number of the GPU; -1 for the host.
  int index() const noexcept;

  /// Read once, with no context. The reference stays valid for ever.
  const DeviceProperties& properties() const;

  MemoryInfo memory() const;
  PriorityRange priorities() const;

  /// The value of any `CUdevice_attribute` or `hipDeviceAttribute_t`.
  int attribute(int vendor_attribute) const;

  /// Blocks until all streams of the device have done the work that they hold.
  void synchronize() const;

  /// Whether kernels here could reach the memory of `peer`. A device reaches itself.
  bool can_access(Device peer) const;

  /// Lets kernels here reach the memory of `peer`; harmless if they already do. Throws `unsupported` if they cannot.
  void enable_access(Device peer) const;

  friend bool operator==(Device, Device) = default;

 private:
  friend struct detail::Insider;
  explicit constexpr Device(detail::DeviceIdentity* state) : state_(state) {}

  detail::DeviceIdentity* state_ = nullptr;
};

/// "host" or "GPU 0".
FALTUNG_API std::string to_string(Device device);

/// The GPU back end that was built in: "CUDA", "HIP", "HIP on NVIDIA", or "none".
FALTUNG_API std::string_view gpu_backend() noexcept;

/// Makes a GPU the calling thread's current one, for calls of vendor libraries, and puts back what was current before,
/// even if that was nothing. Scopes nest. The library's own calls need none. For the host it does nothing.
class FALTUNG_API DeviceScope {
 public:
  [[nodiscard]] explicit DeviceScope(Device device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  bool active_ = false;
  std::intptr_t previous_ = 0;
};

namespace detail {

/// The present life of a GPU's context, which is started if need be; null for the host. A reset gives it a new address,
/// so this, and not the Device, is the key under which to cache anything of the vendor's.
FALTUNG_API DeviceState* state_of(Device device);

}  // namespace detail

}  // namespace faltung
