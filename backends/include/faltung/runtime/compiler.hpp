#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <faltung/runtime/error.hpp>

namespace faltung {

/// Device code for NVRTC or hipRTC. Kernels that are looked up by name should be `extern "C"`.
struct Source {
  std::string name = {};  ///< what diagnostics call it
  std::string text = {};
  std::vector<std::pair<std::string, std::string>> headers = {};  ///< the name in an #include, and its text
  std::vector<std::string> options = {};                          ///< they override the defaults of `compile`
};

struct Compiled {
  std::vector<std::byte> binary;  ///< a cubin or an HSACO
  std::string log;
};

/// Whether the run-time compiler could be loaded. It needs no GPU and no driver.
FALTUNG_API bool compiler_available() noexcept;

/// Its name and version, as in "NVRTC 13.0". Throws `unsupported`, with the reason, if it is not available.
FALTUNG_API std::string compiler_version();

/// Compiles for an architecture such as "sm_90" or "gfx90a": as C++20 where the compiler has it and C++17 otherwise,
/// with no fast-math and no contraction into FMAs, and with unmarked functions on the device. Needs no GPU. Threads
/// compile side by side with NVRTC, and in turns with hipRTC. A `compilation` error carries the log.
FALTUNG_API Compiled compile(const Source& source, std::string_view architecture);

}  // namespace faltung
