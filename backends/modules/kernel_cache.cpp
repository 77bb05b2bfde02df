#include <faltung/runtime/kernel_cache.hpp>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "backends/modules/disk_cache.hpp"
#include "backends/vendor.hpp"

namespace faltung {

struct KernelCache::State {
  /// Whoever holds an entry's mutex fills it, and those who want the same source wait there.
  struct Entry {
    std::mutex mutex;
    std::vector<std::byte> binary;
    std::map<const detail::DeviceState*, Module> modules;
    std::uint64_t last_use = 0;  // under the cache's mutex
  };
  using Entries = std::map<detail::Digest, std::shared_ptr<Entry>>;

  static detail::Digest key_of(const Source& source, std::string_view architecture) {
    return detail::cache_key(source, architecture, detail::vendor::compiler_info().fingerprint, FALTUNG_BUILD_ID);
  }

  detail::DiskCache disk() const {
    const std::lock_guard lock(mutex);
    return {options.directory, options.max_disk_bytes};
  }

  std::shared_ptr<Entry> entry(const detail::Digest& key) {
    Entries evicted;  // unloaded after the mutex is released, since that may wait for the device
    const std::lock_guard lock(mutex);
    std::shared_ptr<Entry>& slot = entries[key];
    if (!slot) slot = std::make_shared<Entry>();
    slot->last_use = ++clock;
    std::shared_ptr<Entry> wanted = slot;
    evicted = evict();
    return wanted;
  }

  Entries evict() {
    Entries evicted;
    while (entries.size() > options.max_memory_entries) {
      const auto older = [](const auto& a, const auto& b) { return a.second->last_use < b.second->last_use; };
      evicted.insert(entries.extract(std::min_element(entries.begin(), entries.end(), older)));
    }
    return evicted;
  }

  /// Gives the entry its binary, and returns whether that came from the disk.
  bool fill(Entry& entry, const detail::Digest& key, const Source& source, std::string_view architecture) {
    if (!entry.binary.empty()) {
      ++memory_hits;
      return false;
    }
    if (auto stored = disk().load(key)) {
      entry.binary = std::move(*stored);
      ++disk_hits;
      return true;
    }
    rebuild(entry, key, source, architecture);
    return false;
  }

  void rebuild(Entry& entry, const detail::Digest& key, const Source& source, std::string_view architecture) {
    entry.binary.clear();
    entry.binary = compile(source, architecture).binary;
    ++compilations;
    disk().store(key, entry.binary);
  }

  mutable std::mutex mutex;
  KernelCacheOptions options;
  Entries entries;
  std::uint64_t clock = 0;
  std::atomic<std::size_t> memory_hits = 0, disk_hits = 0, compilations = 0;
};

KernelCacheOptions KernelCacheOptions::from_environment() {
  if (const char* const own = std::getenv("FALTUNG_CACHE_DIR")) return {own};
  // The XDG specification has a relative path ignored.
  if (const char* const xdg = std::getenv("XDG_CACHE_HOME"); xdg && *xdg == '/') return {std::string(xdg) + "/faltung"};
  if (const char* const home = std::getenv("HOME"); home && *home) return {std::string(home) + "/.cache/faltung"};
  return {};
}

KernelCache::KernelCache(KernelCacheOptions options) : state_(std::make_unique<State>()) {
  state_->options = std::move(options);
}

KernelCache::~KernelCache() = default;

KernelCache& KernelCache::instance() {
  static KernelCache* const cache = new KernelCache(KernelCacheOptions::from_environment());  // outlives all users
  return *cache;
}

Module KernelCache::get(Device device, const Source& source) {
  if (device.is_host()) return {device, source};  // which says why it cannot
  const std::string& architecture = device.properties().architecture;
  const detail::Digest key = State::key_of(source, architecture);
  const auto entry = state_->entry(key);
  const std::lock_guard lock(entry->mutex);
  const bool from_disk = state_->fill(*entry, key, source, architecture);
  const auto module = [&] {
    return entry->modules.try_emplace(detail::state_of(device), device, entry->binary).first->second;
  };
  try {
    return module();
  } catch (const Error& error) {
    if (!from_disk || error.code() != ErrorCode::compilation) throw;
  }
  state_->rebuild(*entry, key, source, architecture);
  return module();
}

std::vector<std::byte> KernelCache::binary(const Source& source, std::string_view architecture) {
  const detail::Digest key = State::key_of(source, architecture);
  const auto entry = state_->entry(key);
  const std::lock_guard lock(entry->mutex);
  state_->fill(*entry, key, source, architecture);
  return entry->binary;
}

void KernelCache::clear_memory() {
  State::Entries evicted;
  const std::lock_guard lock(state_->mutex);
  evicted.swap(state_->entries);
}

void KernelCache::clear_disk() { state_->disk().shrink_to(0); }

KernelCacheOptions KernelCache::options() const {
  const std::lock_guard lock(state_->mutex);
  return state_->options;
}

void KernelCache::set_options(KernelCacheOptions options) {
  State::Entries evicted;
  const std::lock_guard lock(state_->mutex);
  state_->options = std::move(options);
  evicted = state_->evict();
}

KernelCacheStatistics KernelCache::statistics() const {
  const detail::DiskCache::Usage disk = state_->disk().usage();
  const std::lock_guard lock(state_->mutex);
  return {state_->memory_hits,    state_->disk_hits, state_->compilations,
          state_->entries.size(), disk.entries,      disk.bytes};
}

}  // namespace faltung
