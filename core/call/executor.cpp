#include <faltung/detail/executor.hpp>

#include <new>

#include <faltung/runtime/buffer.hpp>

#include "core/call/messages.hpp"
#include "kernels/model/engine.hpp"

namespace faltung::detail {

host::Threads Executor::threads() const {
  if (!on_host()) return {};
  return space != nullptr ? space->threads() : host::openmp_threads();
}

std::string Executor::place() const { return stream ? to_string(stream->device()) : space->name(); }

StreamRef Executor::require_stream(const char* what) const {
  if (!stream) fail(ErrorCode::unsupported, what, " needs the host or this build's GPU, but the space is ", place());
  return *stream;
}

Allocation Executor::allocate(std::size_t bytes) const {
  if (!stream) return space->allocate(bytes);
  const Buffer<std::byte> buffer(*stream, bytes);
  return {buffer.data(), storage_of(buffer), storage_of(buffer).get()};
}

void Executor::upload(const Allocation& to, const void* from, std::size_t bytes) const {
  if (!stream) return space->upload(to.data, from, bytes);
  // A graph would read the source again in each launch. The memory that it keeps is filled now instead.
  const StreamRef mover = stream->capturing() ? calling_thread() : *stream;
  const StorageUse use(mover, to.storage, Access::write);
  mover.copy_bytes(to.data, from, bytes);
}

void Executor::download(void* to, const Allocation& from, std::size_t bytes) const {
  if (!stream) return space->download(to, from.data, bytes);
  stream->copy_bytes(to, from.data, bytes).synchronize();
}

void Executor::synchronize() const {
  if (!stream) return space->fence();
  stream->synchronize();
}

Allocation host_allocation(std::size_t bytes) {
  constexpr std::size_t alignment = 64;  // an aligned `new` takes several times as long
  const std::shared_ptr<std::byte[]> memory(new (std::nothrow) std::byte[bytes + alignment]);
  if (!memory) fail(ErrorCode::out_of_memory, "the host has no ", bytes, " bytes for the filter's weights");
  return {aligned(memory.get(), alignment), memory};
}

}  // namespace faltung::detail
