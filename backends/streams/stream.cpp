#include <faltung/runtime/stream.hpp>

#include <algorithm>

#include <faltung/runtime/buffer.hpp>

#include "backends/devices/device_state.hpp"
#include "backends/host/queue.hpp"
#include "backends/streams/gpu_stream.hpp"
#include "backends/vendor.hpp"

namespace faltung {
namespace detail {

std::shared_ptr<StreamState> StreamState::of(const StreamRef& stream) {
  if (stream.known_state_) return stream.known_state_->shared_from_this();
  if (!stream.device_.is_host()) return GpuStream::find(stream.device_, stream.native_);
  return stream.native_ ? static_cast<host::Queue*>(stream.native_)->shared_from_this() : nullptr;
}

namespace {

/// The GPU that is to move this memory; the host if it can do so itself.
Device mover_of(const void* pointer) { return pointer_info(pointer).device; }

bool is_pageable(const void* pointer) { return pointer_info(pointer).space == MemorySpace::host; }

/// Enqueues on the service stream of `gpu`, and waits.
template <class Enqueue>
void run_blocking(Device gpu, Enqueue enqueue) {
  const DeviceScope scope(gpu);
  void* const service = last_state_of(gpu)->service_stream();
  enqueue(service);
  vendor::synchronize_stream(service);
}

void copy_from_host_thread(Device mover, void* to, const void* from, std::size_t bytes) {
  if (mover.is_host()) {
    std::memcpy(to, from, bytes);
  } else {
    run_blocking(mover, [&](void* stream) { vendor::copy(stream, to, from, bytes); });
  }
}

void fill_from_host_thread(Device mover, void* to, std::uint32_t pattern, std::size_t width, std::size_t bytes) {
  if (!mover.is_host()) {
    run_blocking(mover, [&](void* stream) { vendor::fill(stream, to, pattern, width, bytes / width); });
  } else if (width == 1) {
    std::memset(to, static_cast<int>(pattern), bytes);
  } else {
    for (std::size_t at = 0; at < bytes; at += sizeof(pattern))
      std::memcpy(static_cast<std::byte*>(to) + at, &pattern, sizeof(pattern));
  }
}

void validate_copy(const Region& to, const Region& from) {
  if (to.bytes != from.bytes) {
    throw Error(ErrorCode::invalid_argument, "copy: the destination has " + std::to_string(to.bytes) +
                                                 " bytes and the source " + std::to_string(from.bytes));
  }
  if (to.bytes == 0) return;
  if (!to.data || !from.data)
    throw Error(ErrorCode::invalid_argument, to.data ? "copy: the source is null" : "copy: the destination is null");
  const auto a = reinterpret_cast<std::uintptr_t>(to.data), b = reinterpret_cast<std::uintptr_t>(from.data);
  if (std::max(a, b) - std::min(a, b) < to.bytes)
    throw Error(ErrorCode::invalid_argument, "copy: the source and the destination overlap");
}

}  // namespace
}  // namespace detail

using detail::StreamState;
namespace vendor = detail::vendor;

int StreamRef::priority() const {
  const auto state = StreamState::of(*this);
  return state ? state->priority() : 0;
}

bool StreamRef::capturing() const {
  if (device_.is_host()) return false;
  const detail::ContextScope scope(*detail::state_of(device_));
  return vendor::capture_id(native_).has_value();
}

const StreamRef& StreamRef::copy_region(const detail::Region& to, const detail::Region& from) const {
  detail::validate_copy(to, from);
  if (to.bytes == 0) return *this;
  void* const target = const_cast<void*>(to.data);
  const detail::Touch touches[] = {{from.data, from.storage, Access::read}, {to.data, to.storage, Access::write}};

  if (device_.is_host()) {
    Device mover = detail::mover_of(to.data);
    if (mover.is_host()) mover = detail::mover_of(from.data);
    const detail::Uses uses(*this, touches);
    return then([=] { detail::copy_from_host_thread(mover, target, from.data, from.bytes); });
  }

  const DeviceScope scope(device_);
  if (capturing() && (detail::is_pageable(from.data) || detail::is_pageable(to.data)))
    throw Error(ErrorCode::unsupported, "copy: pageable host memory cannot be captured in a graph; use pinned memory");
  const bool may_read_late = device_.properties().reads_pageable_memory && detail::is_pageable(from.data);
  const detail::Uses uses(*this, touches);
  vendor::copy(native_, target, from.data, from.bytes);
  if (may_read_late) vendor::synchronize_stream(native_);
  return *this;
}

const StreamRef& StreamRef::fill_region(const detail::Region& to, std::uint32_t pattern, std::size_t width) const {
  if (to.bytes == 0) return *this;
  if (!to.data) throw Error(ErrorCode::invalid_argument, "fill: the destination is null");
  void* const target = const_cast<void*>(to.data);
  const PointerInfo where = pointer_info(target);
  const detail::Touch touches[] = {{to.data, to.storage, Access::write}};
  const DeviceScope scope(device_);
  const detail::Uses uses(*this, touches);
  if (device_.is_host())
    return then([=] { detail::fill_from_host_thread(where.device, target, pattern, width, to.bytes); });
  if (where.space == MemorySpace::host)
    return then([=] { detail::fill_from_host_thread(Device::host(), target, pattern, width, to.bytes); });
  vendor::fill(native_, target, pattern, width, to.bytes / width);
  return *this;
}

const StreamRef& StreamRef::then(std::function<void()> callback) const {
  if (!callback) throw Error(ErrorCode::invalid_argument, "then: the callback is empty");
  if (const auto state = StreamState::of(*this)) {
    state->then(std::move(callback));
  } else {
    callback();
  }
  return *this;
}

const StreamRef& StreamRef::synchronize() const {
  if (const auto state = StreamState::of(*this)) {
    state->synchronize();
    state->throw_kept_error();
  }
  return *this;
}

bool StreamRef::idle() const {
  const auto state = StreamState::of(*this);
  if (!state) return true;
  const bool done = state->idle();
  state->throw_kept_error();
  return done;
}

const StreamRef& StreamRef::check() const {
  idle();
  return *this;
}

Scratchpad StreamRef::scratchpad() const {
  if (const auto state = StreamState::of(*this)) return state->scratchpad();
  static thread_local detail::host::LocalScratchpad own;
  return own.get();
}

Stream::Stream(Device device, int priority) : StreamRef(device, nullptr) {
  if (device.is_host()) {
    auto queue = detail::host::Queue::create();
    native_ = queue.get();
    state_ = std::move(queue);
  } else {
    const PriorityRange range = device.priorities();
    auto stream = detail::GpuStream::create(device, std::clamp(priority, range.most_urgent, range.least_urgent));
    native_ = stream->native_handle();
    state_ = std::move(stream);
  }
  known_state_ = state_.get();
}

Stream::~Stream() {
  if (state_) state_->close();
}

Stream::Stream(Stream&& other) noexcept
    : StreamRef(std::exchange<StreamRef>(other, calling_thread())), state_(std::move(other.state_)) {}

Stream& Stream::operator=(Stream&& other) noexcept {
  Stream taken(std::move(other));
  std::swap<StreamRef>(*this, taken);
  state_.swap(taken.state_);
  return *this;
}

}  // namespace faltung
