#pragma once

#include <stdexcept>
#include <string>

#include <faltung/runtime/linkage.hpp>

namespace faltung {

/// What kind of thing went wrong.
enum class ErrorCode {
  invalid_argument,  ///< the caller asked for something that has no meaning
  unsupported,       ///< the request has a meaning, but this device, build or engine cannot serve it
  out_of_memory,     ///< an allocation failed, or would pass a limit
  no_device,         ///< the GPU or its driver is not there
  compilation,       ///< run-time compilation or the loading of a module failed
  device,            ///< any other failure of a vendor's call or of running work
};

/// The one exception that the library throws. A vendor's error names the call, the error and its description.
class FALTUNG_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace faltung
