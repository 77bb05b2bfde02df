// How far the results of a step reach into its inputs.
#include "core/step/halo.hpp"

#include <algorithm>

#include "core/call/messages.hpp"

namespace faltung::detail::step {
namespace {

Halo none(std::size_t rank) {
  Halo halo;
  while (halo.low.size() < rank) halo.low.push_back(0);
  halo.high = halo.low;
  return halo;
}

/// What the operand of a filter needs, if its result needs `outer`.
Halo through(const Filter& filter, const Halo& outer) {
  Halo halo = filter.halo;
  const Problem& problem = filter.canonical.whole().problem;
  const auto further = [](Index own, Index step, Index beyond) {
    return static_cast<Index>(lesser(static_cast<long double>(beyond) * step + own, 0x1p62L));
  };
  halo.corners |= outer.corners;
  for (const Axis& axis : std::span(problem.axes, problem.rank)) {
    const int a = axis.user_axis;
    halo.low[a] = further(halo.low[a], axis.step, outer.low[a]);
    halo.high[a] = further(halo.high[a], axis.step, outer.high[a]);
    for (int b = 0; b < problem.rank; ++b)
      halo.corners |= b != a && axis.reach() > 0 && outer.low[b] + outer.high[b] > 0;
  }
  return halo;
}

Halo reshaped(const Halo& outer, const Indices& axes) {
  Halo halo;
  for (const Index a : axes) {
    halo.low.push_back(a < 0 ? 0 : outer.low[a]);
    halo.high.push_back(a < 0 ? 0 : outer.high[a]);
  }
  halo.corners = outer.corners && axes.size() > 1;
  return halo;
}

}  // namespace

void widen(Halo& halo, const Halo& other) {
  for (std::size_t n = 1; n <= std::min(halo.low.size(), other.low.size()); ++n) {
    for (const auto side : {&Halo::low, &Halo::high})
      (halo.*side).end()[-n] = greater((halo.*side).end()[-n], (other.*side).end()[-n]);
  }
  halo.corners |= other.corners;
}

Halo halo_among(const std::vector<Halo>& halos, std::optional<Index> input) {
  if (input && (*input < 0 || *input >= std::ssize(halos)))
    reject("halo: it is asked of input ", Ordinal{*input}, ", but there are ", halos.size());
  if (input) return halos[*input];
  Halo widest;
  for (Halo each : halos) {
    if (each.low.size() > widest.low.size()) std::swap(each, widest);
    widen(widest, each);
  }
  return widest;
}

std::vector<Halo> halos_of(const Recorded& recorded, std::size_t inputs) {
  const std::vector<Node>& nodes = recorded.recording->nodes;
  std::vector<Halo> halos;
  for (const Node& node : nodes) halos.push_back(none(node.extents.size()));
  std::vector<bool> is_needed(nodes.size());
  for (const int result : recorded.results) {
    if (result >= 0) is_needed[result] = true;
  }
  for (std::size_t n = nodes.size(); n-- > 0;) {
    const Node& node = nodes[n];
    Halo halo = node.op == Op::filter ? through(recorded.recording->filters[node.index], halos[n]) : halos[n];
    if (node.op == Op::view) halo = reshaped(halo, matching_axes(nodes[node.operands[0]].extents, node.extents));
    for (const int operand : node.operands) {
      if (operand < 0 || !is_needed[n]) continue;
      is_needed[operand] = true;
      widen(halos[operand], halo);
    }
  }
  halos.resize(inputs);
  return halos;
}

}  // namespace faltung::detail::step
