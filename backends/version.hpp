#pragma once

#include <string_view>

namespace faltung {

/// The version of the library that is linked, as "major.minor.patch".
std::string_view version() noexcept;

}  // namespace faltung
