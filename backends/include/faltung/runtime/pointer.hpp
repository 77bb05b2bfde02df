#pragma once

#include <cstddef>

#include <faltung/runtime/device.hpp>

namespace faltung {

/// Where memory lives, and so who can reach it.
enum class MemorySpace {
  host,     ///< pageable: the host, and a GPU that `reads_pageable_memory`
  pinned,   ///< page-locked or registered: the host and the GPUs
  device,   ///< one GPU, and its peers
  managed,  ///< migrates to whoever touches it
};

/// What the driver knows of an address.
struct PointerInfo {
  MemorySpace space = MemorySpace::host;
  Device device;          ///< the GPU of device and managed memory, in the context that made it; otherwise the host
  void* base = nullptr;   ///< the start of the vendor's allocation that holds the address; null for pageable memory
  std::size_t bytes = 0;  ///< the size of that allocation
};

/// Looks an address up. Under CUDA it starts no driver and makes no context; what no driver knows is pageable host
/// memory.
FALTUNG_API PointerInfo pointer_info(const void* pointer);

namespace detail {

/// Whether work on `device` can use memory of `space`, which is `owner`'s. If that takes peer access, it is enabled.
FALTUNG_API bool gain_access(Device device, MemorySpace space, Device owner);

/// Where a vendor's stream runs, which may be in an application's own context. `memory` is the Device of the arrays
/// that it is to work on. If that is the host, so is the result, unless there is a stream and GPUs can read host memory
/// in place.
FALTUNG_API Device device_of_stream(void* stream, Device memory);

}  // namespace detail
}  // namespace faltung
