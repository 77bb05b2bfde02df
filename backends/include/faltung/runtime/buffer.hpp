#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <faltung/runtime/pointer.hpp>
#include <faltung/runtime/pool.hpp>
#include <faltung/runtime/stream.hpp>

namespace faltung {

/// Names a Buffer to another process on this node. Plain bytes: send it by any means.
struct IpcHandle {
  std::array<std::byte, 64> allocation = {};
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t kind = 0;
};

namespace detail {

/// A Buffer without its type.
struct Bytes {
  std::shared_ptr<Storage> storage;
  void* data = nullptr;
  std::size_t size = 0;
  Device device;
  MemorySpace space = MemorySpace::host;
};

FALTUNG_API std::size_t checked_bytes(std::size_t count, std::size_t element_bytes);
FALTUNG_API Bytes pooled_bytes(StreamRef stream, std::size_t size, const Pool& pool);
FALTUNG_API Bytes pinned_bytes(Device device, std::size_t size);
FALTUNG_API Bytes managed_bytes(Device device, std::size_t size);
FALTUNG_API Bytes registered_bytes(Device device, void* data, std::size_t size);
FALTUNG_API Bytes borrowed_bytes(const void* data, std::size_t size);
FALTUNG_API Bytes shareable_bytes(Device device, std::size_t size);
FALTUNG_API Bytes opened_bytes(Device device, const IpcHandle& handle, std::size_t element_bytes);
FALTUNG_API Bytes sliced_bytes(const Bytes& whole, std::size_t first, std::size_t count, std::size_t element_bytes);
FALTUNG_API IpcHandle export_bytes(const Bytes& bytes);

/// To be called before work that touches `storage` is enqueued: makes `stream` wait for the other streams' last write,
/// and for their reads too if this is a write. Where there are none it makes no vendor call.
FALTUNG_API void note_use(StreamRef stream, Storage& storage, Access access);

/// To be called once that work is enqueued. It pins the use to this place in the stream; without it, others wait for
/// all that the stream holds when they ask, or for the whole device if the stream is borrowed.
FALTUNG_API void note_done(StreamRef stream, Storage& storage) noexcept;

/// What a piece of work does with the memory behind one address.
struct Touch {
  const void* pointer = nullptr;
  Storage* storage = nullptr;  ///< null if the memory is not a Buffer's
  Access access = Access::read;
};

/// `Use` for a Storage. A null one does nothing.
class StorageUse {
 public:
  [[nodiscard]] StorageUse(StreamRef stream, Storage* storage, Access access) : stream_(stream), storage_(storage) {
    if (storage_) note_use(stream_, *storage_, access);
  }
  ~StorageUse() {
    if (storage_) note_done(stream_, *storage_);
  }
  StorageUse(const StorageUse&) = delete;
  StorageUse& operator=(const StorageUse&) = delete;

 private:
  StreamRef stream_;
  Storage* storage_;
};

/// `Use` for all the operands of one piece of work, at the price of one. `touches` must outlive it.
class FALTUNG_API Uses {
 public:
  Uses(StreamRef stream, std::span<const Touch> touches);
  ~Uses();
  Uses(const Uses&) = delete;
  Uses& operator=(const Uses&) = delete;

 private:
  StreamRef stream_;
  std::span<const Touch> touches_;
  std::shared_ptr<StreamState> state_;
};

}  // namespace detail

/// An array in some memory space, with shared ownership: copies and slices are the same memory, which goes when the
/// last of them does. That is safe while work on it is in flight, after its stream is gone, and after `main`. A
/// graph that has captured work on it is one more owner.
///
/// A Buffer remembers its last write and the reads since. A copy, fill, launch or convolution on another stream waits
/// for those that conflict with it, so no events are needed. For work that the library does not see, there is `Use`.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer's elements are copied as bytes");

 public:
  using value_type = std::remove_const_t<T>;

