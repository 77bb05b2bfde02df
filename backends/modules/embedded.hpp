// The kernels that the library carries.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <faltung/runtime/module.hpp>

namespace faltung::detail {

/// One file of kernels, as `faltung_embed_kernels` defines it.
struct Embedded {
  std::span<const std::byte> binary;
  std::string_view architectures;  ///< those of `binary`, with spaces between
  Source (*source)();
};

/// The module of these kernels. It is loaded once for each device, and stays. If the binary has no code that the device
/// runs, the KernelCache compiles the source.
FALTUNG_API Module embedded_module(Device device, const Embedded& kernels);

/// Why `embedded_module` has had to compile for this device. It is empty if it has not.
FALTUNG_API std::string embedded_fallback(Device device);

/// Whether one of AMD's target IDs in `targets`, such as "gfx90a" or "gfx942:xnack+", serves a device's architecture.
FALTUNG_API bool has_amd_target(std::string_view targets, std::string_view architecture);

}  // namespace faltung::detail
