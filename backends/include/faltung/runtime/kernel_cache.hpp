#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <faltung/runtime/compiler.hpp>
#include <faltung/runtime/module.hpp>

namespace faltung {

struct FALTUNG_API KernelCacheOptions {
  /// Where entries are kept between runs; empty for nowhere.
  std::string directory = {};
  std::size_t max_disk_bytes = std::size_t{256} << 20;
  std::size_t max_memory_entries = 512;

  /// The directory is `FALTUNG_CACHE_DIR` if that is set, else `faltung` in `XDG_CACHE_HOME` or in `~/.cache`.
  static KernelCacheOptions from_environment();
};

struct KernelCacheStatistics {
  std::size_t memory_hits = 0;
  std::size_t disk_hits = 0;
  std::size_t compilations = 0;
  std::size_t memory_entries = 0;
  std::size_t disk_entries = 0;
  std::size_t disk_bytes = 0;
};

/// Remembers what run-time compilation made, in memory and on disk, and forgets the least recently used first. An entry
/// serves only the same source, headers, options, architecture, compiler and library build. No fault of the disk is an
/// error: it is a miss. Any number of threads and processes may share a directory.
class FALTUNG_API KernelCache {
 public:
  explicit KernelCache(KernelCacheOptions options);
  ~KernelCache();

  /// The cache that plans use, made with `KernelCacheOptions::from_environment`.
  static KernelCache& instance();

  /// The module of `source` on `device`. Different sources compile side by side, and the same one once.
  Module get(Device device, const Source& source);

  /// The binary alone, which needs no GPU: a login node can fill the cache for the compute nodes.
  std::vector<std::byte> binary(const Source& source, std::string_view architecture);

  /// Forgets what is in memory. Modules that are in use stay loaded.
  void clear_memory();

  /// Removes the entries on disk.
  void clear_disk();

  KernelCacheOptions options() const;
  void set_options(KernelCacheOptions options);

  /// The figures of the disk are counted by this call.
  KernelCacheStatistics statistics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace faltung
