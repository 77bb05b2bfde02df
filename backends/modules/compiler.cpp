#include <faltung/runtime/compiler.hpp>

#include <mutex>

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
  // The hipRTC of ROCm 5.2 corrupts the heap if two threads are in it, and NVRTC 13.0 has data races.
  static std::mutex turn;
  const std::lock_guard lock(turn);
  return detail::vendor::compile(source, architecture);
}

}  // namespace faltung
