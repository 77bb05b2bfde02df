#pragma once

#include <memory>

#include <faltung/runtime/stream.hpp>

namespace faltung {

namespace detail {
struct EventState;
}

/// Whether an event keeps the time at which it was reached. One that does not is cheaper.
enum class Timing { off, on };

/// A place in a stream, set by `StreamRef::record`. Copies are the same event. One that was never recorded is ready.
class FALTUNG_API Event {
 public:
  explicit Event(Device device, Timing timing = Timing::off);

  Device device() const noexcept;

  /// The `CUevent` or `hipEvent_t`, good until the next `record`; null on the host.
  void* native_handle() const noexcept;

  /// Whether the work before the event is done.
  bool ready() const;

  /// Blocks until it is.
  void synchronize() const;

  /// Waits for both events, and gives the time from `start` to this one. They must be of one device, keep time, and
  /// have been recorded.
  double seconds_since(const Event& start) const;

 private:
  friend class StreamRef;
  std::shared_ptr<detail::EventState> state_;
};

/// Measures the time that a stream takes over the work enqueued since the timer was made or restarted.
class Timer {
 public:
  explicit Timer(StreamRef stream)
      : stream_(stream), start_(stream.device(), Timing::on), stop_(stream.device(), Timing::on) {
    restart();
  }

  void restart() { stream_.record(start_); }

  /// Waits for the work enqueued so far. The timer runs on.
  double seconds() {
    stream_.record(stop_);
    return stop_.seconds_since(start_);
  }

 private:
  StreamRef stream_;
  Event start_;
  Event stop_;
};

}  // namespace faltung
