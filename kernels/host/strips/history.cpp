#include "kernels/host/strips/history.hpp"

#include <algorithm>
#include <list>

#include "backends/host/fork.hpp"

namespace faltung::detail::host {
namespace {

/// A call with fewer cycles spends most of its time elsewhere. The second number repays a usual kernel.
constexpr double least_cycles = 2e4;
constexpr double paying_cycles = 1e6;

constexpr std::size_t most_records = 64;

struct Record {
  Strips::Order order;
  double cycles = 0;
  std::shared_ptr<const Strips> strips = {};
};

struct History {
  ForkSafeMutex mutex;
  std::list<Record> records;  ///< the last used first

  Record& record_of(const Strips::Order& order) {
    const auto found = std::ranges::find(records, order, &Record::order);
    found != records.end() ? records.splice(records.begin(), records, found) : records.push_front({order});
    if (records.size() > most_records) records.pop_back();
    return records.front();
  }
};

}  // namespace

std::shared_ptr<const Strips> strips_once_they_pay(const Strips::Order& order, double cycles) {
  if (cycles < least_cycles) return nullptr;
  auto& history = immortal<History>();
  std::unique_lock lock(history.mutex);
  Record& record = history.record_of(order);
  if (record.cycles >= paying_cycles || (record.cycles += cycles) < paying_cycles) return record.strips;
  lock.unlock();
  std::shared_ptr<const Strips> strips = Strips::of(order);
  lock.lock();
  return history.record_of(order).strips = std::move(strips);
}

}  // namespace faltung::detail::host
