#include "backends/memory/storage.hpp"

#include <algorithm>

#include "backends/host/queue.hpp"
#include "backends/streams/gpu_stream.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {
namespace {

void begin_uses(StreamRef stream, const std::shared_ptr<StreamState>& state, std::span<const Touch> touches) {
  for (const Touch& touch : touches)
    if (touch.storage) touch.storage->require_not_lost();
  const auto capture = capture_of(stream);
  for (const Touch& touch : touches) {
    if (!touch.storage) continue;
    if (capture) {
      if (touch.storage->owns_memory()) keep_for_graph(stream, *capture, touch.storage->shared_from_this());
      touch.storage->begin_captured(stream, *state, *capture, touch.access);
    } else {
      touch.storage->begin(stream, state, touch.access);
    }
  }
}

void end_uses(StreamRef stream, StreamState& state, std::span<const Touch> touches) noexcept {
  const Ticket ticket = state.now();
  for (const Touch& touch : touches)
    if (touch.storage) touch.storage->end(stream, state, ticket);
  state.pin();
}

}  // namespace

Storage::StreamUse* Storage::find(const StreamState* state) {
  const auto found = std::find_if(uses_.begin(), uses_.end(), [&](auto& use) { return use.stream.get() == state; });
  return found == uses_.end() ? nullptr : &*found;
}

Fences Storage::conflicts(const StreamState* state, Access access) {
  const std::lock_guard lock(mutex_);
  const StreamUse* const own = find(state);
  Fences points;
  if (access == Access::read && own && own->follows_writes) return points;
  for (const StreamUse& use : uses_) {
    const Ticket ticket = access == Access::write ? use.last_use : use.last_write;
    if (&use != own) add_fence(points, {use.stream, ticket == open ? use.stream->now() : ticket});
  }
  return points;
}

Fences Storage::fences() { return conflicts(nullptr, Access::write); }

void Storage::inherit(Fences fences) {
  for (Point& fence : fences) uses_.push_back({std::move(fence.stream), fence.ticket, fence.ticket, false});
}

void Storage::begin(StreamRef stream, const std::shared_ptr<StreamState>& state, Access access) {
  // Waiting may block this thread, so the mutex is not held for it.
  for (const Point& point : conflicts(state.get(), access)) point.stream->hold_back(stream, point.ticket);

  const std::lock_guard lock(mutex_);
  // Whoever waits for this write then waits, through it, for all that it waited for.
  if (access == Access::write) std::erase_if(uses_, [&](const StreamUse& use) { return use.stream != state; });
  if (!state) return;
  StreamUse* own = find(state.get());
  if (!own) {
    // A constant that many short-lived streams read would otherwise remember them all.
    constexpr std::size_t many = 16;
    if (uses_.size() >= many)
      std::erase_if(uses_, [](auto& use) { return use.last_use != open && use.stream->reached(use.last_use); });
    own = &uses_.emplace_back(StreamUse{state});
  }
  own->follows_writes = true;
  own->last_use = open;
  if (access == Access::write) own->last_write = open;
}

void Storage::begin_captured(StreamRef stream, const StreamState& state, std::uint64_t capture, Access access) {
  for (const Point& point : conflicts(&state, access)) point.stream->hold_back(stream, point.ticket);

  const std::lock_guard lock(mutex_);
  if (std::exchange(capture_, capture) != capture) captured_.clear();
  bool wrote = access == Access::write;
  for (const CapturedUse& use : captured_) {
    if (use.stream == &state) {
      wrote |= use.wrote;
    } else if (use.event && (use.wrote || access == Access::write)) {
      wait_for_event(stream, stream.device(), use.event);
    }
  }
  std::erase_if(captured_, [&](const CapturedUse& use) { return use.stream == &state || access == Access::write; });
  captured_.push_back({&state, wrote, nullptr});
}

/// Returns whether the use that ends was a captured one. The mutex is held.
bool Storage::end_captured(StreamRef stream, const StreamState& state) {
  const auto own = std::find_if(captured_.begin(), captured_.end(), [&](auto& use) { return use.stream == &state; });
  if (own == captured_.end()) return false;
  bool captured = false;
  quietly(last_state_of(stream.device()), [&] {
    captured = vendor::capture_id(stream.native_handle()) == capture_;
    if (!captured) return;
    auto event = make_event(stream.device(), false);
    vendor::record_event(event->get(), stream.native_handle());
    own->event = std::move(event);
  });
  if (!captured) captured_.erase(own);
  return captured;
}

void Storage::end(StreamRef stream, const StreamState& state, Ticket ticket) noexcept {
  const std::lock_guard lock(mutex_);
  StreamUse* const own = find(&state);
  if (end_captured(stream, state) || !own) return;
  own->last_use = own->last_use == open ? ticket : std::max(own->last_use, ticket);
  if (own->last_write == open) own->last_write = ticket;
}

HeldStorage::~HeldStorage() { release_after(fences(), std::move(owner_)); }

void release_after(Fences fences, std::shared_ptr<void> owner) noexcept {
  std::function<void()> wait = [fences = std::move(fences), owner = std::move(owner)] {
    for (const Point& fence : fences) quietly(nullptr, [&] { fence.stream->block_until(fence.ticket); });
  };
  // A worker cannot wait here for its own later tasks, but it can behind them.
  if (host::Queue* const queue = host::Queue::current()) {
    queue->then(std::move(wait));
  } else {
    wait();
  }
}

void note_use(StreamRef stream, Storage& storage, Access access) {
  const Touch touches[] = {{nullptr, &storage, access}};
  begin_uses(stream, StreamState::of(stream), touches);
}

void note_done(StreamRef stream, Storage& storage) noexcept {
  const Touch touches[] = {{nullptr, &storage}};
  quietly(nullptr, [&] {
    if (const auto state = StreamState::of(stream)) end_uses(stream, *state, touches);
  });
}

Uses::Uses(StreamRef stream, std::span<const Touch> touches) : stream_(stream), touches_(touches) {
  bool tracked = false;
  for (const Touch& touch : touches) {
    if (!touch.storage) require_not_released(touch.pointer);
    tracked |= touch.storage != nullptr;
  }
  if (!tracked) return;
  state_ = StreamState::of(stream);
  begin_uses(stream, state_, touches);
}

Uses::~Uses() {
  if (state_) end_uses(stream_, *state_, touches_);
}

}  // namespace faltung::detail
