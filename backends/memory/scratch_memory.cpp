#include "backends/memory/scratch_memory.hpp"

#include <algorithm>
#include <list>

namespace faltung::detail {
namespace {

struct Spares {
  struct Spare {
    const DeviceState* context;
    Point last_use;
    Handle memory;
  };

  Handle take(const DeviceState& context) {
    const std::lock_guard lock(mutex);
    const auto found = std::find_if(all.begin(), all.end(), [&](const Spare& spare) {
      const auto& [stream, ticket] = spare.last_use;
      return spare.context == &context && (!stream || stream->reached(ticket));
    });
    if (found == all.end()) return {};
    Handle memory = std::move(found->memory);
    all.erase(found);
    return memory;
  }

  std::mutex mutex;
  std::list<Spare> all;
};

}  // namespace

ScratchMemory::ScratchMemory(Device gpu) : context_(*last_state_of(gpu)), memory_(immortal<Spares>().take(context_)) {
  constexpr std::size_t bytes = Scratchpad::bytes + sizeof(unsigned);
  if (!memory_) memory_ = Handle(gpu, vendor::allocate(bytes), vendor::deallocate);
  void* const service = context_.service_stream();
  vendor::fill(service, memory_.get(), 0, 1, bytes);
  vendor::synchronize_stream(service);
}

ScratchMemory::~ScratchMemory() {
  auto& spares = immortal<Spares>();
  const std::lock_guard lock(spares.mutex);
  spares.all.push_back({&context_, std::move(last_use), std::move(memory_)});
}

Scratchpad ScratchMemory::get() const {
  auto* const data = static_cast<std::byte*>(memory_.get());
  return {data, reinterpret_cast<unsigned*>(data + Scratchpad::bytes)};
}

}  // namespace faltung::detail
