#pragma once

#include <string_view>

#include <faltung/runtime/linkage.hpp>

namespace faltung {

/// The version of the library that is linked, as "major.minor.patch". A zero follows the text.
FALTUNG_API std::string_view version() noexcept;

}  // namespace faltung
