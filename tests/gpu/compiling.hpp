// The run-time compiler, for a GPU that need not be there.
#pragma once

#include <cstdlib>
#include <string_view>

#include <faltung/runtime/compiler.hpp>

#include "gpu/devices.hpp"

namespace faltung::testing {

inline bool is_amd() { return gpu_backend() == "HIP"; }

/// FALTUNG_TEST_ARCHITECTURE names another of the vendor's, such as gfx942.
inline DeviceProperties target() {
  DeviceProperties device = is_amd() ? like_gfx90a(104) : like_hopper(132);
  if (const char* architecture = std::getenv("FALTUNG_TEST_ARCHITECTURE")) device.architecture = architecture;
  return device;
}

/// Whether an AMD code object's MessagePack notes have the key, with the value 0.
inline bool notes_say_zero(const Compiled& compiled, std::string_view key) {
  const std::string_view bytes(reinterpret_cast<const char*>(compiled.binary.data()), compiled.binary.size());
  const std::size_t at = bytes.find(key);
  return at != std::string_view::npos && bytes.at(at + key.size()) == 0;
}

/// The bytes of a thread's stack, from the log of NVIDIA's assembler.
inline std::size_t stack_bytes(const Compiled& compiled) {
  const std::size_t end = compiled.log.find(" bytes stack frame");
  return std::stoul(compiled.log.substr(compiled.log.rfind(' ', end - 1)));
}

}  // namespace faltung::testing
