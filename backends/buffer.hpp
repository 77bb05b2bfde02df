#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <faltung/backends/pointer.hpp>
#include <faltung/backends/pool.hpp>
#include <faltung/backends/stream.hpp>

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

std::size_t checked_bytes(std::size_t count, std::size_t element_bytes);
Bytes pooled_bytes(StreamRef stream, std::size_t size, const Pool& pool);
Bytes pinned_bytes(Device device, std::size_t size);
Bytes managed_bytes(Device device, std::size_t size);
Bytes registered_bytes(Device device, void* data, std::size_t size);
Bytes borrowed_bytes(const void* data, std::size_t size);
Bytes shareable_bytes(Device device, std::size_t size);
Bytes opened_bytes(Device device, const IpcHandle& handle, std::size_t element_bytes);
Bytes sliced_bytes(const Bytes& whole, std::size_t first, std::size_t count, std::size_t element_bytes);
IpcHandle export_bytes(const Bytes& bytes);

/// To be called before work that touches `storage` is enqueued: makes `stream` wait for the other streams' last write,
/// and for their reads too if this is a write. Where there are none it makes no vendor call.
void note_use(StreamRef stream, Storage& storage, Access access);

/// To be called once that work is enqueued. It pins the use to this place in the stream; without it, others wait for
/// all that the stream holds when they ask, or for the whole device if the stream is borrowed.
void note_done(StreamRef stream, Storage& storage) noexcept;

/// What a piece of work does with the memory behind one address.
struct Touch {
  const void* pointer = nullptr;
  Storage* storage = nullptr;  ///< null if the memory is not a Buffer's
  Access access = Access::read;
};

/// `Use` for all the operands of one piece of work, at the price of one. `touches` must outlive it.
class Uses {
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
/// last of them does. That is safe while work on it is in flight, after its stream is gone, and after `main`.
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
  Buffer(Buffer&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Buffer& operator=(Buffer&& other) noexcept {
    bytes_ = std::exchange(other.bytes_, {});
    return *this;
  }

  /// `n` uninitialised elements on the stream's device, from its pool or from `pool`. The release is ordered after
  /// all work on `stream`, seen by the library or not.
  Buffer(StreamRef stream, std::size_t n) : Buffer(stream, n, Pool::of(stream.device())) {}
  Buffer(StreamRef stream, std::size_t n, const Pool& pool) : bytes_(detail::pooled_bytes(stream, bytes(n), pool)) {}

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

  IpcHandle export_ipc() const { return detail::export_bytes(bytes_); }

  /// Elements [first, first + n). Hazards are those of the whole Buffer.
  Buffer slice(std::size_t first, std::size_t n) const {
    return Buffer(detail::sliced_bytes(bytes_, first, n, sizeof(T)));
  }

  T* data() const noexcept { return static_cast<T*>(bytes_.data); }
  std::size_t size() const noexcept { return bytes_.size / sizeof(T); }
  std::size_t size_bytes() const noexcept { return bytes_.size; }
  bool empty() const noexcept { return bytes_.size == 0; }

  /// As `pointer_info` gives them: pinned memory is the host's.
  Device device() const noexcept { return bytes_.device; }
  MemorySpace space() const noexcept { return bytes_.space; }

  /// For the runtime itself.
  explicit Buffer(detail::Bytes bytes) noexcept : bytes_(std::move(bytes)) {}
  const detail::Bytes& untyped() const noexcept { return bytes_; }

 private:
  static std::size_t bytes(std::size_t n) { return detail::checked_bytes(n, sizeof(T)); }

  detail::Bytes bytes_;
};

namespace detail {

/// Null for a default-constructed Buffer.
template <class T>
const std::shared_ptr<Storage>& storage_of(const Buffer<T>& buffer) noexcept {
  return buffer.untyped().storage;
}

}  // namespace detail

/// Declares that the work enqueued on `stream` during this object's life, by a vendor library say, touches a Buffer.
/// It then takes part in hazard tracking as the library's own work does. The Buffer must outlive this object.
class Use {
 public:
  template <class T>
  Use(StreamRef stream, const Buffer<T>& buffer, Access access)
      : Use(stream, detail::storage_of(buffer).get(), access) {}

  /// For the library itself. A null `storage` does nothing.
  Use(StreamRef stream, detail::Storage* storage, Access access) : stream_(stream), storage_(storage) {
    if (storage_) detail::note_use(stream_, *storage_, access);
  }

  ~Use() {
    if (storage_) detail::note_done(stream_, *storage_);
  }

  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;

 private:
  StreamRef stream_;
  detail::Storage* storage_;
};

}  // namespace faltung
