#include <faltung/runtime/pool.hpp>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "backends/devices/device_state.hpp"
#include "backends/devices/handle.hpp"
#include "backends/host/fork.hpp"
#include "backends/host/queue.hpp"
#include "backends/host/system.hpp"
#include "backends/memory/free_list.hpp"
#include "backends/memory/storage.hpp"
#include "backends/streams/gpu_stream.hpp"
#include "backends/vendor.hpp"

namespace faltung {
namespace detail {
namespace {

/// Chunks are multiples of this, and requests of up to half of it share such chunks.
constexpr std::size_t chunk_bytes = std::size_t{2} << 20;

/// What a pool may cache beside its largest unused chunk.
constexpr std::size_t slack_bytes = std::size_t{32} << 20;

/// A request keeps out of a much larger chunk, which it would pin.
bool suits(std::size_t size, std::size_t chunk_size) {
  return chunk_size <= (size <= chunk_bytes / 2 ? chunk_bytes : 8 * size);
}

std::size_t round_up(std::size_t n, std::size_t unit) { return (n + unit - 1) / unit * unit; }
std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
void* pointer_to(const PoolBlock& block) { return reinterpret_cast<void*>(block.address); }  // NOLINT(*-int-to-ptr)

/// Whether `stream` can use the block without waiting for another stream.
bool ready_for(const StreamState* stream, PoolBlock& block) {
  for (; true; block.fences.pop_back()) {
    const auto other = std::find_if(block.fences.begin(), block.fences.end(),
                                    [&](const Point& fence) { return fence.stream.get() != stream; });
    if (other == block.fences.end()) return true;
    if (!other->stream->reached(other->ticket)) return false;
    std::swap(*other, block.fences.back());
  }
}

/// The bytes of unused chunks that a pool keeps beside the largest. They rise whenever it has to ask the device for
/// what it gave back, so that a loop over several arrays soon runs from the cache.
class Allowance {
 public:
  /// No loop needs more than twice its peak, which covers the rounding of chunks.
  std::size_t bytes(std::size_t peak_used) const { return slack_bytes + std::min(learnt_, 2 * peak_used); }

  void note_given_back(std::size_t chunk_size) {
    given_back_ += chunk_size;
    largest_given_back_ = std::max(largest_given_back_, chunk_size);
  }

  void note_growth(std::size_t chunk_size) {
    const std::size_t missed = chunk_size <= largest_given_back_ ? std::min(chunk_size, given_back_) : 0;
    given_back_ -= missed;
    learnt_ += missed;
  }

 private:
  std::size_t learnt_ = 0;
  std::size_t given_back_ = 0;
  std::size_t largest_given_back_ = 0;
};

/// Counts the Buffers that this thread has released.
thread_local std::uint64_t releases = 0;

struct CheckedPools {
  std::atomic<bool> any = false;
  host::ForkSafeMutex mutex;
  std::set<PoolState*> pools;
};

}  // namespace

class PoolState {
 public:
  explicit PoolState(Device pool_device) : device(pool_device), context(state_of(pool_device)) {}

  ~PoolState() {
    set_checks(false);
    Fences fences;
    while (auto block = free_.take_whole_chunk())
      for (Point& fence : block->fences) add_fence(fences, std::move(fence));
    release_after(std::move(fences), std::make_shared<Chunks>(std::move(chunks_)));
  }

  /// A block for `stream`, which has been made to wait for the block's fences.
  PoolBlock allocate(StreamRef stream, const std::shared_ptr<StreamState>& state, std::size_t bytes) {
    destroy_retired();
    PoolBlock block = acquire(state.get(), round_up(checked_bytes(bytes, 1), Pool::alignment));
    try {
      for (const Point& fence : block.fences)
        if (fence.stream != state) fence.stream->hold_back(stream, fence.ticket);
    } catch (...) {
      release(pointer_to(block), block.fences);
      throw;
    }
    // A release cannot mark its place, since the stream may be gone by then. Here it is known to be alive.
    if (state && !block.fences.empty()) state->pin();
    return block;
  }

  bool release(const void* pointer, Fences fences) {
    std::unique_lock<std::mutex> lock(mutex_);
    auto node = used_.extract(address_of(pointer));
    if (!node) return false;
    totals_.used_bytes -= node.mapped().size;
    node.mapped().fences = std::move(fences);
    free_.insert(std::move(node.mapped()));
    // A release must not wait, as freeing a GPU's memory does. There the next request sheds the surplus.
    if (device.is_host()) quietly(nullptr, [&] { shed(lock, 0); });
    return true;
  }

  void trim(std::size_t keep_bytes) {
    std::unique_lock<std::mutex> lock(mutex_);
    allowance_ = {};
    while (totals_.reserved_bytes > keep_bytes) {
      std::optional<PoolBlock> block = free_.take_whole_chunk();
      if (!block) return;
      give_back(lock, std::move(*block), true);
    }
  }

