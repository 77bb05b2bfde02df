#include "backends/devices/handle.hpp"

#include <atomic>
#include <utility>

namespace faltung::detail {
namespace {

std::atomic<Deferred*> retired = nullptr;

}  // namespace

void Deferred::retire() noexcept {
  next = retired;
  while (!retired.compare_exchange_weak(next, this)) {
  }
}

void destroy_retired() noexcept {
  if (!retired.load(std::memory_order_relaxed)) return;
  for (Deferred* object = retired.exchange(nullptr); object;) delete std::exchange(object, object->next);
}

}  // namespace faltung::detail
