#pragma once

#include <cstddef>
#include <span>

#include <faltung/backends/module.hpp>

namespace faltung::detail {

/// The module of an image that the library carries. It is loaded once for each device, and stays.
FALTUNG_API Module embedded_module(Device device, std::span<const std::byte> image);

}  // namespace faltung::detail
