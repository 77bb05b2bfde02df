#include "kernels/gpu/history.hpp"

#include <unordered_map>

#include "backends/hasher.hpp"
#include "backends/host/fork.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr std::size_t most_records = 1024;

static_assert(has_no_padding<Problem>(), "a Problem compares as its bytes; give a new field the place of a spare one");

/// These tell nearly all Queries apart, and equality does the rest.
struct QuickHash {
  std::size_t operator()(const Query& query) const {
    Hasher hasher;
    for (const Axis& axis : std::span(query.problem.axes, query.problem.rank)) {
      hasher.add(axis.output_extent).add(axis.origin).add(axis.taps);
    }
    return hasher.digest()[0];
  }
};

using Records = std::unordered_map<Query, std::shared_ptr<Record>, QuickHash>;

/// Two generations: what has not been used while the recent one filled up is forgotten.
struct History {
  std::mutex mutex;
  Records recent;
  Records older;
};

}  // namespace

void clear_history() {
  History& history = immortal<History>();
  const std::scoped_lock lock(history.mutex);
  history.recent.clear();
  history.older.clear();
}

std::shared_ptr<Record> record_of(const Query& query) {
  Records forgotten;  // released after the lock, since that may unload modules
  History& history = immortal<History>();
  const std::scoped_lock lock(history.mutex);
  if (const auto found = history.recent.find(query); found != history.recent.end()) return found->second;
  const auto older = history.older.find(query);
  auto record = older != history.older.end() ? older->second : std::make_shared<Record>();
  if (history.recent.size() == most_records) {
    forgotten.swap(history.older);
    history.older.swap(history.recent);
  }
  history.recent.emplace(query, record);
  return record;
}

}  // namespace faltung::detail::gpu
