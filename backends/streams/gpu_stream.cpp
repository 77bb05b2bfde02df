#include "backends/streams/gpu_stream.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "backends/devices/device_state.hpp"
#include "backends/devices/handle.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {
namespace {

/// A wait for an older place than these reach uses the oldest of them.
constexpr std::size_t max_marks = 64;

std::atomic<int> owned_streams = 0;

struct Registry {
  struct Entry {
    std::shared_ptr<GpuStream> state;
    bool owned = false;
    std::optional<std::uint64_t> id;
  };

  Entry& at(const DeviceState& context, void* native) {
    static thread_local char this_thread;
    return entries[{&context, vendor::is_per_thread(native) ? &this_thread : native}];
  }

  std::mutex mutex;
  std::map<std::pair<const void*, const void*>, Entry> entries;
};

struct PendingCallback final : Deferred {
  std::function<void()> work;
  std::shared_ptr<StreamState> stream;
};

void run_callback(vendor::Callback* callback) {
  auto* pending = static_cast<PendingCallback*>(callback);
  pending->stream->run(pending->work);
  pending->retire();
}

}  // namespace

std::shared_ptr<Handle> make_event(Device device, bool timing) {
  return std::make_shared<Handle>(device, vendor::create_event(timing), vendor::destroy_event);
}

void wait_for_event(StreamRef waiter, Device device, const std::shared_ptr<Handle>& event) {
  if (waiter.device().is_host()) {
    waiter.then([device, event] {
      const DeviceScope scope(device);
      vendor::synchronize_event(event->get());
    });
  } else {
    const DeviceScope scope(waiter.device());
    vendor::wait_event(waiter.native_handle(), event->get());
  }
}

std::shared_ptr<GpuStream> GpuStream::create(Device device, int priority) {
  const DeviceScope scope(device);
  Handle handle(device, vendor::create_stream(priority), vendor::destroy_stream);
  auto state = std::make_shared<GpuStream>(device, handle.get());
  state->owned_ = std::move(handle);
  state->borrowed_ = false;
  state->eager_ = false;
  ++owned_streams;

  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  Registry::Entry& entry = registry.at(state->context_, state->native_);
  if (entry.state) entry.state->close();
  entry = {state, true, {}};
  return state;
}

std::shared_ptr<GpuStream> GpuStream::find(Device device, void* native) {
  const DeviceState& context = *state_of(device);
  const ContextScope scope(context);
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  Registry::Entry& entry = registry.at(context, native);
  if (entry.owned) return entry.state;
  if (!vendor::capture_id(native)) {
    const std::uint64_t id = vendor::stream_id(native);
    if (entry.id && entry.id != id) std::exchange(entry.state, nullptr)->close();
    entry.id = id;
  }
  if (!entry.state) entry.state = std::make_shared<GpuStream>(device, native);
  return entry.state;
}

void GpuStream::close() noexcept {
  if (!borrowed_) {
    auto& registry = immortal<Registry>();
    const std::lock_guard lock(registry.mutex);
    registry.entries.erase({&context_, native_});
    --owned_streams;
  }

  std::unique_lock lock(mutex_);
  const Ticket end = now();
  if (owned_) {
    quietly(&context_, [&] { add_mark(); });
    // No work can follow, so the last mark also serves the tickets that are given out from now on.
    if (!marks_.empty() && marks_.back().ticket >= end) marks_.back().ticket = ~Ticket{0};
    owned_ = {};
  }
  const std::shared_ptr<ScratchMemory> scratch = std::move(scratch_);
  lock.unlock();

  if (scratch) scratch->last_use = {shared_from_this(), end};
  if (!borrowed_) destroy_retired();
}

Ticket GpuStream::now() noexcept {
  const Ticket ticket = ++context_.clock;
  raise_to(last_ticket_, ticket);
  return ticket;
}

bool GpuStream::known_done(Ticket ticket) const noexcept { return ticket <= finished_ || ticket <= context_.finished; }

/// Whether there is nothing to wait for: the work is done, or has gone with its context.
bool GpuStream::is_over(Ticket ticket) const noexcept {
  return known_done(ticket) || vendor_is_gone() || !context_.lives();
}

