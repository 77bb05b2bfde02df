#include "kernels/gpu/choose/walks/walk.hpp"

#include <algorithm>
#include <array>

namespace faltung::detail::gpu {

const WalkRules &listed_walk(), &dense_walk(), &separable_walk(), &cross_walk(), &masked_walk();

namespace {

/// Of those with one source of tiles, the first that accepts a Problem takes it.
constexpr std::array all_walks{listed_walk, dense_walk, separable_walk, cross_walk, masked_walk};

/// The time to compile grows faster than the code. These bounds on what is unrolled keep NVRTC under two seconds.
constexpr int most_words = 1600;        ///< of all samples, also those between dilated taps, which are dropped late
constexpr int most_window_words = 640;  ///< a much longer window stays in local memory
constexpr int most_windows = 200;

}  // namespace

WalkRules::Loads WalkRules::loads(const Spec& spec) const {
  const Frame frame = frame_of(spec);
  const double stages = 1.0 * frame.middle_taps / spec.blocking.steps;
  return {stages * frame.lines, stages * frame.lines * frame.columns, stages};
}

Choice WalkRules::suited(const Spec& spec, Choice choice) const {
  if (!spec.streams || spec.has_middle) choice.steps = 1;
  if (!spec.streams) choice.stages = lesser(choice.stages, spec.middle_taps > 1 ? 2 : 1);
  return choice;
}

const WalkRules& rules_of(Walk walk) {
  return (*std::find_if(all_walks.begin(), all_walks.end(), [&](auto rules) { return rules().walk == walk; }))();
}

std::optional<Design> with_walk(const Design& outline, const Problem& problem, const Hints& hints, TileSource tiles) {
  for (const auto rules : all_walks) {
    if (rules().tiles != tiles) continue;
    Design design = outline;
    design.spec.walk = rules().walk;
    if (rules().accept(design, problem, hints)) return design;
  }
  return std::nullopt;
}

int samples_with_shared_rows(const Spec& spec, int rows, int reach) {
  const Blocking& blocking = spec.blocking;
  const int row = lesser(blocking.columns * spec.step_x + reach, most_registers);
  const int shared = (blocking.items - 1) * std::clamp(rows - spec.step_y, 0, spec.step_y) * row;
  const int kept =
      shared * (spec.sum_bytes == 4 ? 6 : 7) / 8 + blocking.columns;  // it reorders some taps, most with floats
  return greater(blocking.items * window_of(spec), kept);
}

bool has_few_reads(const Spec& spec, int rows, int taps) {
  const Index words = greater(spec.staged_bytes / 4, 1);
  const Index a_tap = spec.sample_of(spec.blocking.columns - 1) + spec.read_width();
  const Index window = a_tap + (spec.taps_share_samples() ? Index{taps - 1} * spec.dilation_x : 0);
  const Index windows = Index{rows} * (spec.taps_share_samples() ? 1 : taps);
  return windows <= most_windows && window * words <= most_window_words && windows * window * words <= most_words;
}

}  // namespace faltung::detail::gpu
