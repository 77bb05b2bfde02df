#include <faltung/runtime/buffer.hpp>

#include <limits>
#include <optional>

#include "backends/host/system.hpp"
#include "backends/memory/storage.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {
namespace {

/// `IpcHandle::kind`: far from 0, so that a handle that was never filled in is refused.
constexpr std::uint64_t host_ipc = 0x66616c74'686f7374, gpu_ipc = 0x66616c74'00677075;

/// Host memory with the name by which other processes open it.
struct SharedHostStorage final : HeldStorage {
  using HeldStorage::HeldStorage;
  const void* base = nullptr;
  vendor::IpcBytes name = {};
};

/// The caller may free its memory as soon as the Buffer has gone, so no graph may keep it page-locked for longer.
struct RegisteredStorage final : HeldStorage {
  using HeldStorage::HeldStorage;
  bool owns_memory() const override { return false; }
};

/// `device` gave the memory. Pinned memory then counts as the host's.
Bytes held(Handle memory, std::size_t size, Device device, MemorySpace space) {
  void* const data = memory.get();
  const Device place = space == MemorySpace::pinned ? Device::host() : device;
  return {std::make_shared<HeldStorage>(device, std::make_shared<Handle>(std::move(memory))), data, size, place, space};
}

Bytes host_bytes(std::size_t size) {
  return held(size > 0 ? host::allocate(size) : Handle(), size, Device::host(), MemorySpace::host);
}

std::size_t distance(const void* from, const void* to) {
  return static_cast<std::size_t>(static_cast<const std::byte*>(to) - static_cast<const std::byte*>(from));
}

void require_memory(const char* caller, const void* data, std::size_t size) {
  if (!data && size > 0) throw Error(ErrorCode::invalid_argument, std::string(caller) + ": the pointer is null");
}

}  // namespace

std::size_t checked_bytes(std::size_t count, std::size_t element_bytes) {
  if (element_bytes > 0 && count > std::numeric_limits<std::ptrdiff_t>::max() / element_bytes) {
    throw Error(ErrorCode::out_of_memory, std::to_string(count) + " elements of " + std::to_string(element_bytes) +
                                              " bytes are more than the address space holds");
  }
  return count * element_bytes;
}

Bytes pinned_bytes(Device device, std::size_t size) {
  if (device.is_host()) return host_bytes(size);
  const DeviceScope scope(device);
  return held({device, size > 0 ? vendor::allocate_pinned(size) : nullptr, vendor::deallocate_pinned}, size, device,
              MemorySpace::pinned);
}

Bytes managed_bytes(Device device, std::size_t size) {
  if (device.is_host()) return host_bytes(size);
  if (!device.properties().managed_memory)
    throw Error(ErrorCode::unsupported, to_string(device) + " has no managed memory");
  const DeviceScope scope(device);
  return held({device, size > 0 ? vendor::allocate_managed(size) : nullptr, vendor::deallocate}, size, device,
              MemorySpace::managed);
}

Bytes registered_bytes(Device device, void* data, std::size_t size) {
  require_memory("Buffer::registered", data, size);
  std::shared_ptr<Handle> lock;
  if (!device.is_host() && size > 0) {
    const DeviceScope scope(device);
    vendor::register_host(data, size);
    lock = std::make_shared<Handle>(device, data, vendor::unregister_host);
  }
  return {std::make_shared<RegisteredStorage>(lock ? device : Device::host(), lock), data, size, Device::host(),
          lock ? MemorySpace::pinned : MemorySpace::host};
}

Bytes borrowed_bytes(const void* data, std::size_t size) {
  require_memory("Buffer::borrowed", data, size);
  require_not_released(data);
  const PointerInfo where = pointer_info(data);
  return {std::make_shared<Storage>(), const_cast<void*>(data), size, where.device, where.space};
}

Bytes shareable_bytes(Device device, std::size_t size) {
  if (size == 0) throw Error(ErrorCode::invalid_argument, "Buffer::shareable: the size is 0");
  if (!device.is_host()) {
    const DeviceScope scope(device);
    // The driver packs smaller allocations together, and would export them together.
    constexpr std::size_t page = std::size_t{2} << 20;
    return held({device, vendor::allocate((size + page - 1) / page * page), vendor::deallocate}, size, device,
                MemorySpace::device);
  }
  vendor::IpcBytes name = {};
  const auto memory = std::make_shared<Handle>(host::allocate_shared(size, name));
  const auto storage = std::make_shared<SharedHostStorage>(device, memory);
  storage->base = memory->get();
  storage->name = name;
  return {storage, memory->get(), size, device, MemorySpace::host};
}

IpcHandle export_bytes(const Bytes& bytes) {
  if (bytes.size == 0) throw Error(ErrorCode::invalid_argument, "export_ipc: the Buffer is empty");
  if (const auto* shared = dynamic_cast<const SharedHostStorage*>(bytes.storage.get()))
    return {shared->name, distance(shared->base, bytes.data), bytes.size, host_ipc};
  if (bytes.space != MemorySpace::device)
    throw Error(ErrorCode::unsupported, "export_ipc: only device memory and Buffer::shareable can be exported");
  void* const base = pointer_info(bytes.data).base;
  const DeviceScope scope(bytes.device);
  return {vendor::export_memory(base), distance(base, bytes.data), bytes.size, gpu_ipc};
}

Bytes opened_bytes(Device device, const IpcHandle& handle, std::size_t element_bytes) {
  if (handle.kind != (device.is_host() ? host_ipc : gpu_ipc))
    throw Error(ErrorCode::invalid_argument, "open_ipc: this is not a handle of memory on " + to_string(device));
  if (handle.bytes % element_bytes != 0) {
    throw Error(ErrorCode::invalid_argument, "open_ipc: " + std::to_string(handle.bytes) +
                                                 " bytes are not whole elements of " + std::to_string(element_bytes));
  }
  const std::size_t end = checked_bytes(handle.offset, 1) + checked_bytes(handle.bytes, 1);
  const DeviceScope scope(device);
  const Bytes whole = device.is_host() ? held(host::open_shared(handle.allocation, end), end, device, MemorySpace::host)
                                       : held({device, vendor::open_memory(handle.allocation), vendor::close_memory},
                                              end, device, MemorySpace::device);
  return sliced_bytes(whole, handle.offset, handle.bytes, 1);
}

Bytes sliced_bytes(const Bytes& whole, std::size_t first, std::size_t count, std::size_t element_bytes) {
  const std::size_t size = whole.size / element_bytes;
  if (first > size || count > size - first) {
    throw Error(ErrorCode::invalid_argument, "slice: " + std::to_string(count) + " elements from " +
                                                 std::to_string(first) + " are not within " + std::to_string(size));
  }
  Bytes part = whole;
  part.data = static_cast<std::byte*>(whole.data) + first * element_bytes;
  part.size = count * element_bytes;
  return part;
}

}  // namespace faltung::detail
