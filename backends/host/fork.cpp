#include "backends/host/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <set>
#include <thread>

namespace faltung::detail::host {
namespace {

struct Mutexes {
  std::mutex mutex;
  std::set<std::mutex*> all;
};

/// Threads nest these mutexes in their own orders, so this holds none while it waits.
void lock_all() {
  auto& [mutex, all] = immortal<Mutexes>();
  for (;; std::this_thread::yield()) {
    mutex.lock();
    const auto busy = std::find_if(all.begin(), all.end(), [](std::mutex* one) { return !one->try_lock(); });
    if (busy == all.end()) return;
    std::for_each(all.begin(), busy, [](std::mutex* one) { one->unlock(); });
    mutex.unlock();
  }
}

void unlock_all() {
  auto& [mutex, all] = immortal<Mutexes>();
  for (std::mutex* one : all) one->unlock();
  mutex.unlock();
}

// Early, so that the child's other handlers find the mutexes unlocked.
__attribute__((constructor(101))) void watch_forks() { pthread_atfork(lock_all, unlock_all, unlock_all); }

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  auto& [mutex, all] = immortal<Mutexes>();
  const std::lock_guard lock(mutex);
  all.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  auto& [mutex, all] = immortal<Mutexes>();
  const std::lock_guard lock(mutex);
  all.erase(this);
}

}  // namespace faltung::detail::host
