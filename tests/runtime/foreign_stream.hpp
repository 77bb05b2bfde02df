#pragma once

#include <faltung/runtime.hpp>

#include "application.hpp"

namespace faltung::test {

/// A stream of the application's, which the library only borrows.
struct ForeignStream : StreamRef {
  explicit ForeignStream(Device gpu, bool blocking = false) : StreamRef(gpu, application::create_stream(blocking)) {}
  ~ForeignStream() { application::destroy_stream(native_handle()); }
  ForeignStream(const ForeignStream&) = delete;
  ForeignStream& operator=(const ForeignStream&) = delete;
};

}  // namespace faltung::test
