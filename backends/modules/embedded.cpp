#include "backends/modules/embedded.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>
#include <vector>

#include <faltung/runtime/kernel_cache.hpp>

#include "backends/devices/handle.hpp"

namespace faltung::detail {
namespace {

struct Entry {
  Module module;
  std::string fallback;
};

struct Loaded {
  std::mutex mutex;
  std::map<std::pair<const DeviceState*, const Embedded*>, Entry> entries;
};

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Entry load(Device device, const Embedded& kernels) {
  const std::string& architecture = device.properties().architecture;
  std::string reason =
      "the prebuilt kernels are for " + std::string(kernels.architectures) + " and do not run on " + architecture;
  // NVIDIA's driver is asked. ROCm 5 would end the process.
  if (!architecture.starts_with("gfx") || has_amd_target(kernels.architectures, architecture)) {
    try {
      return {Module(device, kernels.binary), ""};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::compilation) throw;
      reason += std::string(": ") + error.what();
    }
  }
  try {
    return {KernelCache::instance().get(device, kernels.source()), reason};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::compilation && compiler_available()) throw;
    throw Error(ErrorCode::compilation, reason + "\nNor could they be compiled now, so build Faltung for " +
                                            architecture + ". " + error.what());
  }
}

}  // namespace

Module embedded_module(Device device, const Embedded& kernels) {
  Loaded& loaded = immortal<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  const std::pair key{state_of(device), &kernels};
  auto found = loaded.entries.find(key);
  if (found == loaded.entries.end()) found = loaded.entries.emplace(key, load(device, kernels)).first;
  return found->second.module;
}

std::string embedded_fallback(Device device) {
  Loaded& loaded = immortal<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  for (const auto& [key, entry] : loaded.entries) {
    if (key.first == state_of(device) && !entry.fallback.empty()) return entry.fallback;
  }
  return "";
}

bool has_amd_target(std::string_view targets, std::string_view architecture) {
  // A target is a processor and those features that it does not take either way.
  const std::vector<std::string> given = split(architecture, ':');
  const auto is_given = [&](const std::string& part) { return std::count(given.begin(), given.end(), part) > 0; };
  const std::vector<std::string> all = split(targets, ' ');
  return std::any_of(all.begin(), all.end(), [&](const std::string& target) {
    const std::vector<std::string> needed = split(target, ':');
    return std::all_of(needed.begin(), needed.end(), is_given);
  });
}

}  // namespace faltung::detail
