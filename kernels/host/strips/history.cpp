#include "kernels/host/strips/history.hpp"

#include <algorithm>
#include <list>

#include "backends/host/fork.hpp"

namespace faltung::detail::host {
namespace {

/// A call with fewer cycles spends most of its time elsewhere.
constexpr double least_cycles = 2e4;

/// About three times what it takes to write the code.
double paying_cycles(const Strips::Order& order) {
  const Index taps = order.nonzero.empty() ? order.problem.weight_count() : std::ssize(order.nonzero);
  return 1e5 * static_cast<double>(greater<Index>(taps, 10));
}

constexpr std::size_t most_records = 64;

struct Record {
  Strips::Order order;
  double cycles = 0;
  bool is_written = false;  ///< or found not to suit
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

std::shared_ptr<const Strips> strips_for(const Strips::Order& order, Compilation compilation, double cycles) {
  if (compilation != Compilation::once_it_pays) cycles = paying_cycles(order);
  if (cycles < least_cycles) return nullptr;
  auto& history = immortal<History>();
  std::unique_lock lock(history.mutex);
  Record& record = history.record_of(order);
  if (record.is_written || (record.cycles += cycles) < paying_cycles(order)) return record.strips;
  lock.unlock();
  std::shared_ptr<const Strips> strips = Strips::of(order);
  lock.lock();
  Record& own = history.record_of(order);
  own.is_written = true;
  return own.strips = std::move(strips);
}

}  // namespace faltung::detail::host
