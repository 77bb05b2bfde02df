#pragma once

#include <string>
#include <vector>

#include "backends/devices/faults.hpp"
#include "backends/modules/shared_library.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {

/// NVRTC or hipRTC. Their interfaces differ only in the prefix of the names, and neither's header is needed.
class RuntimeCompiler {
 public:
  /// `prefix` is "nvrtc" or "hiprtc", and `binary` is what their Get functions call the result.
  /// `FALTUNG_RTC_LIBRARY`, if it is set, takes the place of `library_names`.
  RuntimeCompiler(std::string title, const std::vector<std::string>& library_names, std::string prefix,
                  const std::string& binary);

  /// Throws `unsupported` if the compiler could not be loaded.
  const vendor::CompilerInfo& info() const;

  /// major * 100 + minor.
  int version() const { return version_; }

  /// Where the library is, with a slash at the end.
  std::string folder() const;

  /// Compiles `text` with the name, headers and options of `source`. Each of `defaults` is passed unless an option of
  /// the source has its name, which is what stands between the leading dashes and the "=".
  Compiled compile(const Source& source, const std::string& text, const std::vector<std::string>& defaults) const;

 private:
  using Program = void*;

  void check(const char* call, int result) const;
  std::string describe(const char* call, int result) const;

  std::string title_;
  std::string prefix_;
  SharedLibrary library_;
  vendor::CompilerInfo info_;
  int version_ = 0;

  const char* (*error_string_)(int) = nullptr;
  int (*create_)(Program*, const char*, const char*, int, const char* const*, const char* const*) = nullptr;
  int (*destroy_)(Program*) = nullptr;
  int (*compile_)(Program, int, const char* const*) = nullptr;
  int (*log_size_)(Program, std::size_t*) = nullptr;
  int (*log_)(Program, char*) = nullptr;
  int (*binary_size_)(Program, std::size_t*) = nullptr;
  int (*binary_)(Program, char*) = nullptr;
};

}  // namespace faltung::detail
