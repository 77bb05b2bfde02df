#include "mpi/dependencies.hpp"

#include <algorithm>

namespace faltung::detail::distributed {
namespace {

/// For each axis of an operand, the one of `rank` that it is broadcast along or viewed as, or -1 if its extent is 1.
Indices axes_in(const step::Node* reader, std::size_t rank, const step::Node& operand) {
  if (reader != nullptr && reader->op == Op::view) return step::matching_axes(operand.extents, reader->extents);
  Indices axes = operand.extents;
  for (std::size_t a = 0; a < axes.size(); ++a)
    axes[a] = operand.extents[a] == 1 ? -1 : static_cast<Index>(rank - axes.size() + a);
  return axes;
}

}  // namespace

Dependencies::Dependencies(step::Recorded whole) : whole_(std::move(whole)) {
  const std::vector<step::Node>& nodes = whole_.recording->nodes;
  for (const step::Filter& filter : whole_.recording->filters) reaches_.emplace_back(filter.canonical);
  for (const step::Node& own : nodes) {
    Axes axes = Axes().set();
    if (own.op == Op::filter) axes = reaches_[own.index].is_periodic() & is_periodic_[own.operands[0]];
    for (const int x : own.operands) {
      if (x < 0 || own.op == Op::filter || own.op == Op::reduce) continue;
      const Indices read = axes_in(&own, own.extents.size(), nodes[x]);
      for (std::size_t a = 0; a < read.size(); ++a) {
        if (read[a] >= 0 && !is_periodic_[x][a]) axes.reset(read[a]);
      }
    }
    is_periodic_.push_back(axes);
  }
  is_filtered_.resize(nodes.size());
  for (std::size_t n = nodes.size(); n-- > 0;) {
    has_nested_filters_ |= is_filtered_[n] && nodes[n].op == Op::filter;
    for (const int x : nodes[n].operands) {
      if (x >= 0 && (is_filtered_[n] || nodes[n].op == Op::filter)) is_filtered_[x] = true;
    }
  }
}

int Dependencies::top(std::size_t result) const {
  const int n = whole_.results[result];
  return node(n).op == Op::reduce ? node(n).operands[0] : n;
}

Box Dependencies::through(const Box& box, int operand, const step::Node* reader) const {
  Box read;
  for (const Index a : axes_in(reader, box.size(), node(operand))) read.push_back(a < 0 ? Range{0, 1} : box[a]);
  return read;
}

Axes Dependencies::run_on(int filtered, const Box& needed) const {
  const step::Node& own = node(filtered);
  Axes axes = reach(filtered).may_run_on() & is_periodic_[own.operands[0]];
  for (std::size_t a = 0; a < needed.size(); ++a) axes[a] = axes[a] && needed[a] != Range{0, own.extents[a]};
  return axes;
}

Boxes Dependencies::needs(const Boxes& results) const {
  Boxes needed(whole_.recording->nodes.size());
  for (std::size_t n = 0; n < results.size(); ++n) {
    if (results[n]) include(needed[top(n)], through(*results[n], top(n)));
  }
  for (auto n = static_cast<int>(needed.size()); n-- > 0;) {
    if (!needed[n] || volume(*needed[n]) == 0) continue;
    const Box box = *needed[n];
    if (node(n).op == Op::filter) {
      const Axes axes = run_on(n, box);
      include(needed[node(n).operands[0]], reach(n).needed(reach(n).closed(box, axes), axes));
      continue;
    }
    for (const int x : node(n).operands) {
      if (x >= 0) include(needed[x], through(box, x, &node(n)));
    }
  }
  return needed;
}

bool Dependencies::keeps_places() const { return std::ranges::all_of(reaches_, &Reach::keeps_places); }

}  // namespace faltung::detail::distributed
