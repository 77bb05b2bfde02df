// Turns exceptions into a status and the calling thread's message.
#pragma once

#include <faltung/faltung.h>

#include <faltung/runtime/linkage.hpp>

namespace faltung::detail::c {

FALTUNG_API faltung_status succeed() noexcept;

/// For a `catch` block.
FALTUNG_API faltung_status status_of_exception() noexcept;

template <class Work>
faltung_status guarded(const Work& work) noexcept {
  try {
    work();
    return succeed();
  } catch (...) {
    return status_of_exception();
  }
}

}  // namespace faltung::detail::c
