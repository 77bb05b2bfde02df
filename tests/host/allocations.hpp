// Watches the global operator new, which allocations.cpp replaces.
#pragma once

#include <cstddef>

namespace faltung::detail::host {

/// Of the calling thread.
struct Allocations {
  std::size_t bytes = 0;         ///< ever asked for
  bool refuses_aligned = false;  ///< as if memory had run out
};

extern thread_local Allocations allocations;

}  // namespace faltung::detail::host
