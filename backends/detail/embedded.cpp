#include <faltung/backends/detail/embedded.h>

#include <map>
#include <mutex>
#include <utility>

#include <faltung/backends/detail/handle.h>

namespace faltung::detail {
namespace {

struct Loaded {
  std::mutex mutex;
  std::map<std::pair<const DeviceState*, const std::byte*>, Module> modules;
};

}  // namespace

Module embedded_module(Device device, std::span<const std::byte> image) {
  Loaded& loaded = immortal<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  return loaded.modules.try_emplace({state_of(device), image.data()}, device, image).first->second;
}

}  // namespace faltung::detail
