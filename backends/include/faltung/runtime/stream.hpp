#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>

#include <faltung/runtime/access.hpp>
#include <faltung/runtime/device.hpp>

namespace faltung {

class Event;
class Stream;
struct LaunchConfig;
template <class... Args>
class Kernel;

namespace detail {
class StreamState;
template <class T>
struct Argument;
}  // namespace detail

/// A stream's own device memory for kernels whose blocks must meet, as in a reduction.
struct Scratchpad {
  static constexpr std::size_t bytes = 1024;
  void* data = nullptr;           ///< `bytes` bytes, aligned to 256; a kernel may leave anything there
  unsigned* semaphore = nullptr;  ///< 0 whenever a kernel starts: one that counts on it sets it back
};

/// An ordered queue of work on one device, borrowed. It costs nothing to make or to copy, and must not be used once
/// the stream is gone. Calls enqueue and return the stream, so that they chain. What cannot be enqueued throws at once;
/// an error in running work sticks to the stream until `synchronize`, `idle` or `check` throws it.
class FALTUNG_API StreamRef {
 public:
  /// Borrows a `cudaStream_t` or `hipStream_t` of `device`, the default streams included, or the `native_handle` of a
  /// host Stream. With the host and a null handle, work runs at once on the calling thread.
  StreamRef(Device device, void* native) noexcept : device_(device), native_(native) {}

  /// A temporary Stream would be gone before its first use.
  StreamRef(Stream&&) = delete;

  Device device() const noexcept { return device_; }
  void* native_handle() const noexcept { return native_; }
  int priority() const;

  /// Whether work is being recorded into a graph instead of run.
  bool capturing() const;

  /// Copies between Buffers, spans and contiguous containers of one element type and size, wherever they live. They
  /// must not overlap. What is not a Buffer must stay alive until the copy is done, except that a GPU's stream has
  /// read a pageable source when this returns.
  template <class To, class From>
  requires detail::Copyable<To, From>
  const StreamRef& copy(To&& to, From&& from) const {
    return copy_region(detail::region_of(to), detail::region_of(from));
  }

  /// `copy` for plain addresses.
  const StreamRef& copy_bytes(void* to, const void* from, std::size_t bytes) const {
    return copy_region({to, bytes, nullptr}, {from, bytes, nullptr});
  }

  /// Sets each element, of 8 or 32 bits, to `value`.
  template <class To>
  requires detail::Copyable<To, To>
  const StreamRef& fill(To&& to, detail::element_t<To> value) const {
    static_assert(sizeof(value) == 1 || sizeof(value) == 4, "fill takes elements of 8 or 32 bits; zero takes any");
    std::conditional_t<sizeof(value) == 1, std::uint8_t, std::uint32_t> pattern;
    std::memcpy(&pattern, &value, sizeof(pattern));
    return fill_region(detail::region_of(to), pattern, sizeof(pattern));
  }

  /// Sets all bytes to 0.
  template <class To>
  requires detail::Copyable<To, To>
  const StreamRef& zero(To&& to) const { return fill_region(detail::region_of(to), 0, 1); }

  /// `fill` for a plain address.
  const StreamRef& fill_bytes(void* to, std::uint8_t value, std::size_t bytes) const {
    return fill_region({to, bytes, nullptr}, value, 1);
  }

  /// Launches a kernel. A Buffer stands for a pointer: it is read if the parameter points to const, otherwise written.
  /// Defined in module.hpp.
  template <class... Args>
  const StreamRef& launch(const Kernel<Args...>& kernel, const LaunchConfig& config,
                          std::type_identity_t<detail::Argument<Args>>... arguments) const;

  /// Calls `callback` on another thread after the work before it, and holds the work after it back. What it throws
  /// sticks to the stream. On a GPU's stream it must not call the vendor or this library.
  const StreamRef& then(std::function<void()> callback) const;

  /// Makes `event` stand for all work enqueued so far. It must be of this stream's device.
  const StreamRef& record(Event& event) const;

  /// Holds later work back until what `event` stands for now is done. The event may be of any device; for a host
  /// event, a GPU's stream waits on the calling thread.
  const StreamRef& wait(const Event& event) const;

  /// Blocks until all work is done, and throws the error that sticks to the stream, if any.
  const StreamRef& synchronize() const;

  /// Whether all work is done. Throws as `synchronize` does.
  bool idle() const;

  /// Throws the error that sticks to the stream, if any, without waiting.
  const StreamRef& check() const;

  /// The stream's scratchpad, made on first use. During a capture it is one of the graph's own.
  Scratchpad scratchpad() const;

  friend bool operator==(const StreamRef& a, const StreamRef& b) noexcept {
    return a.device_ == b.device_ && a.native_ == b.native_;
  }

 private:
  friend class Stream;
  friend class detail::StreamState;
  const StreamRef& copy_region(const detail::Region& to, const detail::Region& from) const;
  const StreamRef& fill_region(const detail::Region& to, std::uint32_t pattern, std::size_t width) const;

  Device device_;
  void* native_;
  detail::StreamState* known_state_ = nullptr;  ///< saves the look-up for a stream that a Stream owns
};

/// A stream that is owned. On a GPU it does not synchronise with the default stream; on the host it is a worker thread.
class FALTUNG_API Stream : public StreamRef {
 public:
  /// A smaller `priority` is more urgent; it is clamped to the device's `priorities`.
  explicit Stream(Device device, int priority = 0);

  /// Work that is enqueued still runs. The host and AMD's runtime wait for it here; NVIDIA's does not.
  ~Stream();

  /// The stream that was moved from becomes the host's calling-thread stream.
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;

 private:
  std::shared_ptr<detail::StreamState> state_;
};

/// The host stream that runs all work at once on the calling thread.
inline StreamRef calling_thread() noexcept { return {Device::host(), nullptr}; }

/// A blocking `StreamRef::copy`: it waits for the pending work on Buffers that it must, and is done when it returns.
template <class To, class From>
requires detail::Copyable<To, From>
void copy(To&& to, From&& from) { calling_thread().copy(to, from); }

/// A blocking `StreamRef::fill`.
template <class To>
requires detail::Copyable<To, To>
void fill(To&& to, detail::element_t<To> value) { calling_thread().fill(to, value); }

}  // namespace faltung
