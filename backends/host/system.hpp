#pragma once

#include <cstddef>

#include "backends/devices/handle.hpp"
#include "backends/vendor.hpp"

/// What the operating system does for `Device::host()`.
namespace faltung::detail::host {

DeviceProperties properties();
MemoryInfo memory_info();

/// Blocks until every host stream has done the work that it holds.
void synchronize_all_queues();

/// Whole pages, straight from the system.
Handle allocate(std::size_t bytes);

/// Pages that another process of this user can map for as long as they live, and the name to do it by.
Handle allocate_shared(std::size_t bytes, vendor::IpcBytes& name);
Handle open_shared(const vendor::IpcBytes& name, std::size_t bytes);

/// Virtual memory. Addresses and sizes are multiples of `page_bytes`.
std::size_t page_bytes();
Handle reserve(std::size_t bytes);
Handle map(void* address, std::size_t bytes);

}  // namespace faltung::detail::host
