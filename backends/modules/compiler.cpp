#include <faltung/runtime/compiler.hpp>

#include "backends/devices/faults.hpp"
#include "backends/vendor.hpp"

namespace faltung {

bool compiler_available() noexcept {
  const detail::FaultPause pause;
  try {
    detail::vendor::compiler_info();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string compiler_version() { return detail::vendor::compiler_info().version; }

Compiled compile(const Source& source, std::string_view architecture) {
  if (architecture.empty()) throw Error(ErrorCode::invalid_argument, "compile: the architecture is empty");
  return detail::vendor::compile(source, architecture);
}

}  // namespace faltung
