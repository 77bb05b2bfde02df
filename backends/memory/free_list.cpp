#include "backends/memory/free_list.hpp"

#include <algorithm>
#include <iterator>

namespace faltung::detail {
namespace {

bool adjoins(const PoolBlock& low, const PoolBlock& high) {
  return low.chunk == high.chunk && low.address + low.size == high.address;
}

void absorb(PoolBlock& block, PoolBlock neighbour) {
  block.address = std::min(block.address, neighbour.address);
  block.size += neighbour.size;
  for (Point& fence : neighbour.fences) add_fence(block.fences, std::move(fence));
}

}  // namespace

void FreeList::add(PoolBlock block) {
  const std::uintptr_t address = block.address;
  by_size_.emplace(block.size, address);
  if (block.size == block.chunk_size) {
    whole_by_size_.emplace(block.size, address);
    whole_bytes_ += block.size;
  }
  by_address_.emplace(address, std::move(block));
}

PoolBlock FreeList::remove(Position position) {
  PoolBlock block = std::move(position->second);
  by_size_.erase({block.size, block.address});
  if (block.size == block.chunk_size) {
    whole_by_size_.erase({block.size, block.address});
    whole_bytes_ -= block.size;
  }
  by_address_.erase(position);
  return block;
}

void FreeList::insert(PoolBlock block) {
  const auto next = by_address_.lower_bound(block.address);
  if (next != by_address_.begin() && adjoins(std::prev(next)->second, block)) absorb(block, remove(std::prev(next)));
  if (next != by_address_.end() && adjoins(block, next->second)) absorb(block, remove(next));
  add(std::move(block));
}

PoolBlock FreeList::cut(Position position, std::size_t size) {
  PoolBlock block = remove(position);
  if (block.size > size) add({block.address + size, block.size - size, block.chunk, block.chunk_size, block.fences});
  block.size = size;
  return block;
}

std::optional<PoolBlock> FreeList::take_whole_chunk() {
  if (whole_by_size_.empty()) return std::nullopt;
  return remove(by_address_.find(whole_by_size_.rbegin()->second));
}

std::optional<PoolBlock> FreeList::take_surplus(std::size_t allowance, std::size_t coming) {
  if (whole_bytes_ <= allowance) return std::nullopt;
  auto largest = whole_by_size_.rbegin();
  if (largest->first >= coming) {
    if (whole_bytes_ - largest->first <= allowance) return std::nullopt;
    ++largest;
  }
  return remove(by_address_.find(largest->second));
}

bool FreeList::contains(std::uintptr_t address) const {
  const auto next = by_address_.upper_bound(address);
  return next != by_address_.begin() && address - std::prev(next)->first < std::prev(next)->second.size;
}

}  // namespace faltung::detail
