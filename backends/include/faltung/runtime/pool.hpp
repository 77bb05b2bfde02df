#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include <faltung/runtime/stream.hpp>

namespace faltung {

namespace detail {
class PoolState;
}

struct PoolStatistics {
  std::size_t used_bytes = 0;      ///< handed out, after rounding
  std::size_t reserved_bytes = 0;  ///< taken from the device: used, or cached
  std::size_t peak_used_bytes = 0;
  std::size_t free_blocks = 0;
  std::size_t largest_free_bytes = 0;
  std::size_t requests = 0;            ///< allocations served so far
  std::size_t device_allocations = 0;  ///< how many of them had to go to the device
};

/// A stream-ordered cache over plain device allocations, which GPU-aware MPI and IPC accept. Memory that is released
/// can be handed out again at once, because whoever gets it is ordered after the work that may still use it. It
/// caches about one large allocation, and more only for requests that keep coming back. Copies are the same pool, and
/// it lives for as long as any of its Buffers.
class FALTUNG_API Pool {
 public:
  /// Every block is aligned to this, and its size rounded up to it.
  static constexpr std::size_t alignment = 256;

  /// A new, empty pool.
  explicit Pool(Device device);

  /// The pool that Buffers come from unless they are given another.
  static const Pool& of(Device device);

  Device device() const noexcept;

  /// Memory for work enqueued on `stream` from now on; null for 0 bytes. If the device or the cap has no room, the
  /// cache is given back and the request tried again before `out_of_memory` is thrown. A capturing stream is refused.
  void* allocate(StreamRef stream, std::size_t bytes) const;

  /// Takes memory back once the work enqueued on `stream` so far is done, without waiting for that. A pointer that is
  /// not a live allocation, as in a second release, throws `invalid_argument`.
  void release(StreamRef stream, void* pointer) const;

  /// Gives unused device allocations back, waiting for their last work, until at most `keep_bytes` are reserved or none
  /// is left.
  void trim(std::size_t keep_bytes = 0) const;

  /// Limits the reserved bytes, and trims to that. There is no limit at first.
  void set_cap(std::size_t bytes) const;
  std::size_t cap() const;

  /// While this is on, a copy, fill or launch with an address in released memory throws `invalid_argument`. It starts
  /// on in debug builds.
  void set_checks(bool on) const;

  PoolStatistics statistics() const;

 private:
  friend struct detail::Insider;
  std::shared_ptr<detail::PoolState> state_;
};

namespace detail {

/// Vouches that `stream` outlives this object. The Buffers of a borrowed stream that the thread releases meanwhile get
/// an event, so that another stream can have their memory without a wait for the whole device.
class FALTUNG_API MarkedReleases {
 public:
  [[nodiscard]] explicit MarkedReleases(std::optional<StreamRef> stream) noexcept;
  ~MarkedReleases();
  MarkedReleases(const MarkedReleases&) = delete;
  MarkedReleases& operator=(const MarkedReleases&) = delete;

 private:
  std::optional<StreamRef> stream_;
  std::uint64_t before_;
};

/// Throws if `pointer` lies in released memory of a pool whose checks are on. One atomic load if there is none.
FALTUNG_API void require_not_released(const void* pointer);

}  // namespace detail
}  // namespace faltung
