#include <cstdlib>
#include <cstring>
#include <new>

#include "peer.hpp"

namespace bench::device {

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  constexpr std::size_t page = 4096;
  void* memory = std::aligned_alloc(page, (bytes / page + 1) * page);
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(memory), std::free};
}

void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
void fill(void* to, int byte, std::size_t bytes) { std::memset(to, byte, bytes); }
double time_ms(const Work& work) { return wall_ms(work); }
bool recover() { return true; }

}  // namespace bench::device