  Buffer() = default;
  Buffer(const Buffer&) = default;
  Buffer& operator=(const Buffer&) = default;
  Buffer(Buffer&& other) noexcept : state_(std::exchange(other.state_, {})) {}
  Buffer& operator=(Buffer&& other) noexcept {
    state_ = std::exchange(other.state_, {});
    return *this;
  }

  /// `n` uninitialised elements on the stream's device, from its pool or from `pool`. The release is ordered after
  /// all work on `stream`, seen by the library or not.
  Buffer(StreamRef stream, std::size_t n) : Buffer(stream, n, Pool::of(stream.device())) {}
  Buffer(StreamRef stream, std::size_t n, const Pool& pool) : state_(detail::pooled_bytes(stream, bytes(n), pool)) {}

  /// The same, set to zero in stream order.
  static Buffer zeroed(StreamRef stream, std::size_t n) {
    Buffer buffer(stream, n);
    stream.zero(buffer);
    return buffer;
  }

  /// Page-locked host memory, which `device` copies to and from without blocking. The kinds from here on are not
  /// pooled, and their release waits for their last use. For the host, this and the next two are ordinary memory.
  static Buffer pinned(Device device, std::size_t n) { return Buffer(detail::pinned_bytes(device, bytes(n))); }

  /// Memory that migrates between the host and `device`.
  static Buffer managed(Device device, std::size_t n) { return Buffer(detail::managed_bytes(device, bytes(n))); }

  /// The caller's host memory, page-locked for the life of the Buffer, which it must outlive.
  static Buffer registered(Device device, std::span<T> memory) {
    return Buffer(detail::registered_bytes(device, memory.data(), memory.size_bytes()));
  }

  /// The caller's memory in any space, which must outlive the work on it. Its release does not wait.
  static Buffer borrowed(T* data, std::size_t n) { return Buffer(detail::borrowed_bytes(data, bytes(n))); }

  /// An allocation of its own for `export_ipc`. On a GPU a pooled Buffer can be exported too, but that shows the other
  /// process its neighbours in the pool.
  static Buffer shareable(Device device, std::size_t n) { return Buffer(detail::shareable_bytes(device, bytes(n))); }

  /// Maps what another process exported, and keeps alive until this is gone. Hazards are not tracked across processes.
  static Buffer open_ipc(Device device, const IpcHandle& handle) {
    return Buffer(detail::opened_bytes(device, handle, sizeof(T)));
  }

  IpcHandle export_ipc() const { return detail::export_bytes(state_); }

  /// Elements [first, first + n). Hazards are those of the whole Buffer.
  Buffer slice(std::size_t first, std::size_t n) const {
    return Buffer(detail::sliced_bytes(state_, first, n, sizeof(T)));
  }

  T* data() const noexcept { return static_cast<T*>(state_.data); }
  std::size_t size() const noexcept { return state_.size / sizeof(T); }
  std::size_t size_bytes() const noexcept { return state_.size; }
  bool empty() const noexcept { return state_.size == 0; }

  /// As `pointer_info` gives them: pinned memory is the host's.
  Device device() const noexcept { return state_.device; }
  MemorySpace space() const noexcept { return state_.space; }

 private:
  friend struct detail::Insider;
  explicit Buffer(detail::Bytes bytes) noexcept : state_(std::move(bytes)) {}

  static std::size_t bytes(std::size_t n) { return detail::checked_bytes(n, sizeof(T)); }

  detail::Bytes state_;
};

namespace detail {

/// Null for a default-constructed Buffer.
template <class T>
const std::shared_ptr<Storage>& storage_of(const Buffer<T>& buffer) noexcept {
  return state_of(buffer).storage;
}

}  // namespace detail

/// Declares that the work enqueued on `stream` during this object's life, by a vendor library say, touches a Buffer.
/// It then takes part in hazard tracking as the library's own work does. The Buffer must outlive this object.
class Use {
 public:
  template <class T>
  [[nodiscard]] Use(StreamRef stream, const Buffer<T>& buffer, Access access)
      : use_(stream, detail::storage_of(buffer).get(), access) {}

 private:
  detail::StorageUse use_;
};

}  // namespace faltung
