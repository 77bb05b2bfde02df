#include "core/step/cache.hpp"

#include <algorithm>
#include <bit>

#include "backends/host/fork.hpp"
#include "core/call/overlap.hpp"
#include "core/step/checks.hpp"
#include "core/step/schedule.hpp"

namespace faltung::detail::step {
namespace {

class Cache {
 public:
  std::shared_ptr<const Schedule> find(const Digest& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().schedule;
  }

  void keep(const Digest& key, std::shared_ptr<const Schedule> schedule) {
    Entry oldest;  // is released after the lock
    const std::scoped_lock lock(mutex_);
    entries_.insert(entries_.begin(), {key, std::move(schedule)});
    if (entries_.size() <= capacity) return;
    oldest = std::move(entries_.back());
    entries_.pop_back();
  }

 private:
  struct Entry {
    Digest key = {};
    std::shared_ptr<const Schedule> schedule;
  };
  static constexpr std::size_t capacity = 128;

  host::ForkSafeMutex mutex_;
  std::vector<Entry> entries_;  ///< the last used first
};

Digest key_of(const Executor& executor, const Recorded& recorded, const Arguments& arguments, const Options& options) {
  Hasher hasher;
  recorded.recording->add_to(hasher);
  hasher.add(std::as_bytes(std::span(recorded.results)));
  hasher.add(std::bit_cast<std::uintptr_t>(state_of(executor.require_stream("a cached step").device())));
  add_choices(hasher, options);
  for (const Argument& output : arguments.outputs) {
    const TensorView& array = output.array;
    hasher.add(static_cast<UInt64>(array.type));
    hasher.add(std::as_bytes(std::span(array.extents))).add(std::as_bytes(std::span(array.strides)));
    for (const Argument& input : arguments.inputs)
      hasher.add(input.number || !may_overlap(array, input.array) ? 0 : are_the_same(array, input.array) ? 1 : 2);
  }
  return hasher.digest();
}

}  // namespace

void run_cached(const Executor& executor, const Recorded& recorded, const Arguments& arguments,
                const Options& options) {
  const MarkedReleases releases(executor.stream);
  check_call(executor, arguments, options);
  check_results(recorded, arguments.outputs);
  const Digest key = key_of(executor, recorded, arguments, options);
  if (const auto known = immortal<Cache>().find(key))
    return known->run(executor, arguments, known->new_workspace(executor));
  const auto schedule = std::make_shared<const Schedule>(executor, recorded, arguments, options, true);
  const Allocation workspace = schedule->prime(executor);
  // A capture only records the priming, which so serves no run outside its graph.
  if (!executor.stream->capturing()) immortal<Cache>().keep(key, schedule);
  schedule->run(executor, arguments, workspace);
}

}  // namespace faltung::detail::step