  void set_checks(bool on) {
    auto& checked = immortal<CheckedPools>();
    const std::lock_guard lock(checked.mutex);
    if (on) {
      checked.pools.insert(this);
    } else {
      checked.pools.erase(this);
    }
    checked.any = !checked.pools.empty();
  }

  bool is_free(const void* pointer) {
    const std::lock_guard lock(mutex_);
    return free_.contains(address_of(pointer));
  }

  PoolStatistics statistics() {
    const std::lock_guard lock(mutex_);
    totals_.free_blocks = free_.count();
    totals_.largest_free_bytes = free_.largest();
    return totals_;
  }

  const Device device;
  DeviceState* const context;  ///< null for the host
  std::atomic<std::size_t> cap = std::numeric_limits<std::size_t>::max();

 private:
  using Chunks = std::map<std::uintptr_t, std::shared_ptr<Handle>>;

  /// Frees a whole chunk once its last work is done. Unless it `waits`, a host stream may be left to do that.
  void give_back(std::unique_lock<std::mutex>& lock, PoolBlock block, bool waits) {
    std::shared_ptr<void> memory = chunks_.at(block.chunk);
    lock.unlock();
    try {
      for (const auto& [stream, ticket] : block.fences)
        waits ? stream->block_until(ticket) : stream->keep_until(ticket, memory);
    } catch (...) {
      lock.lock();
      free_.insert(std::move(block));
      throw;
    }
    lock.lock();
    chunks_.erase(block.chunk);
    lock.unlock();
    memory = nullptr;
    lock.lock();
    totals_.reserved_bytes -= block.size;
  }

  /// Gives back the unused chunks beyond one workspace and the allowance. That workspace is `coming`, if it is larger.
  void shed(std::unique_lock<std::mutex>& lock, std::size_t coming) {
    while (auto block = free_.take_surplus(allowance_.bytes(totals_.peak_used_bytes), coming)) {
      allowance_.note_given_back(block->size);
      give_back(lock, std::move(*block), false);
    }
  }

  /// In order of preference: a block that needs no wait; a new chunk, so that independent streams stay independent,
  /// unless several are cached already; a block that another stream is still using; a new chunk in place of the cache.
  PoolBlock acquire(const StreamState* stream, std::size_t size) {
    const auto suitable = [&](const PoolBlock& block) { return suits(size, block.chunk_size); };
    const auto any = [](const PoolBlock&) { return true; };
    std::size_t busy_blocks = 0, busy_bytes = 0;  // the bytes of all but the first
    const auto ready = [&](PoolBlock& block) {
      if (!suitable(block)) return false;
      if (ready_for(stream, block)) return true;
      if (++busy_blocks > 1) busy_bytes += block.size;
      return false;
    };

    std::unique_lock<std::mutex> lock(mutex_);
    shed(lock, size);
    std::optional<PoolBlock> block = free_.take(size, ready);
    if (!block) block = busy_bytes > slack_bytes ? free_.take(size, suitable) : grow(size, false);
    if (!block) block = free_.take(size, any);
    if (!block) {
      lock.unlock();
      trim(0);
      lock.lock();
      block = free_.take(size, any);
    }
    if (!block) block = grow(size, true);

    used_.emplace(block->address, PoolBlock{block->address, size, block->chunk, block->chunk_size});
    totals_.used_bytes += size;
    totals_.peak_used_bytes = std::max(totals_.peak_used_bytes, totals_.used_bytes);
    ++totals_.requests;
    return std::move(*block);
  }

  /// A block at the start of a new chunk. The last try asks for no more than it needs, and throws if that fails.
  std::optional<PoolBlock> grow(std::size_t size, bool last_try) {
    const std::size_t limit = cap, room = limit - std::min(limit, totals_.reserved_bytes);
    const std::size_t rounded = std::min(round_up(size, chunk_bytes), room / Pool::alignment * Pool::alignment);
    const std::size_t chunk_size = last_try ? size : rounded;
    Handle memory;
    try {
      if (size > room) throw Error(ErrorCode::out_of_memory, "the cap is " + std::to_string(limit) + " bytes");
      const DeviceScope scope(device);
      memory = device.is_host() ? host::allocate(chunk_size)
                                : Handle(device, vendor::allocate(chunk_size), vendor::deallocate);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
      if (!last_try) return std::nullopt;
      throw Error(error.code(), "cannot allocate " + std::to_string(size) + " bytes on " + to_string(device) +
                                    ", where the pool has " + std::to_string(totals_.used_bytes) +
                                    " in use: " + error.what());
    }
    const std::uintptr_t address = address_of(memory.get());
    chunks_.emplace(address, std::make_shared<Handle>(std::move(memory)));
    allowance_.note_growth(chunk_size);
    totals_.reserved_bytes += chunk_size;
    ++totals_.device_allocations;
    if (chunk_size > size) free_.insert({address + size, chunk_size - size, address, chunk_size});
    return PoolBlock{address, size, address, chunk_size};
  }

