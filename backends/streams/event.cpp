#include <faltung/runtime/event.hpp>

#include <chrono>

#include "backends/streams/gpu_stream.hpp"
#include "backends/vendor.hpp"

namespace faltung {
namespace detail {

struct EventState {
  using Clock = std::chrono::steady_clock;

  /// What the event stands for. A recording is replaced and not changed while anybody else holds a part of it, so that
  /// a host stream that comes to its wait later still finds what it was told to wait for.
  struct Recording {
    std::shared_ptr<Handle> native;           // on a GPU
    Point point;                              // on the host
    std::shared_ptr<Clock::time_point> time;  // on the host, with timing
    bool made = false;
  };

  Recording recording() {
    const std::lock_guard lock(mutex);
    return last;
  }

  void await(const Recording& recording) const {
    const DeviceScope scope(device);
    if (recording.native) vendor::synchronize_event(recording.native->get());
    if (recording.point.stream) recording.point.stream->block_until(recording.point.ticket);
  }

  Device device;
  Timing timing = Timing::off;
  std::mutex mutex;
  Recording last;
};

}  // namespace detail

using detail::EventState;
namespace vendor = detail::vendor;

Event::Event(Device device, Timing timing) : state_(std::make_shared<EventState>()) {
  state_->device = device;
  state_->timing = timing;
  const DeviceScope scope(device);
  if (!device.is_host()) state_->last.native = detail::make_event(device, timing == Timing::on);
}

Device Event::device() const noexcept { return state_->device; }

void* Event::native_handle() const noexcept { return device().is_host() ? nullptr : state_->recording().native->get(); }

bool Event::ready() const {
  const DeviceScope scope(device());
  const EventState::Recording last = state_->recording();
  if (last.native) return vendor::event_ready(last.native->get());
  return !last.point.stream || last.point.stream->reached(last.point.ticket);
}

void Event::synchronize() const { state_->await(state_->recording()); }

double Event::seconds_since(const Event& start) const {
  const auto require = [](bool condition, const char* otherwise) {
    if (!condition) throw Error(ErrorCode::invalid_argument, std::string("seconds_since: ") + otherwise);
  };
  const EventState::Recording first = start.state_->recording(), second = state_->recording();
  require(start.device() == device(), "the events are of different devices");
  require(start.state_->timing == Timing::on && state_->timing == Timing::on, "an event was made without Timing::on");
  require(first.made && second.made, "an event was never recorded");
  state_->await(first);
  state_->await(second);
  if (device().is_host()) return std::chrono::duration<double>(*second.time - *first.time).count();
  const DeviceScope scope(device());
  return vendor::elapsed_seconds(first.native->get(), second.native->get());
}

const StreamRef& StreamRef::record(Event& event) const {
  EventState& state = *event.state_;
  if (state.device != device_) {
    throw Error(ErrorCode::invalid_argument,
                "record: the event is of " + to_string(state.device) + " and the stream of " + to_string(device_));
  }
  const DeviceScope scope(device_);
  const std::lock_guard lock(state.mutex);
  EventState::Recording next;
  next.made = true;
  if (device_.is_host()) {
    if (state.timing == Timing::on) {
      next.time = std::make_shared<EventState::Clock::time_point>();
      then([time = next.time] { *time = EventState::Clock::now(); });
    }
    if (const auto stream = detail::StreamState::of(*this)) next.point = {stream, stream->now()};
  } else {
    const bool is_held = state.last.native.use_count() > 1;
    next.native = is_held ? detail::make_event(device_, state.timing == Timing::on) : state.last.native;
    vendor::record_event(next.native->get(), native_);
  }
  state.last = std::move(next);
  return *this;
}

const StreamRef& StreamRef::wait(const Event& event) const {
  const EventState::Recording last = event.state_->recording();
  if (last.native) detail::wait_for_event(*this, event.device(), last.native);
  if (last.point.stream) last.point.stream->hold_back(*this, last.point.ticket);
  return *this;
}

}  // namespace faltung
