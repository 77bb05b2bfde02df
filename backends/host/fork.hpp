// What lets the child of a fork go on with the host. It has one thread, and a copy of what all the others were doing.
#pragma once

#include <mutex>

#include <faltung/runtime/linkage.hpp>

namespace faltung::detail::host {

/// A mutex that a fork waits for, so that the child finds it unlocked and its data whole. It is for what threads share
/// without the application's knowing. No code of the application may run while it is held.
class FALTUNG_API ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
};

}  // namespace faltung::detail::host
