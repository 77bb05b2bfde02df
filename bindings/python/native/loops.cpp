#include "loops.hpp"

#include <algorithm>
#include <functional>
#include <list>

#include <faltung/runtime/event.hpp>
#include <faltung/runtime/pool.hpp>

#include "backends/host/fork.hpp"
#include "core/step/loop.hpp"
#include "module.hpp"

namespace faltung::detail::python {
namespace {

/// The time of a batch, to within a factor of two.
constexpr double batch_seconds = 0.05;

/// A guess from the bytes and the arithmetic of a step. It only sizes the first batch.
double seconds_of_a_step(StreamRef stream, const step::Recording& recording) {
  double bytes = 0;
  double operations = 0;
  for (const step::Node& node : recording.nodes) {
    double elements = 1;
    for (const Index extent : node.extents) elements *= static_cast<double>(extent);
    if (node.op == Op::load) bytes += 2 * elements * size_of(node.type);
    const Index each = node.op == Op::filter ? recording.filters[node.index].canonical.whole().problem.weight_count()
                       : is_transcendental(node.op) ? 40
                                                    : 1;
    operations += elements * static_cast<double>(each);
  }
  return 4e-6 + (bytes + operations / 4) / (stream.device().is_host() ? 1e9 : 1e12);
}

struct Kept {
  Digest signature;
  std::shared_ptr<const step::Loop> loop;
};

std::shared_ptr<const step::Loop> loop_for(const Executor& executor, const step::Recorded& recorded,
                                           std::span<const step::Argument> inputs, const Options& options) {
  auto& kept = immortal<std::list<Kept>>();  // the last used first; the GIL guards it
  const Digest signature = step::signature_of(executor, recorded, inputs, options);
  if (const auto found = std::ranges::find(kept, signature, &Kept::signature); found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
    return found->loop;
  }
  std::shared_ptr<const step::Loop> loop;
  {
    const WithoutGil released;
    loop = std::make_shared<const step::Loop>(executor, recorded, inputs, std::nullopt, options, true);
    loop->prime(executor);
  }
  // A capture only records the priming, which so serves no run outside its graph.
  if (!executor.stream->capturing()) kept.push_front({signature, loop});
  if (kept.size() > 128) kept.pop_back();
  return loop;
}

/// Calls `run(count)` without the GIL until so many steps are done, with multiples of twice the `depth` until the last
/// call. Between calls it runs Python's signal handlers, and throws what they raise.
void run_in_batches(StreamRef stream, const step::Recording& recording, Index steps, Index depth,
                    const std::function<void(Index)>& run) {
  const Index round = 2 * depth;
  Index rounds = stream.capturing()
                     ? steps / round + 1
                     : static_cast<Index>(batch_seconds / seconds_of_a_step(stream, recording)) / round + 1;
  std::optional<Event> previous;
  for (;;) {
    const auto start = std::chrono::steady_clock::now();
    {
      const WithoutGil released;
      if (steps / round < rounds) return run(steps);
      run(rounds * round);
      steps -= rounds * round;
      if (steps == 0) return;
      // A GPU is one batch behind, so that it is never idle, and a short loop does not wait for it.
      Event done(stream.device());
      stream.record(done);
      if (previous) previous->synchronize();
      previous = done;
    }
    if (entering_python(PyErr_CheckSignals) != 0) throw nb::python_error();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (seconds < batch_seconds / 2) rounds *= 2;
    if (seconds > batch_seconds * 2) rounds = greater<Index>(static_cast<Index>(rounds * batch_seconds / seconds), 1);
  }
}

}  // namespace

void iterate_cached(const Executor& executor, const step::Recorded& recorded, std::span<const step::Argument> inputs,
                    Index steps, const Options& options) {
  const MarkedReleases releases(executor.stream);
  step::check_loop(executor, recorded, inputs, steps, options);
  const auto loop = loop_for(executor, recorded, inputs, options);
  const Allocation workspace = loop->new_workspace(executor);
  run_in_batches(*executor.stream, *recorded.recording, steps, loop->depth(),
                 [&](Index count) { loop->run(executor, inputs, count, workspace); });
}

}  // namespace faltung::detail::python
