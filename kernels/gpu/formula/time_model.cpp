#include "kernels/gpu/formula/time_model.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace faltung::detail::gpu {
namespace {

using Numbers = std::array<double, sizeof(FormulaTerms) / sizeof(double)>;

constexpr FormulaTerms weights = {
#include "kernels/gpu/formula/weights.inc"
};

bool has_aligned_rows(const formula::Formula& formula, const formula::Layout& layout) {
  const auto is_aligned = [&](Index stride) { return stride * size_of(layout.type) % 16 == 0; };
  return layout.misalignment == 0 && std::all_of(layout.strides, layout.strides + formula.rank - 1, is_aligned);
}

/// The busiest multiprocessor sets the time.
FormulaTerms exchanging_terms(const formula::Formula& formula, const FormulaBlocking& blocking, const FormulaCode& code,
                              int multiprocessors) {
  const Index planes = blocking.z < 0 ? 1 : formula.extents[blocking.z];
  const Index chunk = chunk_for(code, formula, blocking, Index{blocking.blocks} * multiprocessors);
  const Index blocks = ceil_div<Index>(code.tiles * ceil_div(planes, chunk), multiprocessors);
  const double warps = static_cast<double>(lesser<Index>(blocks, blocking.blocks) * blocking.threads()) / 32;
  const double steps = static_cast<double>(blocks * multiprocessors * blocking.threads()) *
                       static_cast<double>(chunk + code.effort.warm_up) / static_cast<double>(formula.size());
  FormulaTerms terms{};
  for (const formula::Layout& layout : formula.layouts)
    terms.moved_bytes += layout.strides[formula.rank - 1] != 0 ? size_of(layout.type) : 0;
  terms.partial_sectors = static_cast<double>(formula.results.size()) / (32 * blocking.columns);
  terms.arithmetic = steps * code.effort.instructions;
  terms.moves = steps * code.effort.moves;
  terms.stalls = steps * (code.effort.instructions + code.effort.moves) / warps;
  return terms;
}

}  // namespace

FormulaTerms terms_of(const formula::Formula& formula, const FormulaBlocking& blocking, const FormulaCode& code,
                      int multiprocessors) {
  if (blocking.exchanges) return exchanging_terms(formula, blocking, code, multiprocessors);
  const int x = formula.rank - 1;
  const double marches = blocking.z >= 0 ? 1 : 0;
  FormulaTerms terms{};
  for (const formula::Layout& layout : formula.layouts) {
    if (layout.strides[x] == 0) continue;
    terms.bytes += size_of(layout.type);
    terms.accesses += 1.0 / blocking.columns;
  }
  terms.marched_bytes = marches * terms.bytes;
  for (const formula::Result& result : formula.results) {
    const formula::Layout& layout = formula.layouts[result.layout];
    if (result.reduces != 0 || has_aligned_rows(formula, layout)) continue;
    terms.cuts += 1.0 / (blocking.threads_x * blocking.columns);
    terms.marched_cut_bytes += marches * size_of(layout.type);
  }

  const double outputs = blocking.columns * blocking.rows;
  const double steps = static_cast<double>(formula.size()) / outputs;
  const double planes = blocking.z >= 0 ? static_cast<double>(formula.extents[blocking.z]) : 1;
  const double chunk = std::clamp(steps / (1024.0 * multiprocessors), 1.0, planes);
  // A step of the warm-up has only some of the work.
  const double again = (1 + 0.7 * code.effort.warm_up / chunk) / outputs;
  terms.instructions = again * code.effort.instructions;
  terms.starts = again / chunk;
  terms.cache_lines = again * code.effort.cache_lines;
  terms.fetched_bytes = again * code.effort.fetched;

  auto numbers = std::bit_cast<Numbers>(terms);
  for (double& term : numbers)
    term *= greater(512.0 * multiprocessors * chunk / steps, 1.0);  // too few threads to fill it
  return std::bit_cast<FormulaTerms>(numbers);
}

double picoseconds_of(const FormulaTerms& terms) {
  const auto numbers = std::bit_cast<Numbers>(terms);
  const auto each = std::bit_cast<Numbers>(weights);
  double cubes = 0;
  int first = 0;
  for (const int count : terms_of_units) {
    cubes += std::pow(std::inner_product(&numbers.at(first), &numbers.at(first) + count, &each.at(first), 0.0), 3);
    first += count;
  }
  return std::cbrt(cubes);
}

double picoseconds_apart(const formula::Formula& formula) {
  double bytes = 0;
  double instructions = 0;
  for (const formula::Term& term : formula.terms) {
    // The passes of a separable filter share one launch.
    const bool is_launch = term.op == Op::filter && formula.terms[term.operands[0]].op != Op::filter;
    bytes += size_of(term.type) * (is_launch ? 3 : term.op == Op::load ? 2 : 0);
    const int taps = term.op == Op::filter ? formula.passes[term.index].taps : 0;
    instructions += size_of(term.type) / 4.0 * (taps + (is_transcendental(term.op) ? 30 : 5));
  }
  return bytes * weights.bytes + instructions * weights.instructions;
}

}  // namespace faltung::detail::gpu
