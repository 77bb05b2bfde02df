#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "backends/devices/handle.hpp"
#include "backends/memory/scratch_memory.hpp"
#include "backends/streams/stream_state.hpp"

namespace faltung::detail {

/// A GPU's stream. A ticket is only a number until somebody needs to wait for it; then it takes a mark, which is an
/// event recorded at or after its place. A lone stream therefore records nothing. Marks are made as the work is
/// enqueued, which makes waits exact, once there is a second stream; and always on a borrowed stream, since that may be
/// destroyed without notice and cannot be marked afterwards. A ticket that can have no mark is waited for by draining
/// the device.
class GpuStream final : public StreamState {
 public:
  static std::shared_ptr<GpuStream> create(Device device, int priority);

  /// The state of a handle, whether a Stream owns it or the application does.
  static std::shared_ptr<GpuStream> find(Device device, void* native);

  GpuStream(Device device, void* native) : device_(device), context_(*last_state_of(device)), native_(native) {}

  void* native_handle() const noexcept { return native_; }

  Ticket now() noexcept override;
  bool reached(Ticket ticket) override;
  void block_until(Ticket ticket) override;
  void hold_back(StreamRef waiter, Ticket ticket) override;
  void pin() noexcept override;
  void then(std::function<void()> callback) override;
  void synchronize() override;
  bool idle() override;
  int priority() override;
  Scratchpad scratchpad() override;
  void close() noexcept override;

 private:
  struct Mark {
    Ticket ticket = 0;
    std::shared_ptr<Handle> event;
  };

  bool known_done(Ticket ticket) const noexcept;
  bool is_over(Ticket ticket) const noexcept;
  void add_mark();
  Mark mark_for(Ticket ticket);

  const Device device_;
  DeviceState& context_;
  void* const native_;
  std::atomic<Ticket> last_ticket_ = 0;
  std::atomic<Ticket> finished_ = 0;
  std::atomic<bool> eager_ = true;

  std::mutex mutex_;
  Handle owned_;  // empty if borrowed, or closed
  bool borrowed_ = true;
  std::deque<Mark> marks_;  // ascending
  std::shared_ptr<ScratchMemory> scratch_;
  std::uint64_t scratch_capture_ = 0;
  std::weak_ptr<ScratchMemory> captured_scratch_;  // of that capture
};

/// A new event of `device`, which must be current.
std::shared_ptr<Handle> make_event(Device device, bool timing);

/// Makes the later work of a stream of any device wait for an event of `device`.
void wait_for_event(StreamRef waiter, Device device, const std::shared_ptr<Handle>& event);

/// The number of the capture that `stream` is in, if any. The caller has just looked up its device's state.
std::optional<std::uint64_t> capture_of(StreamRef stream);

/// Keeps `owner` until the graph that `stream` is recording has gone, with all its copies and their launches. `capture`
/// is the number of that capture.
void keep_for_graph(StreamRef stream, std::uint64_t capture, std::shared_ptr<const void> owner);

}  // namespace faltung::detail
