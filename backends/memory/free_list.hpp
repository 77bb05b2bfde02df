#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "backends/streams/stream_state.hpp"

namespace faltung::detail {

/// A piece of one device allocation, its chunk, and the work that may still touch it.
struct PoolBlock {
  std::uintptr_t address = 0;
  std::size_t size = 0;
  std::uintptr_t chunk = 0;
  std::size_t chunk_size = 0;
  Fences fences = {};
};

/// A pool's free blocks, by address for merging and by size for choosing.
class FreeList {
 public:
  /// Merges the block with free neighbours of the same chunk. The result has the fences of all its parts.
  void insert(PoolBlock block);

  /// Cuts `size` bytes off the smallest block that is large enough and that `accept` agrees to; the lowest of equals.
  template <class Accept>
  std::optional<PoolBlock> take(std::size_t size, Accept&& accept) {
    for (auto fit = by_size_.lower_bound({size, 0}); fit != by_size_.end(); ++fit) {
      const auto found = by_address_.find(fit->second);
      if (accept(found->second)) return cut(found, size);
    }
    return std::nullopt;
  }

  /// Removes the largest block that is a whole chunk.
  std::optional<PoolBlock> take_whole_chunk();

  /// Of the blocks that are whole chunks, one of the largest is kept, unless it is smaller than `coming`. If the others
  /// have more than `allowance` bytes, this removes the largest of them.
  std::optional<PoolBlock> take_surplus(std::size_t allowance, std::size_t coming);

  bool contains(std::uintptr_t address) const;
  std::size_t count() const { return by_address_.size(); }
  std::size_t largest() const { return by_size_.empty() ? 0 : by_size_.rbegin()->first; }

 private:
  using Position = std::map<std::uintptr_t, PoolBlock>::iterator;

  void add(PoolBlock block);
  PoolBlock remove(Position position);
  PoolBlock cut(Position position, std::size_t size);

  std::map<std::uintptr_t, PoolBlock> by_address_;
  std::set<std::pair<std::size_t, std::uintptr_t>> by_size_;
  std::set<std::pair<std::size_t, std::uintptr_t>> whole_by_size_;
  std::size_t whole_bytes_ = 0;
};

}  // namespace faltung::detail