  host::ForkSafeMutex mutex_;
  Chunks chunks_;
  FreeList free_;
  Allowance allowance_;
  std::unordered_map<std::uintptr_t, PoolBlock> used_;
  PoolStatistics totals_;
};

namespace {

class PooledStorage final : public Storage {
 public:
  PooledStorage(std::shared_ptr<PoolState> pool, StreamRef stream, std::size_t bytes)
      : Storage(pool->device), pool_(std::move(pool)), home_(StreamState::of(stream)) {
    PoolBlock block = pool_->allocate(stream, home_, bytes);
    data = pointer_to(block);
    inherit(std::move(block.fences));
  }

  ~PooledStorage() override {
    Fences last_work = fences();
    if (home_) add_fence(last_work, {home_, home_->now()});
    pool_->release(data, std::move(last_work));
    ++releases;
  }

  bool owns_memory() const override { return true; }

  void* data = nullptr;

 private:
  std::shared_ptr<PoolState> pool_;
  std::shared_ptr<StreamState> home_;
};

void require_can_allocate(const Pool& pool, StreamRef stream) {
  if (stream.device() != pool.device()) {
    throw Error(ErrorCode::invalid_argument,
                "the pool is of " + to_string(pool.device()) + " and the stream of " + to_string(stream.device()));
  }
  if (pool.device().is_host()) return;
  DeviceState& context = *state_of(pool)->context;
  if (!context.lives()) context.require_not_lost();
}

}  // namespace

Bytes pooled_bytes(StreamRef stream, std::size_t size, const Pool& pool) {
  require_can_allocate(pool, stream);
  const MemorySpace space = pool.device().is_host() ? MemorySpace::host : MemorySpace::device;
  if (size == 0) return {std::make_shared<Storage>(), nullptr, 0, pool.device(), space};
  // A graph may be launched on any stream, so its memory must be free of all earlier work. It keeps the memory from
  // here on, since work that the library does not see may use it.
  const auto capture = capture_of(stream);
  auto storage = std::make_shared<PooledStorage>(state_of(pool), capture ? calling_thread() : stream, size);
  if (capture) keep_for_graph(stream, *capture, storage);
  void* const data = storage->data;
  return {std::move(storage), data, size, pool.device(), space};
}

MarkedReleases::MarkedReleases(std::optional<StreamRef> stream) noexcept : stream_(stream), before_(releases) {}

MarkedReleases::~MarkedReleases() {
  if (releases == before_ || !stream_ || stream_->device().is_host()) return;
  quietly(nullptr, [&] { StreamState::of(*stream_)->pin(); });
}

void require_not_released(const void* pointer) {
  auto& checked = immortal<CheckedPools>();
  // A host stream's task may run after the release, which was ordered behind it.
  if (!checked.any || !pointer || host::Queue::current()) return;
  const std::lock_guard lock(checked.mutex);
  for (PoolState* pool : checked.pools) {
    if (pool->is_free(pointer))
      throw Error(ErrorCode::invalid_argument, "use after release: the address lies in a pool's free memory");
  }
}

}  // namespace detail

Pool::Pool(Device device) : state_(std::make_shared<detail::PoolState>(device)) {
#ifndef NDEBUG
  set_checks(true);
#endif
}

const Pool& Pool::of(Device device) {
  auto& pool = device.is_host() ? detail::immortal<detail::Lazy<Pool>>() : detail::state_of(device)->pool;
  return pool.get([&] { return Pool(device); });
}

void* Pool::allocate(StreamRef stream, std::size_t bytes) const {
  detail::require_can_allocate(*this, stream);
  if (bytes > 0 && stream.capturing()) {
    throw Error(ErrorCode::unsupported,
                "cannot allocate while the stream is capturing a graph, which could outlive the memory; use a Buffer");
  }
  return bytes == 0 ? nullptr : detail::pointer_to(state_->allocate(stream, detail::StreamState::of(stream), bytes));
}

void Pool::release(StreamRef stream, void* pointer) const {
  if (!pointer) return;
  const auto state = detail::StreamState::of(stream);
  detail::Fences fences;
  if (state) {
    detail::add_fence(fences, {state, state->now()});
    state->pin();
  }
  if (!state_->release(pointer, std::move(fences)))
    throw Error(ErrorCode::invalid_argument, "release: the pointer was released before, or is not from this pool");
}

void Pool::trim(std::size_t keep_bytes) const {
  detail::destroy_retired();
  state_->trim(keep_bytes);
}

void Pool::set_cap(std::size_t bytes) const {
  state_->cap = bytes;
  trim(bytes);
}

Device Pool::device() const noexcept { return state_->device; }
std::size_t Pool::cap() const { return state_->cap; }
void Pool::set_checks(bool on) const { state_->set_checks(on); }
PoolStatistics Pool::statistics() const { return state_->statistics(); }

}  // namespace faltung
