#pragma once

#include <cstddef>

#include <faltung/runtime/buffer.hpp>

namespace faltung {

namespace detail {
FALTUNG_API Bytes reserved_bytes(Device device, std::size_t capacity);
FALTUNG_API void map_bytes(const Bytes& reserved, std::size_t size);
FALTUNG_API void grant_bytes(const Bytes& reserved, Device peer);
FALTUNG_API Bytes mapped_bytes(const Bytes& reserved);
}  // namespace detail

/// An array that grows and shrinks in place: its addresses are reserved once, and memory is mapped behind those in
/// use. Copies are the same array.
template <class T>
class GrowingBuffer {
 public:
  /// Reserves addresses for `capacity` elements, and no memory. Throws `unsupported` unless the device's properties
  /// have `virtual_memory`.
  GrowingBuffer(Device device, std::size_t capacity)
      : reserved_(detail::reserved_bytes(device, detail::checked_bytes(capacity, sizeof(T)))) {}

  /// Maps or unmaps memory at the end. The elements that stay keep their values and addresses; new ones are
  /// uninitialised. Shrinking waits for the pending work on the array, and Buffers taken before must not be used
  /// beyond the new size.
  void resize(std::size_t n) { detail::map_bytes(reserved_, detail::checked_bytes(n, sizeof(T))); }

  /// Lets another GPU read and write the array, now and as it grows.
  void grant_access(Device peer) { detail::grant_bytes(reserved_, peer); }

  /// The present elements, for copies, launches and convolutions.
  Buffer<T> buffer() const { return detail::Insider::make<Buffer<T>>(detail::mapped_bytes(reserved_)); }

  T* data() const noexcept { return static_cast<T*>(reserved_.data); }
  std::size_t size() const { return buffer().size(); }
  std::size_t capacity() const noexcept { return reserved_.size / sizeof(T); }

 private:
  detail::Bytes reserved_;
};

}  // namespace faltung
