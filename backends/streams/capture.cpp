#include "backends/streams/gpu_stream.hpp"

#include <map>
#include <mutex>
#include <set>

#include "backends/devices/handle.hpp"

namespace faltung::detail {
namespace {

using Owners = std::set<std::shared_ptr<const void>>;

/// What the graph of each capture keeps.
struct Graphs {
  std::mutex mutex;
  std::map<std::uint64_t, Owners> owners;
};

/// Belongs to one graph, however many nodes that has.
struct Keeper final : Deferred {
  explicit Keeper(std::uint64_t id) : capture(id) {
    run = [](vendor::Callback* self) { static_cast<Keeper*>(self)->retire(); };
  }

  ~Keeper() override {
    decltype(Graphs::owners)::node_type released;  // after the mutex, since that may wait for the device
    auto& graphs = immortal<Graphs>();
    const std::lock_guard lock(graphs.mutex);
    released = graphs.owners.extract(capture);
  }

  const std::uint64_t capture;
};

}  // namespace

std::optional<std::uint64_t> capture_of(StreamRef stream) {
  if (stream.device().is_host()) return std::nullopt;
  const ContextScope scope(*last_state_of(stream.device()));
  return vendor::capture_id(stream.native_handle());
}

void keep_for_graph(StreamRef stream, std::uint64_t capture, std::shared_ptr<const void> owner) {
  auto& graphs = immortal<Graphs>();
  std::unique_lock lock(graphs.mutex);
  const auto [entry, is_first] = graphs.owners.try_emplace(capture);
  entry->second.insert(std::move(owner));
  lock.unlock();
  if (!is_first) return;
  auto keeper = std::make_unique<Keeper>(capture);
  const DeviceScope scope(stream.device());
  vendor::call_after_graph(stream.native_handle(), keeper.get());
  static_cast<void>(keeper.release());
}

}  // namespace faltung::detail
