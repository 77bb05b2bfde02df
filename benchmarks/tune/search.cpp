#include "search.hpp"

#include <algorithm>
#include <array>

namespace faltung::tune {
namespace {

using detail::gpu::Walk;

/// A smaller gain may be noise.
constexpr double least_gain = 0.008;

constexpr std::array fields{&Choice::threads_x, &Choice::threads_y, &Choice::columns, &Choice::items,
                            &Choice::steps,     &Choice::stages,    &Choice::chunk,   &Choice::unrolled};

bool is_sensible(const Choice& choice) {
  const int threads = choice.threads_x * choice.threads_y;
  return std::all_of(fields.begin(), fields.end() - 1, [&](auto field) { return choice.*field >= 1; }) &&
         threads >= 64 && threads <= 512 && choice.threads_x >= 8 && choice.items <= 16 && choice.steps <= 16 &&
         choice.stages <= 6 && choice.chunk <= 1024 && choice.unrolled <= 2400 &&
         (!choice.streams || choice.chunk >= 4);
}

/// Neighbouring threads should read and write whole 16-byte packs, and an odd number of them.
std::vector<int> column_counts(const Kind& kind) {
  const int pack = 16 / kind.sum_bytes;
  if (kind.sample_bytes < 4) return {4, 8, 16};
  if (kind.walk != Walk::dense || kind.step > 1) return {pack / 2, pack, 2 * pack, 3 * pack};
  return kind.taps_x >= 9 ? std::vector{pack, 3 * pack, 5 * pack, 7 * pack} : std::vector{pack, 2 * pack, 3 * pack};
}

std::vector<Choice> neighbours(const Kind& kind, const Choice& from) {
  std::vector<Choice> all;
  const auto add = [&](auto change) { change(all.emplace_back(from)); };
  const auto scale = [&](int Choice::*field) {
    add([&](Choice& c) { c.*field *= 2; });
    add([&](Choice& c) { c.*field /= 2; });
  };
  const bool has_rows = kind.taps_z > 0 || (kind.taps_y > 0 && !from.streams);
  scale(has_rows ? &Choice::threads_y : &Choice::threads_x);
  scale(&Choice::items);
  if (has_rows) {
    add([](Choice& c) { c.threads_x *= 2, c.threads_y /= 2; });
    add([](Choice& c) { c.threads_x /= 2, c.threads_y *= 2; });
    add([](Choice& c) { c.threads_x *= 2; });
    add([](Choice& c) { c.items += c.items < 4 ? 1 : 2; });
  }
  const std::vector<int> counts = column_counts(kind);
  const auto at = std::lower_bound(counts.begin(), counts.end(), from.columns);
  if (at != counts.begin()) add([&](Choice& c) { c.columns = at[-1]; });
  if (counts.end() - at > 1) add([&](Choice& c) { c.columns = at[1]; });
  if (counts.end() - at > 1 && from.items > 1) add([&](Choice& c) { c.columns = at[1], c.items /= 2; });
  if (from.streams) {
    scale(&Choice::steps);
    scale(&Choice::chunk);
    add([](Choice& c) { c.chunk /= 4; });
    add([](Choice& c) { ++c.stages; });
    add([](Choice& c) { --c.stages; });
  }
  if (kind.walk == Walk::dense) scale(&Choice::unrolled);
  if (kind.taps_y == 0)
    all.push_back({!from.streams, from.threads_x, 1, from.columns, from.items, 1, from.streams ? 1 : 2,
                   from.streams ? 1 : 32, from.unrolled});
  if (kind.taps_z == 0 && kind.taps_y > 0) {
    const int pack = 16 / std::max(kind.sample_bytes, 2);
    const int unrolled = kind.walk == Walk::dense ? 2048 : 0;
    if (from.streams) all.push_back({false, 32, 4, pack, 8, 1, 1, 1, unrolled});
    if (from.streams) all.push_back({false, 16, 8, 3 * pack, 2, 1, 1, 1, unrolled});
    if (!from.streams) all.push_back({true, 128, 1, pack, 1, 4, 2, 256, unrolled});
  }
  return all;
}

}  // namespace

std::vector<Choice> Search::next() {
  std::vector<Choice> candidates = neighbours(row_.kind, row_.choice);
  candidates.insert(candidates.end(), promising_.begin(), promising_.end());
  tried_.push_back(row_.choice);
  std::vector<Choice> choices{row_.choice};
  for (const Choice& choice : candidates) {
    if (!is_sensible(choice) || std::find(tried_.begin(), tried_.end(), choice) != tried_.end()) continue;
    tried_.push_back(choice);
    choices.push_back(choice);
  }
  if (choices.size() == 1) choices.clear();
  return choices;
}

void Search::report(const std::vector<Choice>& choices, const std::vector<Times>& times) {
  std::vector<std::size_t> better;
  for (std::size_t n = 1; n < choices.size(); ++n) {
    const double score = times[n].score();
    if (score > 0 && (times[0].score() == 0 || score < times[0].score() * (1 - least_gain))) better.push_back(n);
  }
  std::sort(better.begin(), better.end(), [&](auto a, auto b) { return times[a].score() < times[b].score(); });
  times_ = times[better.empty() ? 0 : better[0]];
  promising_.clear();
  if (better.empty()) return;

  // Changes that each helped may help together: try the best with those of the runners-up added, one after another.
  Choice combined = row_.choice = choices[better[0]];
  for (const std::size_t n : better) {
    if (choices[n].streams != choices[0].streams || combined.streams != choices[0].streams) continue;
    for (const auto field : fields) {
      if (combined.*field == choices[0].*field) combined.*field = choices[n].*field;
    }
    promising_.push_back(combined);
  }
}

}  // namespace faltung::tune
