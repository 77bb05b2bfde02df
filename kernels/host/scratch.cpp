#include "kernels/host/scratch.hpp"

#include <new>
#include <string>
#include <utility>

#include <faltung/runtime/error.hpp>

namespace faltung::detail::host {
namespace {

constexpr std::align_val_t aligned{Scratch::alignment};

// These have no destructors, so a call from the destructor of a static object can still look at them.
thread_local Table<Byte> idle_block;
thread_local bool thread_is_ending = false;

void release(Table<Byte>& block) { ::operator delete(std::exchange(block, {}).data, aligned); }

struct ReleaseAtThreadExit {
  ~ReleaseAtThreadExit() {
    thread_is_ending = true;
    release(idle_block);
  }
};

}  // namespace

Scratch::Scratch(Index bytes, Byte* given) : given_(given) {
  if (given != nullptr) return;
  block_ = std::exchange(idle_block, {});
  if (block_.size >= bytes) return;
  release(block_);
  block_ = {static_cast<Byte*>(::operator new(bytes, aligned, std::nothrow)), bytes};
  if (block_.data == nullptr) {
    throw Error(ErrorCode::out_of_memory, "host: no memory for " + std::to_string(bytes) + " bytes of tiles");
  }
}

Scratch::~Scratch() {
  if (!thread_is_ending && block_.size > idle_block.size) {
    thread_local const ReleaseAtThreadExit guard;
    std::swap(block_, idle_block);
  }
  release(block_);
}

}  // namespace faltung::detail::host
