// What lets the child of a fork go on with the host. It has one thread, and a copy of what all the others were doing.
#pragma once

#include <atomic>
#include <memory>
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

namespace faltung::detail {

/// The result of `make()` from the first use on. It is never destroyed, so that static objects of the application can
/// use it until the very end. Threads may race to make it: the lock of an ordinary static would stay held in the child
/// of a fork that came meanwhile. Each type of `make` has its own.
template <class Make>
auto& first_result(const Make& make) {
  using T = decltype(make());
  static constinit std::atomic<T*> object{nullptr};  // nvcc refuses an = here
  T* made = object.load(std::memory_order_acquire);
  if (made != nullptr) return *made;
  std::unique_ptr<T> mine(new T(make()));  // NOLINT(modernize-make-unique): T need not be movable
  return object.compare_exchange_strong(made, mine.get()) ? *mine.release() : *made;
}

/// The one T of the process, made in that way.
template <class T>
T& immortal() {
  return first_result([] { return T(); });
}

}  // namespace faltung::detail
