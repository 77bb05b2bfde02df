// Chooses a thread's share of a Formula, by what the code for each candidate takes.
#include <algorithm>
#include <bit>

#include "kernels/gpu/formula/exchange/stencil.hpp"
#include "kernels/gpu/formula/time_model.hpp"

namespace faltung::detail::gpu {
namespace {

using formula::Formula;

constexpr int block_threads = 128;
constexpr int most_outputs = 8;
constexpr int most_carried_words = 128;

/// With more Passes in a row, inlining them takes long even to rate.
constexpr int deepest_inlined = 6;

/// Whether a filter fills a box of three axes. The model was fitted to none, and is too hopeful if its threads do not
/// march.
bool has_volume(const Formula& formula) {
  return std::ranges::any_of(
      formula.taps, [](const formula::Tap& tap) { return std::ranges::count(tap.offsets, 0) <= max_rank - 3; });
}

int reach_along(const Formula& formula, int axis) {
  int most = 0;
  for (const formula::Pass& pass : formula.passes) most = greater(most, pass.reach[axis]);
  return most;
}

/// Long rows of threads suit memory best, unless too many hang over the end.
void shape_block(FormulaBlocking& blocking, const Formula& formula) {
  const Index lanes = ceil_div<Index>(formula.extents[formula.rank - 1], blocking.columns);
  blocking.threads_x = block_threads;
  if (blocking.y < 0) blocking.threads_x = lanes <= block_threads / 2 ? block_threads / 2 : block_threads;
  if (blocking.y >= 0) {
    blocking.threads_x =
        static_cast<int>(std::bit_ceil<std::size_t>(lesser<Index>(lanes, blocking.z < 0 ? block_threads : 32)));
    while (blocking.threads_x > 16 && 8 * round_up<Index>(lanes, blocking.threads_x) > 9 * lanes)
      blocking.threads_x /= 2;
    const Index runs = ceil_div<Index>(formula.extents[blocking.y], blocking.rows);
    while (blocking.threads_x < lesser<Index>(lanes, block_threads) && block_threads / blocking.threads_x > runs)
      blocking.threads_x *= 2;
  }
  blocking.threads_y = blocking.y < 0 ? 1 : block_threads / blocking.threads_x;
}

std::vector<FormulaBlocking> candidates_for(const Formula& formula) {
  const int x = formula.rank - 1;
  // A thread keeps the weights of a bank if they do not change as it marches.
  const auto suits = [&](int a) {
    const auto varies = [&](const formula::Pass& pass) {
      return pass.bank >= 0 && formula.layouts[pass.bank].strides[a] != 0;
    };
    return reach_along(formula, a) == 0 ? 0 : std::ranges::any_of(formula.passes, varies) ? 1 : 2;
  };
  int z = 0;
  for (int a = 1; a < x; ++a) z = suits(a) > suits(z) ? a : z;
  int widest = 4;
  for (const formula::Layout& layout : formula.layouts)
    widest = greater(widest, layout.strides[x] != 0 ? size_of(layout.type) : 0);
  const auto wraps = [&](const formula::Pass& pass) { return pass.low[x] == Boundary::wrap; };
  const bool may_select = std::none_of(formula.passes.begin(), formula.passes.end(), wraps);

  std::vector<FormulaBlocking> candidates;
  for (const bool marches : {false, true}) {
    if (marches && (x == 0 || reach_along(formula, z) == 0)) continue;
    FormulaBlocking blocking{.y = marches && z == x - 1 ? x - 2 : x - 1, .z = marches ? z : -1};
    // Each row of a marching volume carries several planes of samples, which the model takes too lightly.
    const Index tallest = marches && has_volume(formula) ? 2 : most_outputs;
    const Index most_rows = blocking.y < 0 ? 1 : lesser(formula.extents[blocking.y], tallest);
    for (blocking.columns = 1; blocking.columns <= lesser<Index>(formula.extents[x], 16 / widest);
         blocking.columns *= 2) {
      blocking.selects = may_select && blocking.columns > 1 && reach_along(formula, x) <= 2 * blocking.columns;
      for (blocking.rows = 1; blocking.rows <= lesser<Index>(most_rows, most_outputs / blocking.columns);
           blocking.rows *= 2) {
        shape_block(blocking, formula);
        candidates.push_back(blocking);
      }
    }
  }
  return candidates;
}

}  // namespace

std::vector<RatedBlocking> blockings_for(const Formula& formula, int multiprocessors, std::size_t shared_bytes) {
  const bool is_small = formula.size() < Index{1024} * multiprocessors;
  // The tuned kernels hide much of their arithmetic behind their traffic.
  const double most_time = formula.passes.empty() || is_small ? unbounded_cost : 0.8 * picoseconds_apart(formula);
  std::vector<FormulaBlocking> candidates =
      formula.nesting() > deepest_inlined ? std::vector<FormulaBlocking>() : candidates_for(formula);
  if (formula.nesting() > 1 || std::ranges::any_of(formula.passes, &formula::Pass::extrapolates))
    std::ranges::copy(exchanging_blockings(formula, formula.size() < Index{16384} * multiprocessors),
                      std::back_inserter(candidates));
  std::vector<RatedBlocking> rated;
  const auto rate = [&](const FormulaBlocking& blocking, const FormulaCode& code) {
    const double reloads = blocking.z < 0 && !is_small && has_volume(formula) ? 1.25 : 1;
    const double time = reloads * picoseconds_of(terms_of(formula, blocking, code, multiprocessors));
    if (time < most_time && static_cast<double>(code.tiles) * blocking.threads() < 2e9)
      rated.push_back({blocking, time});
  };
  for (FormulaBlocking blocking : candidates) {
    const auto code = write_code(formula, blocking, false);
    if (!code || code->shared_bytes > shared_bytes) continue;
    if (blocking.exchanges) {
      blocking.blocks = static_cast<int>(lesser<std::size_t>(blocking.blocks, shared_bytes / (code->shared_bytes + 1)));
      rate(blocking, *code);
      // If it spills, it may have more registers.
      blocking.blocks = blocking.blocks * 3 / 4;
      if (blocking.blocks * blocking.threads() >= 256) rate(blocking, *code);
      continue;
    }
    if (code->effort.carried_words > most_carried_words || (blocking.z >= 0 && code->effort.warm_up == 0)) continue;
    if (is_small) rate(blocking, *code);
    // A compiler takes all the registers that it may, so it is first allowed few.
    for (blocking.blocks = is_small ? 1 : 4; blocking.blocks >= 2; --blocking.blocks) {
      if (code->effort.carried_words + 40 <= 512 / blocking.blocks) rate(blocking, *code);
    }
  }
  std::ranges::stable_sort(rated, {}, &RatedBlocking::picoseconds);
  return rated;
}

}  // namespace faltung::detail::gpu
