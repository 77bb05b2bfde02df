#include <faltung/runtime/device.hpp>

#include <pthread.h>

#include <cstdlib>
#include <deque>

#include <faltung/runtime/pointer.hpp>

#include "backends/devices/device_state.hpp"
#include "backends/devices/handle.hpp"
#include "backends/host/system.hpp"
#include "backends/vendor.hpp"

namespace faltung {
namespace detail {

/// What stands behind a GPU's Device. It is never destroyed.
struct DeviceIdentity {
  DeviceIdentity(int gpu_index, void* own_context) : index(gpu_index), adopted_context(own_context) {}

  const int index;
  void* const adopted_context;      ///< null for the primary one
  void* primary_context = nullptr;  ///< its handle, once the driver has named it; under the mutex of Devices
  Lazy<DeviceProperties> properties;

  std::mutex mutex;
  std::deque<DeviceState> lives;
  std::atomic<DeviceState*> state = nullptr;  ///< the last of them
};

namespace {

std::atomic<bool> started = false;
std::atomic<bool> gone = false;

/// The vendor's threads and handles do not reach a forked child, and its locks may be held there for ever.
std::atomic<bool> left_with_parent = false;

__attribute__((constructor(101))) void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    if (started) gone = left_with_parent = true;
  });
}

struct Census {
  int count = 0;
  std::string reason;  // why the count is 0
};

Census start_driver() {
  if (left_with_parent) return {0, "the process was forked after the GPU runtime had started"};
  try {
    note_vendor_start();
    const int count = vendor::initialize();
    // Exit handlers run in reverse, so this one runs before any that the vendor has just registered.
    static const int registered = std::atexit([] { gone = true; });
    static_cast<void>(registered);
    return {count, count > 0 ? "" : "the driver reports no GPU"};
  } catch (const InjectedFault&) {
    throw;
  } catch (const Error& error) {
    return {0, error.what()};
  }
}

const Census& census() { return immortal<Lazy<Census>>().get(start_driver); }

class Devices {
 public:
  Device find(int index, void* context) {
    const std::lock_guard lock(mutex_);
    DeviceIdentity& primary = identity(index, nullptr);
    if (!context || context == primary.primary_context) return Insider::make<Device>(&primary);
    if (DeviceIdentity* const adopted = existing(index, context)) return Insider::make<Device>(adopted);
    const vendor::ContextInfo info = vendor::inspect_context(context);
    // Memory that was opened from another process names the context that opened it, on whichever GPU.
    if (info.index != index) return Insider::make<Device>(&primary);
    if (info.primary) primary.primary_context = context;
    return Insider::make<Device>(info.primary ? &primary : &identity(index, context));
  }

 private:
  DeviceIdentity* existing(int index, void* context) {
    for (DeviceIdentity& known : identities_)
      if (known.index == index && known.adopted_context == context) return &known;
    return nullptr;
  }

  DeviceIdentity& identity(int index, void* context) {
    DeviceIdentity* const known = existing(index, context);
    return known ? *known : identities_.emplace_back(index, context);
  }

  std::mutex mutex_;
  std::deque<DeviceIdentity> identities_;
};

/// The Device of a context that the driver names, which starts nothing. Null stands for the primary one.
Device device_of(int index, void* context) {
  census();  // The caller holds a handle of this GPU, so the driver runs already.
  return immortal<Devices>().find(index, context);
}

bool has_gpu_that_reads_pageable_memory() {
  for (int index = 0; index < Device::gpu_count(); ++index)
    if (Device::gpu(index).properties().reads_pageable_memory) return true;
  return false;
}

}  // namespace

void note_vendor_start() noexcept {
  if (!started) started = true;
}

bool vendor_is_gone() noexcept { return gone; }

DeviceState* last_state_of(Device device) noexcept {
  return device.is_host() ? nullptr : Insider::state(device)->state.load();
}

DeviceState* state_of(Device device) {
  if (device.is_host()) return nullptr;
  DeviceIdentity& gpu = *Insider::state(device);
  DeviceState* const last = gpu.state;
  if (last && last->lives()) return last;
  const std::lock_guard lock(gpu.mutex);
  if (gpu.state == last)
    gpu.state = &gpu.lives.emplace_back(gpu.index, vendor::open_context(gpu.index, gpu.adopted_context));
  return gpu.state;
}

bool DeviceState::lives() noexcept {
  if (!lost_ && !vendor::context_lives(context)) lost_ = true;
  return !lost_;
}

void DeviceState::require_not_lost() const {
  if (!lost_) return;
  throw Error(ErrorCode::invalid_argument, "the context of GPU " + std::to_string(index) +
                                               " was reset or destroyed; what was made in it can only be destroyed");
}

