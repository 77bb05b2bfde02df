#include "kernels/gpu/choose/search.hpp"

#include <array>
#include <bit>
#include <utility>

#include "kernels/gpu/choose/tile.hpp"
#include "kernels/gpu/choose/time_model.hpp"

namespace faltung::detail::gpu {
namespace {

struct Candidate {
  Design design;
  double time;
};

/// Gives up what is missed least, or returns false if nothing is left.
bool shrink(const Design& outline, Choice& choice) {
  const auto halve = [](int& count, int least = 1) { return count > least && (count /= 2, true); };
  const auto shorten = [](int& run) { return run > 1 && (run /= run % 5 == 0 ? 5 : run % 3 == 0 ? 3 : 2, true); };
  if (!fits_a_thread(outline, choice)) return halve(choice.items) || shorten(choice.columns);
  const int threads = choice.threads_x * choice.threads_y;
  return halve(choice.steps) || halve(choice.stages, 3) || (threads > 128 && halve(choice.threads_y)) ||
         halve(choice.items) || halve(choice.stages) ||
         (threads > 32 && halve(choice.threads_x > choice.threads_y ? choice.threads_x : choice.threads_y));
}

std::optional<Candidate> first_that_fits(const Design& outline, const Choice& start, const DeviceProperties& device) {
  Choice choice = start;
  while (choice.threads_x > 1 && Index{choice.threads_x} / 2 * choice.columns >= outline.mapping.width()) {
    choice.threads_x /= 2;
    choice.threads_y *= 2;
  }
  do {
    if (auto design = with_tile(outline, choice, device)) {
      const double time = TimeModel(*design, device.multiprocessors, design->spec.blocking.blocks).best_chunk().time;
      return Candidate{std::move(*design), time};
    }
  } while (shrink(outline, choice));
  if (!start.stacks_middle || !outline.spec.has_middle) return std::nullopt;
  choice = start;
  choice.stacks_middle = false;
  return first_that_fits(outline, choice, device);
}

/// Takes the best variation, as long as that is ahead by its margin.
Candidate climb(const Design& outline, Candidate best, const Margins& margins, const DeviceProperties& device) {
  const auto work_of = [](const Choice& c) { return std::array{c.columns, c.items, c.steps, c.stages}; };
  for (;;) {
    std::optional<Candidate> next;
    for (const Choice& choice : variations(outline.spec, best.design.choice)) {
      auto other = first_that_fits(outline, choice, device);
      if (!other || (next && other->time >= next->time)) continue;
      const bool is_reshaped = work_of(other->design.choice) == work_of(best.design.choice);
      if (other->time < (1 - (is_reshaped ? margins.block : margins.thread)) * best.time) next = std::move(other);
    }
    if (!next) return best;
    best = std::move(*next);
  }
}

}  // namespace

std::vector<Choice> variations(const Spec& spec, const Choice& choice) {
  std::vector<Choice> all;
  const int threads = round_up(choice.threads_x * choice.threads_y * choice.layers, 32);
  const auto add = [&](Choice other, int most_threads) {
    other.threads_y = most_threads / other.threads_x / other.layers;
    if (other.threads_y > 0 && other != choice) all.push_back(other);
  };
  const auto vary = [&](auto field, const auto& values) {
    for (const auto value : values) {
      Choice other = choice;
      other.*field = value;
      add(other, threads);
    }
  };
  using List = std::initializer_list<int>;
  // An odd number of 16-byte packs, so that a warp's reads meet in no bank.
  const int run = greater(spec.sums_a_pack() / (spec.step_x % 2 == 0 ? 2 : 1), 1);
  for (const int columns : {run, 3 * run, 5 * run}) {
    Choice other = choice;
    other.columns = columns;
    add(other, threads);
    other.threads_x = static_cast<int>(std::bit_ceil<unsigned>(choice.threads_x * choice.columns / columns));
    add(other, threads);
  }
  vary(&Choice::items, List{1, 2, 3, 4, 6, 8, 12});
  vary(&Choice::threads_x, List{1, 2, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 256});
  for (const int most : {64, 128, 192, 256, 384, 512}) add(choice, most);
  if (spec.streams || spec.has_middle) vary(&Choice::stages, List{1, 2, 3});
  if (spec.streams) vary(&Choice::steps, List{1, 2, 3, 4, 8});
  if (choice.stacks_middle) vary(&Choice::layers, List{1, 2, 3, 4, 6, 8});
  if (spec.taps_y == 1) vary(&Choice::along_x, std::array{!choice.along_x});
  if (spec.walk == Walk::separable) vary(&Choice::shares_x_pass, std::array{!choice.shares_x_pass});
  return all;
}

std::optional<Design> fastest_tile(const Design& outline, const DeviceProperties& device,
                                   const std::optional<Choice>& row, Margins margins) {
  const Spec& spec = outline.spec;
  const Choice plain{.streams = spec.streams,
                     .threads_x = 32,
                     .columns = spec.sums_a_pack(),
                     .items = 4,
                     .steps = 2,
                     .stages = 2,
                     .chunk = row ? row->chunk : longest_chunk,
                     .unrolled = row ? row->unrolled : 1024,
                     .shares_x_pass = true};
  Choice tall = plain;
  tall.threads_x = 8;
  tall.threads_y = 32;
  tall.columns *= 3;
  tall.items = 2;

  const bool row_fits = row && fits_a_thread(outline, *row);
  if (!row_fits) margins = {};
  std::optional<Candidate> best;
  for (const std::optional<Choice>& start : {row, {plain}, {tall}}) {
    auto found = start ? first_that_fits(outline, *start, device) : std::nullopt;
    if (found) found = climb(outline, std::move(*found), margins, device);
    if (found && (!best || found->time < (1 - margins.block - margins.thread) * best->time)) best = std::move(found);
    if (best && row_fits && spec.streams) break;  // the model errs more on those
  }
  return best ? std::optional(std::move(best->design)) : std::nullopt;
}

}  // namespace faltung::detail::gpu
