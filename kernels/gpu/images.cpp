#include <faltung/kernels/gpu/images.hpp>

#include <map>
#include <mutex>
#include <span>
#include <utility>

namespace faltung::detail {

std::span<const std::byte> general_kernels();
std::span<const std::byte> streaming_kernels();

namespace gpu {

RawKernel prebuilt_kernel(Device device, Image image, std::string_view name) {
  struct Loaded {
    std::mutex mutex;
    std::map<std::pair<const DeviceState*, Image>, Module> modules;
  };
  static auto* const loaded = new Loaded;  // never destroyed: the destructors of static objects may still call

  const std::scoped_lock lock(loaded->mutex);
  auto found = loaded->modules.find({device.state(), image});
  if (found == loaded->modules.end()) {
    const Module module(device, image == Image::general ? general_kernels() : streaming_kernels());
    found = loaded->modules.emplace(std::pair(device.state(), image), module).first;
  }
  return {found->second, name};
}

}  // namespace gpu
}  // namespace faltung::detail
