#include "kernels/gpu/formula/exchange/stencil.hpp"

#include <set>

#include "kernels/gpu/formula/values.hpp"
#include "kernels/model/pass.hpp"

namespace faltung::detail::gpu {
namespace {

using formula::Pass;
using formula::Term;

/// More would take long to compile, and would not fit in the instruction cache.
constexpr double most_instructions = 3000;

int words_of(const Term& term) { return greater(size_of(term.type) / 4, 1); }

}  // namespace

Stencil::Stencil(const formula::Formula& formula, const FormulaBlocking& chosen)
    : f(formula),
      blocking(chosen),
      along{Along{chosen.z},
            {chosen.y, 1, chosen.rows, chosen.rows * chosen.threads_y},
            {f.rank - 1, 1, chosen.columns, chosen.columns * lanes}},
      lead(f.terms.size()) {
  for (Along& each : along) {
    if (each.axis < 0) continue;
    each.least_extent = each.extent = f.extents[each.axis];
    std::set<bool> wraps;
    for (const Pass& pass : f.passes) {
      if (pass.reach[each.axis] > 0) wraps.insert(pass.low[each.axis] == Boundary::wrap);
      is_possible &= pass.reach[each.axis] < 2 * lanes && pass.bank < 0;
      each.least_extent = lesser(each.least_extent, pass.input_extents[each.axis]);
      each.outreaches |= pass.input_extents[each.axis] > each.extent;
    }
    each.wraps = wraps.contains(true);
    is_possible &= wraps.size() < 2 && !(each.wraps && (each.outreaches || each.least_extent < each.extent));
  }
  is_possible &= std::ranges::none_of(f.results, &formula::Result::reduces);
  if (is_possible) find_needs();
  for (Along& each : std::span(along).subspan(y)) {
    const Index beyond = each.outreaches ? each.margins[1] : 0;
    if (!each.wraps && each.extent + beyond <= each.tile) each.margins[0] = each.margins[1] = 0;
    is_possible &= each.pitch() > 0;
    const Index covered = each.extent - (each.wraps ? 0 : each.margins[0] + (each.outreaches ? 0 : each.margins[1]));
    if (is_possible) each.tiles = ceil_div<Index>(covered, each.pitch());
  }
  for (int n = 0; n < std::ssize(f.terms) && is_possible; ++n) {
    if (f.terms[n].op == Op::filter) find_foreign(n);
  }
}

std::vector<Index> Stencil::outside(const Pass& pass, int axis, int offset) {
  std::vector<Index> indices;
  const Index end = pass.output_extents[axis] + offset;
  for (Index index = offset; index < lesser<Index>(end, 0); ++index) indices.push_back(index);
  for (Index index = greater<Index>(pass.input_extents[axis], offset); index < end; ++index) indices.push_back(index);
  return indices;
}

/// Those of the taps, and of the samples that stand in for the ones beyond a side.
Stencil::Span Stencil::span_of(const Pass& pass, int d) const {
  const int axis = along.at(d).axis;
  Span span;
  if (axis < 0 || pass.taps == 0) return {0, 0};
  for (const formula::Tap& tap : f.taps_of(pass)) {
    const int offset = tap.offsets[axis];
    span.add(offset);
    if (along.at(d).wraps) continue;
    for (const Index index : outside(pass, axis, offset)) {
      const formula::Ghost ghost(pass, axis, index);
      for (const auto& part : ghost.samples()) span.add(static_cast<int>(part.index - index + offset));
    }
  }
  return span;
}

/// Each Term is computed as late as it can be. A load comes a step earlier, so that no step waits for its own.
void Stencil::find_needs() {
  std::vector<std::array<Span, 3>> needs(f.terms.size());
  std::vector<Span> reads(f.terms.size());
  const std::array<Span, 3> here{{{0, 0}, {0, 0}, {0, 0}}};
  for (const formula::Result& result : f.results) needs[result.term] = here, reads[result.term].add(0);
  planes = here[z];
  for (auto n = static_cast<int>(f.terms.size()); n-- > 0;) {
    const Term& term = f.terms[n];
    if (reads[n].least > reads[n].most) needs[n] = here, reads[n].add(0);
    lead[n] = reads[n].most + (term.op == Op::load && along[z].axis >= 0 ? 1 : 0);
    planes.add(needs[n][z].least), planes.add(lead[n]);
    for (const int d : {z, y, x}) {
      const Span own = needs[n].at(d);
      const Span taps = term.op == Op::filter ? span_of(f.passes[term.index], d) : here.at(d);
      int(&margins)[2] = along.at(d).margins;
      margins[0] = greater(margins[0], -own.least), margins[1] = greater(margins[1], own.most);
      for (const int operand : term.operands) {
        if (operand < 0) continue;
        needs[operand].at(d).add(own.least + taps.least), needs[operand].at(d).add(own.most + taps.most);
        if (d == z) reads[operand].add(lead[n] + taps.least), reads[operand].add(lead[n] + taps.most);
      }
    }
  }
  for (const Span& each : reads) trail.push_back(each.least);
  for (int& margin : along[x].margins) margin = round_up(margin, along[x].run);
}

void Stencil::find_foreign(int n) {
  const Term& term = f.terms[n];
  for (const formula::Tap& tap : f.taps_of(f.passes[term.index])) {
    const auto offset = [&](int d) { return along.at(d).axis < 0 ? 0 : tap.offsets[along.at(d).axis]; };
    for (int row = offset(y); row < offset(y) + along[y].run; ++row) {
      for (int column = offset(x); column < offset(x) + along[x].run; ++column) {
        if (is_foreign({0, row, column})) foreign[{term.operands[0], row, column}].add(lead[n] + offset(z));
        if (!is_own(y, row))
          foreign[{term.operands[0], row, (column % along[x].run + along[x].run) % along[x].run}].add(lead[n] +
                                                                                                      offset(z));
      }
    }
  }
}

std::optional<FormulaCode> Stencil::outline() const {
  if (!is_possible) return std::nullopt;
  FormulaCode code;
  Effort& effort = code.effort;
  const int outputs = along[y].run * along[x].run;
  for (int n = 0; n < std::ssize(f.terms); ++n) {
    const Term& term = f.terms[n];
    if (term.op == Op::number) continue;
    const Pass* const pass = term.op == Op::filter ? &f.passes[term.index] : nullptr;
    const int times = pass == nullptr ? 1 : pass->taps * (holds_complex(pass->weight_type) ? 2 : 1);
    if (term.op != Op::load) effort.instructions += outputs * times * instructions_of(term.op, term.type);
    effort.carried_words += (lead[n] - trail[n]) * outputs * words_of(term);
  }
  std::size_t shared[2] = {};
  std::map<int, std::size_t> bytes_at_once;
  for (const auto& [place, read] : foreign) {
    const auto [n, row, column] = place;
    const int words = words_of(f.terms[n]);
    effort.carried_words += (read.most - read.least) * words;
    effort.moves += (2 + read.most - read.least) * words;
    if (!is_own(x, column)) continue;
    const bool is_new = read.most == lead[n];
    shared[0] += is_new ? 0 : 4 * words;
    shared[1] = greater(shared[1], is_new ? bytes_at_once[n] += 4 * words : 0);
  }
  code.shared_bytes = 2 * (shared[0] + shared[1]) * blocking.threads();
  effort.warm_up = planes.most - planes.least;
  code.tiles = ceil_div<Index>(along[x].tiles, blocking.threads_x / lanes) * along[y].tiles;
  for (int a = 0; a + 1 < f.rank; ++a) code.tiles *= a == blocking.y || a == blocking.z ? 1 : f.extents[a];
  if (effort.instructions + effort.moves > most_instructions) return std::nullopt;
  return code;
}

/// Besides what it carries, a thread holds the newest plane of a few Terms, with the neighbours of one.
int Stencil::registers() const {
  const std::vector<int> last = f.last_uses();
  const int outputs = along[y].run * along[x].run;
  std::vector<int> freed(f.terms.size() + 1);
  std::map<int, int> neighbours;
  int most_neighbours = 0;
  for (const auto& entry : foreign) {
    const int n = std::get<0>(entry.first);
    most_neighbours = greater(most_neighbours, neighbours[n] += words_of(f.terms[n]));
  }
  int live = 0;
  int most = 0;
  for (int n = 0; n < std::ssize(f.terms); ++n) {
    const bool takes_room = f.terms[n].op != Op::number && lead[n] == trail[n];
    const int words = takes_room ? outputs * words_of(f.terms[n]) : 0;
    freed[last[n]] += words;
    most = greater(most, live += words);
    live -= freed[n];
  }
  return outline().value_or(FormulaCode{}).effort.carried_words + most + most_neighbours / 2 + 32;
}

}  // namespace faltung::detail::gpu
