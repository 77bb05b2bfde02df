#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <faltung/runtime/compiler.hpp>

#include "backends/hasher.hpp"

namespace faltung::detail {

/// Everything that a compiled binary depends on.
FALTUNG_API Digest cache_key(const Source& source, std::string_view architecture, std::string_view compiler,
                             std::string_view library_build);

/// A folder with one file for each binary. There are no locks: a file is written under a name of its own and renamed,
/// so a reader sees all of it or none, and of two writers either may win. No fault of the file system is reported.
class FALTUNG_API DiskCache {
 public:
  struct Usage {
    std::size_t entries = 0;
    std::size_t bytes = 0;
  };

  /// An empty `directory` keeps nothing.
  DiskCache(std::string directory, std::size_t max_bytes) : directory_(std::move(directory)), max_bytes_(max_bytes) {}

  /// Nothing unless the entry is whole, is this user's, and cannot be written by others.
  std::optional<std::vector<std::byte>> load(const Digest& key) const;

  /// Makes the folder if need be, and evicts what is over the limit.
  void store(const Digest& key, std::span<const std::byte> binary) const;

  /// Removes entries, least recently used first, until at most `bytes` are left. Files of others are left alone.
  void shrink_to(std::size_t bytes) const;

  Usage usage() const;
  std::string path_of(const Digest& key) const;

 private:
  std::string directory_;
  std::size_t max_bytes_;
};

}  // namespace faltung::detail
