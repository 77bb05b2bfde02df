#pragma once

#include <cstddef>

#include <faltung/backends/device.hpp>

namespace faltung {

/// Where memory lives, and so who can reach it.
enum class MemorySpace {
  host,     ///< pageable: the host alone
  pinned,   ///< page-locked or registered: the host and the GPUs
  device,   ///< one GPU, and its peers
  managed,  ///< migrates to whoever touches it
};

/// What the driver knows of an address.
struct PointerInfo {
  MemorySpace space = MemorySpace::host;
  Device device;          ///< the GPU of device and managed memory; otherwise the host
  void* base = nullptr;   ///< the start of the vendor's allocation that holds the address; null for pageable memory
  std::size_t bytes = 0;  ///< the size of that allocation
};

/// Looks an address up. Under CUDA it starts no driver and makes no context; what no driver knows is pageable host
/// memory.
FALTUNG_API PointerInfo pointer_info(const void* pointer);

}  // namespace faltung
