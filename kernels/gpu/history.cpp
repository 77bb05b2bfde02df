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

struct DigestHash {
  std::size_t operator()(const Digest& digest) const { return digest[0]; }
};

/// Two generations: what has not been used while the recent one filled up is forgotten.
template <class Key, class Value, class Hash>
class History {
 public:
  std::shared_ptr<Value> find(const Key& key) {
    Records forgotten;  // released after the lock, since that may unload modules
    const std::scoped_lock lock(mutex_);
    if (const auto found = recent_.find(key); found != recent_.end()) return found->second;
    const auto older = older_.find(key);
    auto record = older != older_.end() ? older->second : std::make_shared<Value>();
    if (recent_.size() == most_records) {
      forgotten.swap(older_);
      older_.swap(recent_);
    }
    recent_.emplace(key, record);
    return record;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    recent_.clear();
    older_.clear();
  }

 private:
  using Records = std::unordered_map<Key, std::shared_ptr<Value>, Hash>;

  std::mutex mutex_;
  Records recent_;
  Records older_;
};

using OfProblems = History<Query, Record, QuickHash>;
using OfFormulas = History<Digest, FormulaRecord, DigestHash>;

}  // namespace

void clear_history() {
  immortal<OfProblems>().clear();
  immortal<OfFormulas>().clear();
}

std::shared_ptr<Record> record_of(const Query& query) { return immortal<OfProblems>().find(query); }

std::shared_ptr<FormulaRecord> record_of(const DeviceState* context, const formula::Formula& formula) {
  const Digest digest = formula.digest();
  return immortal<OfFormulas>().find(
      Hasher().add(digest[0]).add(digest[1]).add(reinterpret_cast<std::uintptr_t>(context)).digest());
}

}  // namespace faltung::detail::gpu
