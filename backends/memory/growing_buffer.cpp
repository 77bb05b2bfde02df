#include <faltung/runtime/growing_buffer.hpp>

#include <algorithm>

#include "backends/host/system.hpp"
#include "backends/memory/storage.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {
namespace {

/// Reserved addresses, with memory behind a run of mappings from their start. Each growth adds one.
class Arena {
 public:
  Arena(Device device, std::size_t capacity)
      : device_(device), page_(device.is_host() ? host::page_bytes() : vendor::page_bytes(device.index())) {
    const std::size_t bytes = whole_pages(std::max<std::size_t>(capacity, 1));
    addresses_ = device.is_host() ? host::reserve(bytes)
                                  : Handle(device, vendor::reserve(bytes),
                                           [bytes](void* address) { vendor::unreserve(address, bytes); });
    if (!device.is_host()) users_.push_back(device.index());
  }

  std::byte* data() const { return static_cast<std::byte*>(addresses_.get()); }
  std::size_t size() const { return size_; }

  /// `last_work` is waited for before any memory goes.
  void resize(std::size_t size, const Fences& last_work) {
    const std::lock_guard lock(mutex_);
    if (size > mapped()) add_mapping(mapped(), whole_pages(size) - mapped());
    while (!mappings_.empty() && mappings_.back().offset >= size) {
      for (const Point& fence : last_work) fence.stream->block_until(fence.ticket);
      mappings_.pop_back();
    }
    size_ = size;
  }

  void grant(Device peer) {
    if (peer == device_) return;
    if (!peer.can_access(device_))
      throw Error(ErrorCode::unsupported, to_string(peer) + " cannot reach the memory of " + to_string(device_));
    const std::lock_guard lock(mutex_);
    if (mapped() > 0) vendor::grant(peer.index(), data(), mapped());
    users_.push_back(peer.index());
  }

 private:
  struct Mapping {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    Handle memory;
  };

  std::size_t whole_pages(std::size_t bytes) const { return (bytes + page_ - 1) / page_ * page_; }
  std::size_t mapped() const { return mappings_.empty() ? 0 : mappings_.back().offset + mappings_.back().bytes; }

  void add_mapping(std::size_t offset, std::size_t bytes) {
    void* const start = data() + offset;
    if (device_.is_host()) return mappings_.push_back({offset, bytes, host::map(start, bytes)});
    vendor::map(device_.index(), start, bytes);
    Handle memory(device_, start, [bytes](void* address) { vendor::unmap(address, bytes); });
    for (const int user : users_) vendor::grant(user, start, bytes);
    mappings_.push_back({offset, bytes, std::move(memory)});
  }

  const Device device_;
  const std::size_t page_;
  Handle addresses_;
  std::atomic<std::size_t> size_ = 0;
  std::mutex mutex_;
  std::vector<Mapping> mappings_;
  std::vector<int> users_;  // the GPUs that have access
};

struct GrowingStorage final : HeldStorage {
  GrowingStorage(Device device, const std::shared_ptr<Arena>& owned) : HeldStorage(device, owned), arena(*owned) {}
  Arena& arena;
};

Arena& arena_of(const Bytes& reserved) {
  if (!reserved.storage) throw Error(ErrorCode::invalid_argument, "the GrowingBuffer was moved from");
  return static_cast<GrowingStorage&>(*reserved.storage).arena;
}

}  // namespace

Bytes reserved_bytes(Device device, std::size_t capacity) {
  if (!device.properties().virtual_memory)
    throw Error(ErrorCode::unsupported, to_string(device) + " has no virtual memory management in this back end");
  const DeviceScope scope(device);
  const auto arena = std::make_shared<Arena>(device, capacity);
  return {std::make_shared<GrowingStorage>(device, arena), arena->data(), capacity, device,
          device.is_host() ? MemorySpace::host : MemorySpace::device};
}

void map_bytes(const Bytes& reserved, std::size_t size) {
  Arena& arena = arena_of(reserved);
  if (size > reserved.size) {
    throw Error(ErrorCode::invalid_argument, "resize: " + std::to_string(size) + " bytes are more than the " +
                                                 std::to_string(reserved.size) + " that were reserved");
  }
  const DeviceScope scope(reserved.device);
  arena.resize(size, reserved.storage->fences());
}

void grant_bytes(const Bytes& reserved, Device peer) {
  const DeviceScope scope(reserved.device);
  arena_of(reserved).grant(peer);
}

Bytes mapped_bytes(const Bytes& reserved) { return sliced_bytes(reserved, 0, arena_of(reserved).size(), 1); }

}  // namespace faltung::detail