/// Marks the present place, unless the stream is capturing. The mutex is held, and the device current.
void GpuStream::add_mark() {
  const Ticket ticket = last_ticket_;
  if (known_done(ticket) || (!marks_.empty() && marks_.back().ticket >= ticket)) return;
  if (vendor::capture_id(native_)) return;
  std::shared_ptr<Handle> event;
  if (marks_.size() == max_marks || (!marks_.empty() && known_done(marks_.front().ticket))) {
    if (marks_.front().event.use_count() == 1) event = std::move(marks_.front().event);
    marks_.pop_front();
  }
  if (!event) event = make_event(device_, false);
  vendor::record_event(event->get(), native_);
  marks_.push_back({ticket, std::move(event)});
}

/// The first mark at or after `ticket`, made now if need be. It has no event if none can be made.
GpuStream::Mark GpuStream::mark_for(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  if (owned_ && (marks_.empty() || marks_.back().ticket < ticket)) add_mark();
  const auto found = std::find_if(marks_.begin(), marks_.end(), [&](const Mark& m) { return m.ticket >= ticket; });
  return found == marks_.end() ? Mark{} : *found;
}

void GpuStream::pin() noexcept {
  if (!eager_ && owned_streams < 2) return;
  const std::lock_guard lock(mutex_);
  quietly(&context_, [&] { add_mark(); });
}

bool GpuStream::reached(Ticket ticket) {
  if (is_over(ticket)) return true;
  const ContextScope scope(context_);
  const Mark mark = mark_for(ticket);
  if (mark.event && vendor::event_ready(mark.event->get())) raise_to(finished_, mark.ticket);
  return known_done(ticket);
}

void GpuStream::block_until(Ticket ticket) {
  if (is_over(ticket)) return;
  const ContextScope scope(context_);
  const Mark mark = mark_for(ticket);
  if (mark.event) {
    vendor::synchronize_event(mark.event->get());
    raise_to(finished_, mark.ticket);
  } else if (!known_done(ticket)) {
    context_.drain();
  }
}

void GpuStream::hold_back(StreamRef waiter, Ticket ticket) {
  if (waiter != calling_thread()) eager_ = true;
  if (is_over(ticket)) return;
  const ContextScope scope(context_);
  const Mark mark = mark_for(ticket);
  if (known_done(ticket)) return;
  // A graph cannot depend on work outside it.
  if (!mark.event || waiter.capturing()) return block_until(ticket);
  wait_for_event(waiter, device_, mark.event);
}

void GpuStream::then(std::function<void()> callback) {
  destroy_retired();
  const ContextScope scope(context_);
  if (vendor::capture_id(native_)) throw Error(ErrorCode::unsupported, "a callback cannot be captured in a graph");
  auto pending = std::make_unique<PendingCallback>();
  pending->run = run_callback;
  pending->work = std::move(callback);
  pending->stream = shared_from_this();
  vendor::enqueue_callback(native_, pending.get());
  static_cast<void>(pending.release());
}

void GpuStream::synchronize() {
  const ContextScope scope(context_);
  if (vendor::capture_id(native_))
    throw Error(ErrorCode::unsupported, "a stream cannot be synchronised while it is capturing a graph");
  const Ticket ticket = last_ticket_;
  vendor::synchronize_stream(native_);
  raise_to(finished_, ticket);
  destroy_retired();
}

bool GpuStream::idle() {
  const ContextScope scope(context_);
  const Ticket ticket = last_ticket_;
  if (vendor::capture_id(native_) || !vendor::stream_idle(native_)) return false;
  raise_to(finished_, ticket);
  return true;
}

int GpuStream::priority() {
  const ContextScope scope(context_);
  return vendor::stream_priority(native_);
}

// A graph may be launched on any stream, and may outlive this one, so it has a scratchpad of its own.
Scratchpad GpuStream::scratchpad() {
  const ContextScope scope(context_);
  const auto capture = vendor::capture_id(native_);
  std::unique_lock lock(mutex_);
  std::shared_ptr<ScratchMemory> memory = scratch_;
  if (capture) memory = capture == scratch_capture_ ? captured_scratch_.lock() : nullptr;
  if (memory) return memory->get();

  lock.unlock();
  memory = std::make_shared<ScratchMemory>(device_);
  if (capture) keep_for_graph({device_, native_}, *capture, memory);
  lock.lock();
  if (capture) {
    scratch_capture_ = *capture;
    captured_scratch_ = memory;
    return memory->get();
  }
  if (!scratch_) scratch_ = memory;
  return scratch_->get();
}

}  // namespace faltung::detail
