#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include <faltung/runtime/buffer.hpp>

#include "backends/devices/handle.hpp"
#include "backends/streams/stream_state.hpp"

namespace faltung::detail {

/// The hazards of a Buffer. A subclass owns the memory; this class alone serves memory that is borrowed.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  /// `device` is the one whose context has just given the memory.
  explicit Storage(Device device = {}) : context_(last_state_of(device)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  /// Whether the memory goes with this object, which a graph that uses it must then keep.
  virtual bool owns_memory() const { return false; }

  /// Throws if the memory is known to have gone in a reset.
  void require_not_lost() const {
    if (context_) context_->require_not_lost();
  }

  /// Orders the coming work of `stream`, whose state is `state`, after the uses that conflict with it.
  void begin(StreamRef stream, const std::shared_ptr<StreamState>& state, Access access);

  /// The same for a stream that is capturing. Captured work does not run, so it is remembered only for the other
  /// streams of that capture, as edges of the graph.
  void begin_captured(StreamRef stream, const StreamState& state, std::uint64_t capture, Access access);

  /// That work, of either kind, ends at `ticket`.
  void end(StreamRef stream, const StreamState& state, Ticket ticket) noexcept;

  /// All work that may still touch the memory.
  Fences fences();

 protected:
  /// Takes the last work on recycled memory for a write.
  void inherit(Fences fences);

 private:
  /// The place of a use that has begun and not ended: wherever its stream is when somebody asks.
  static constexpr Ticket open = ~Ticket{0};

  struct StreamUse {
    std::shared_ptr<StreamState> stream;
    Ticket last_write = 0;
    Ticket last_use = 0;
    bool follows_writes = false;  // it has waited for the writes of all other streams
  };

  struct CapturedUse {
    const StreamState* stream = nullptr;
    bool wrote = false;
    std::shared_ptr<Handle> event;
  };

  Fences conflicts(const StreamState* state, Access access);
  bool end_captured(StreamRef stream, const StreamState& state);
  StreamUse* find(const StreamState* state);

  const DeviceState* const context_;
  std::mutex mutex_;
  std::vector<StreamUse> uses_;
  std::uint64_t capture_ = 0;
  std::vector<CapturedUse> captured_;
};

/// Memory that `owner` keeps, and that goes straight back to where it came from once the last work on it is done.
class HeldStorage : public Storage {
 public:
  HeldStorage(Device device, std::shared_ptr<void> owner) : Storage(device), owner_(std::move(owner)) {}
  ~HeldStorage() override;

  bool owns_memory() const override { return true; }

 private:
  std::shared_ptr<void> owner_;
};

/// Lets go of `owner` once `fences` are reached. It waits for them, unless a host stream's worker is calling.
void release_after(Fences fences, std::shared_ptr<void> owner) noexcept;

}  // namespace faltung::detail
