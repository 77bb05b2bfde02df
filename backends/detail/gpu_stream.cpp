#include <faltung/backends/detail/gpu_stream.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>

#include <faltung/backends/detail/device_state.h>
#include <faltung/backends/detail/vendor.h>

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

/// The scratchpads of streams that are gone. Freeing one would make the whole device wait, so they are used again.
struct SpareScratchpads {
  struct Spare {
    const DeviceState* context;
    Point last_use;
    Handle memory;
  };

  Handle take(const DeviceState& context) {
    const std::lock_guard lock(mutex);
    const auto found = std::find_if(spares.begin(), spares.end(), [&](const Spare& spare) {
      return spare.context == &context && spare.last_use.stream->reached(spare.last_use.ticket);
    });
    if (found == spares.end()) return {};
    Handle memory = std::move(found->memory);
    spares.erase(found);
    return memory;
  }

  std::mutex mutex;
  std::list<Spare> spares;
};

struct PendingCallback : vendor::Callback {
  std::function<void()> work;
  std::shared_ptr<StreamState> stream;
  PendingCallback* next = nullptr;
};

std::atomic<PendingCallback*> spent_callbacks = nullptr;

void run_callback(vendor::Callback* callback) {
  auto* pending = static_cast<PendingCallback*>(callback);
  pending->stream->run(pending->work);
  pending->next = spent_callbacks;
  while (!spent_callbacks.compare_exchange_weak(pending->next, pending)) {
  }
}

}  // namespace

void destroy_spent_callbacks() noexcept {
  for (PendingCallback* spent = spent_callbacks.exchange(nullptr); spent;) delete std::exchange(spent, spent->next);
}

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
  Handle scratch = std::move(scratch_);
  lock.unlock();

  if (scratch) {
    auto& pads = immortal<SpareScratchpads>();
    const std::lock_guard pads_lock(pads.mutex);
    pads.spares.push_back({&context_, {shared_from_this(), end}, std::move(scratch)});
  }
  if (!borrowed_) destroy_spent_callbacks();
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

void GpuStream::wait_without_mark(bool may_synchronize) {
  std::unique_lock lock(mutex_);
  if (owned_ || !may_synchronize) {
    throw Error(ErrorCode::unsupported,
                "cannot wait for another stream's earlier use of this memory during a graph capture; synchronise that "
                "stream before the capture begins");
  }
  lock.unlock();
  device_.synchronize();
}

void GpuStream::block_until(Ticket ticket) {
  if (is_over(ticket)) return;
  const ContextScope scope(context_);
  const Mark mark = mark_for(ticket);
  if (mark.event) {
    vendor::synchronize_event(mark.event->get());
    raise_to(finished_, mark.ticket);
  } else if (!known_done(ticket)) {
    wait_without_mark(true);
  }
}

void GpuStream::hold_back(StreamRef waiter, Ticket ticket) {
  if (waiter != calling_thread()) eager_ = true;
  if (is_over(ticket)) return;
  const ContextScope scope(context_);
  const Mark mark = mark_for(ticket);
  if (known_done(ticket)) return;
  const bool capturing = waiter.capturing();
  if (!mark.event) {
    wait_without_mark(!capturing);
  } else if (capturing) {
    block_until(ticket);  // A graph cannot depend on work outside it.
  } else {
    wait_for_event(waiter, device_, mark.event);
  }
}

void GpuStream::then(std::function<void()> callback) {
  destroy_spent_callbacks();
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
  destroy_spent_callbacks();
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

Scratchpad GpuStream::scratchpad() {
  std::unique_lock lock(mutex_);
  if (!scratch_) {
    lock.unlock();
    const ContextScope scope(context_);
    constexpr std::size_t bytes = Scratchpad::bytes + sizeof(unsigned);
    Handle memory = immortal<SpareScratchpads>().take(context_);
    if (!memory) memory = Handle(device_, vendor::allocate(bytes), vendor::deallocate);
    // Cleared on another stream, so that a first use can be captured.
    void* const service = context_.service_stream();
    vendor::fill(service, memory.get(), 0, 1, bytes);
    vendor::synchronize_stream(service);
    lock.lock();
    if (!scratch_) scratch_ = std::move(memory);
  }
  auto* const data = static_cast<std::byte*>(scratch_.get());
  return {data, reinterpret_cast<unsigned*>(data + Scratchpad::bytes)};
}

}  // namespace faltung::detail
