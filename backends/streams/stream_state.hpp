#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <faltung/runtime/stream.hpp>

#include "backends/host/fork.hpp"

namespace faltung::detail {

/// Names a place in a stream: all the work that was enqueued when it was given out. Later places have larger tickets,
/// and 0 is before all work.
using Ticket = std::uint64_t;

/// What the runtime knows of one stream. It outlives the stream for as long as a Point names it, so it also is the
/// stream's identity: a new stream that gets an old handle gets a new state.
class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  /// Null for the calling thread, whose work is always done.
  static std::shared_ptr<StreamState> of(const StreamRef& stream);

  StreamState() = default;
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  virtual ~StreamState() = default;

  /// A ticket for the present place. It makes no vendor call, so it is safe after the stream is gone.
  virtual Ticket now() noexcept = 0;

  /// Whether the work up to `ticket` is known to be done. Never blocks.
  virtual bool reached(Ticket ticket) = 0;

  /// Blocks the calling thread until it is.
  virtual void block_until(Ticket ticket) = 0;

  /// Makes the later work of another stream wait for it.
  virtual void hold_back(StreamRef waiter, Ticket ticket) = 0;

  /// Does not let the work up to `ticket` outlast `owner`: by holding a copy if it can, and else by waiting.
  virtual void keep_until(Ticket ticket, const std::shared_ptr<void>& /*owner*/) { block_until(ticket); }

  // The rest may be called only while the stream is alive.

  /// Makes the tickets given out so far cheap and exact to wait for, if another stream is likely to.
  virtual void pin() noexcept = 0;

  virtual void then(std::function<void()> callback) = 0;
  virtual void synchronize() = 0;
  virtual bool idle() = 0;
  virtual int priority() = 0;
  virtual Scratchpad scratchpad() = 0;

  /// The owner lets go of the stream.
  virtual void close() noexcept = 0;

  /// Calls `work`, and keeps what it throws unless an earlier error is still unread.
  void run(const std::function<void()>& work) noexcept {
    try {
      work();
    } catch (...) {
      keep_error(std::current_exception());
    }
  }

  void keep_error(std::exception_ptr error) noexcept {
    const std::lock_guard lock(error_mutex_);
    if (!error_) error_ = std::move(error);
  }

  void throw_kept_error() {
    const std::lock_guard lock(error_mutex_);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  host::ForkSafeMutex error_mutex_;
  std::exception_ptr error_;
};

struct Point {
  std::shared_ptr<StreamState> stream;
  Ticket ticket = 0;
};

/// Work that must be done before some memory is reused: at most one point for each stream.
using Fences = std::vector<Point>;

inline void add_fence(Fences& fences, Point point) {
  if (!point.stream || point.ticket == 0) return;
  for (Point& fence : fences) {
    if (fence.stream != point.stream) continue;
    if (point.ticket > fence.ticket) fence.ticket = point.ticket;
    return;
  }
  fences.push_back(std::move(point));
}

}  // namespace faltung::detail
