// The one way in which Faltung, its ceilings and its peers are timed.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace bench {

using Work = std::function<void()>;

/// Runs some work to its end and returns the milliseconds that it took.
using Stopwatch = std::function<double(const Work&)>;

inline double wall_ms(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// The median time of a call that has already run once. Calls run back to back in batches of about 4 ms, so that
/// neither the clock nor the latency of the first launch counts. There are as many batches as fit `budget_ms`, and at
/// least three unless one takes half a second.
inline double median_ms(const Stopwatch& stopwatch, const Work& call, double budget_ms) {
  const auto batch = [&](int calls) {
    return stopwatch([&] {
      for (int i = 0; i < calls; ++i) call();
    });
  };
  int calls = 1;
  std::vector<double> samples = {batch(calls)};
  while (samples[0] < 3 && calls < 4096) samples[0] = batch(calls *= 2);
  const std::size_t fewest = samples[0] < 500 ? 3 : 1;
  for (double spent = samples[0]; samples.size() < fewest || spent < budget_ms;
       spent += std::max(samples.back(), 1.0)) {
    samples.push_back(batch(calls));
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2] / calls;
}

/// A time, and how it compares with that of something else which ran next to it.
struct Turn {
  double ms;
  double ratio;
};

/// A core's speed drifts, so two things are timed in turns, and the turn of the median ratio counts.
inline Turn median_turn(std::size_t count, const std::function<Turn()>& take_turn) {
  std::vector<Turn> turns(count);
  std::generate(turns.begin(), turns.end(), take_turn);
  std::sort(turns.begin(), turns.end(), [](const Turn& a, const Turn& b) { return a.ratio < b.ratio; });
  return turns[count / 2];
}

}  // namespace bench
