#include <faltung/runtime.hpp>

namespace faltung {

std::string_view version() noexcept { return FALTUNG_VERSION; }

}  // namespace faltung
