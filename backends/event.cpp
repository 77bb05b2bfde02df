#include <faltung/backends/event.hpp>

#include <chrono>

#include <faltung/backends/detail/gpu_stream.h>
#include <faltung/backends/detail/vendor.h>

namespace faltung {
namespace detail {

struct EventState {
  using Clock = std::chrono::steady_clock;

  /// One recording on the host. Each has its own time, since an earlier one may still be waiting in its stream.
  struct Recording {
    Point point;
    std::shared_ptr<Clock::time_point> time;
  };

  Recording recording() {
    const std::lock_guard lock(mutex);
    return last;
  }

  Device device;
  Timing timing = Timing::off;
  std::shared_ptr<Handle> native;  // on a GPU
  std::atomic<bool> recorded = false;
  std::mutex mutex;
  Recording last;  // on the host
};

}  // namespace detail

using detail::EventState;
namespace vendor = detail::vendor;

Event::Event(Device device, Timing timing) : state_(std::make_shared<EventState>()) {
  state_->device = device;
  state_->timing = timing;
  const DeviceScope scope(device);
  if (!device.is_host()) state_->native = detail::make_event(device, timing == Timing::on);
}

Device Event::device() const noexcept { return state_->device; }

void* Event::native_handle() const noexcept { return state_->native ? state_->native->get() : nullptr; }

bool Event::ready() const {
  const DeviceScope scope(device());
  if (state_->native) return vendor::event_ready(native_handle());
  const detail::Point point = state_->recording().point;
  return !point.stream || point.stream->reached(point.ticket);
}

void Event::synchronize() const {
  const DeviceScope scope(device());
  if (state_->native) return vendor::synchronize_event(native_handle());
  const detail::Point point = state_->recording().point;
  if (point.stream) point.stream->block_until(point.ticket);
}

double Event::seconds_since(const Event& start) const {
  for (const Event* event : {&start, this}) {
    const char* const fault = event->device() != device()           ? "the events are of different devices"
                              : event->state_->timing != Timing::on ? "an event was made without Timing::on"
                              : !event->state_->recorded            ? "an event was never recorded"
                                                                    : nullptr;
    if (fault) throw Error(ErrorCode::invalid_argument, std::string("seconds_since: ") + fault);
  }
  const EventState::Recording first = start.state_->recording(), second = state_->recording();
  if (state_->native) {
    start.synchronize();
    synchronize();
    const DeviceScope scope(device());
    return vendor::elapsed_seconds(start.native_handle(), native_handle());
  }
  for (const detail::Point& point : {first.point, second.point})
    if (point.stream) point.stream->block_until(point.ticket);
  return std::chrono::duration<double>(*second.time - *first.time).count();
}

const StreamRef& StreamRef::record(Event& event) const {
  EventState& state = *event.state_;
  if (state.device != device_) {
    throw Error(ErrorCode::invalid_argument,
                "record: the event is of " + to_string(state.device) + " and the stream of " + to_string(device_));
  }
  if (state.native) {
    const DeviceScope scope(device_);
    vendor::record_event(state.native->get(), native_);
  } else {
    EventState::Recording recording;
    if (state.timing == Timing::on) {
      recording.time = std::make_shared<EventState::Clock::time_point>();
      then([time = recording.time] { *time = EventState::Clock::now(); });
    }
    if (const auto stream = detail::StreamState::of(*this)) recording.point = {stream, stream->now()};
    const std::lock_guard lock(state.mutex);
    state.last = std::move(recording);
  }
  state.recorded = true;
  return *this;
}

const StreamRef& StreamRef::wait(const Event& event) const {
  EventState& state = *event.state_;
  if (!state.native) {
    const detail::Point point = state.recording().point;
    if (point.stream) point.stream->hold_back(*this, point.ticket);
  } else if (device_.is_host() && native_) {
    // The worker looks at the event later, when it may have been recorded again: it gets a copy of its present state.
    const Stream relay(state.device);
    Event present(state.device);
    relay.wait(event).record(present);
    detail::wait_for_event(*this, state.device, present.state_->native);
  } else {
    detail::wait_for_event(*this, state.device, state.native);
  }
  return *this;
}

}  // namespace faltung