void DeviceState::drain() {
  const std::uint64_t ticket = clock;
  try {
    vendor::drain_device();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    vendor::synchronize_device();  // A full device has no other way to get its memory back.
  }
  raise_to(finished, ticket);
}

void* DeviceState::service_stream() {
  return service_.get([] { return vendor::create_stream(0); });
}

}  // namespace detail

namespace vendor = detail::vendor;

Device Device::gpu(int index) {
  const auto& [count, reason] = detail::census();
  if (index < 0 || index >= count) {
    throw Error(ErrorCode::no_device, "there is no GPU " + std::to_string(index) + ": " +
                                          (count == 0 ? reason : "the number of GPUs is " + std::to_string(count)));
  }
  return detail::device_of(index, nullptr);
}

int Device::gpu_count() noexcept {
  const detail::FaultPause pause;
  return detail::census().count;
}

std::string Device::no_gpu_reason() { return detail::census().reason; }

Device Device::adopt(void* context) {
  if (!context) throw Error(ErrorCode::invalid_argument, "Device::adopt: the context is null");
  if (detail::census().count == 0) throw Error(ErrorCode::no_device, "Device::adopt: " + no_gpu_reason());
  return detail::device_of(vendor::inspect_context(context).index, context);
}

int Device::index() const noexcept { return is_host() ? -1 : state_->index; }

const DeviceProperties& Device::properties() const {
  if (is_host()) return detail::immortal<detail::Lazy<DeviceProperties>>().get(detail::host::properties);
  return state_->properties.get([&] { return vendor::properties(index()); });
}

MemoryInfo Device::memory() const {
  const DeviceScope scope(*this);
  return is_host() ? detail::host::memory_info() : vendor::memory_info();
}

PriorityRange Device::priorities() const {
  const DeviceScope scope(*this);
  return is_host() ? PriorityRange{} : vendor::priority_range();
}

int Device::attribute(int vendor_attribute) const {
  if (is_host()) throw Error(ErrorCode::unsupported, "the host has no vendor attributes");
  return vendor::attribute(index(), vendor_attribute);
}

void Device::synchronize() const {
  if (is_host()) return detail::host::synchronize_all_queues();
  const DeviceScope scope(*this);
  detail::DeviceState& state = *detail::last_state_of(*this);
  const std::uint64_t ticket = state.clock;
  vendor::synchronize_device();
  detail::raise_to(state.finished, ticket);
  detail::destroy_retired();
}

bool Device::can_access(Device peer) const {
  if (*this == peer) return true;
  return !is_host() && !peer.is_host() && index() != peer.index() && vendor::can_access(index(), peer.index());
}

void Device::enable_access(Device peer) const {
  if (*this == peer) return;
  if (!can_access(peer))
    throw Error(ErrorCode::unsupported, to_string(*this) + " cannot reach the memory of " + to_string(peer));
  const DeviceScope scope(*this);
  vendor::enable_access(peer.index(), detail::state_of(peer)->context.handle);
}

std::string to_string(Device device) {
  if (device.is_host()) return "host";
  return "GPU " + std::to_string(device.index()) +
         (detail::Insider::state(device)->adopted_context ? " (adopted context)" : "");
}

std::string_view gpu_backend() noexcept { return vendor::name(); }

DeviceScope::DeviceScope(Device device) : active_(!device.is_host()) {
  if (active_) previous_ = vendor::enter(device.index(), detail::state_of(device)->context.handle).previous;
}

DeviceScope::~DeviceScope() {
  if (active_) vendor::leave(previous_);
}

PointerInfo pointer_info(const void* pointer) {
  if (!pointer || detail::left_with_parent) return {};
  const vendor::Location found = vendor::locate(pointer);
  const bool of_gpu = found.space == MemorySpace::device || found.space == MemorySpace::managed;
  return {found.space, of_gpu ? detail::device_of(found.index, found.context) : Device::host(), found.base,
          found.bytes};
}

bool detail::gain_access(Device device, MemorySpace space, Device owner) {
  if (space == MemorySpace::host) return device.is_host() || device.properties().reads_pageable_memory;
  if (space != MemorySpace::device || (!device.is_host() && owner.index() == device.index())) return true;
  if (device.is_host() || owner.is_host() || !device.can_access(owner)) return false;
  device.enable_access(owner);
  return true;
}

Device detail::device_of_stream(void* stream, Device memory) {
  if (memory.is_host() && (!stream || !has_gpu_that_reads_pageable_memory())) return memory;
  if (const auto own = vendor::place_of(stream)) return device_of(own->index, own->context);
  // A default stream is that of the thread's context. Arrays on another GPU show that this was not meant.
  const auto current = vendor::current_place();
  if (current && (memory.is_host() || current->index == memory.index()))
    return device_of(current->index, current->context);
  return memory.is_host() ? Device::gpu(0) : memory;
}

}  // namespace faltung
