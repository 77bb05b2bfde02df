#include "status.hpp"

#include <cstdio>
#include <new>

#include <faltung/runtime/error.hpp>

namespace faltung::detail::c {
namespace {

/// Of a fixed size, so that it can also report that memory has run out. Only a compiler's log is ever cut short.
thread_local char message[4096];

faltung_status report(faltung_status status, const char* text) {
  std::snprintf(message, sizeof(message), "%s", text);
  return status;
}

faltung_status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return FALTUNG_ERROR_INVALID_ARGUMENT;
    case ErrorCode::unsupported: return FALTUNG_ERROR_UNSUPPORTED;
    case ErrorCode::out_of_memory: return FALTUNG_ERROR_OUT_OF_MEMORY;
    case ErrorCode::no_device: return FALTUNG_ERROR_NO_DEVICE;
    case ErrorCode::compilation: return FALTUNG_ERROR_COMPILATION;
    case ErrorCode::device: return FALTUNG_ERROR_DEVICE;
  }
  return FALTUNG_ERROR_INTERNAL;
}

}  // namespace

faltung_status succeed() noexcept {
  message[0] = '\0';
  return FALTUNG_SUCCESS;
}

faltung_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(status_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(FALTUNG_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(FALTUNG_ERROR_INTERNAL, error.what());
  } catch (...) {
    return report(FALTUNG_ERROR_INTERNAL, "an exception of an unknown type");
  }
}

}  // namespace faltung::detail::c

const char* faltung_error_message() { return faltung::detail::c::message; }
