#include "mpi/pieces.hpp"

#include <algorithm>

#include "core/step/halo.hpp"

namespace faltung::detail::distributed {
namespace {

bool has_any(const Boxes& boxes) {
  return std::ranges::any_of(boxes, [](const auto& box) { return box.has_value(); });
}

/// All that there are become `box`.
Boxes all_as(Boxes boxes, const Box& box) {
  for (auto& each : boxes) each = each ? std::optional(box) : std::nullopt;
  return boxes;
}

}  // namespace

Pieces::Pieces(const Distribution& given, step::Recorded whole, std::span<const step::Argument> outputs)
    : blocks(given), step(std::move(whole)), halos(step::halos_of(step.whole(), given.inputs.size())), own(given.own) {
  for (std::size_t n = 0; n < own.size(); ++n) {
    has_reductions |= !outputs[n].is_omitted && is_reduction(n);
    if (outputs[n].is_omitted) own[n].reset();
  }
  Boxes inner = find_interior();
  if (has_any(inner)) {
    // All of a block is better aligned than its interior, and the rims overwrite their part afterwards.
    Boxes all = inner;
    for (std::size_t n = 0; n < all.size(); ++n) all[n] = all[n] && !has_reductions ? own[n] : all[n];
    interior.emplace(step, inner).compute(all);
    if (!stays_within(*interior)) interior->compute(inner);
    if (!stays_within(*interior)) interior.reset();
  }

  std::vector<Boxes> wanted(2 * max_rank, Boxes(own.size()));
  for (std::size_t n = 0; n < own.size(); ++n) {
    if (!own[n]) continue;
    const Indices order = own[n]->size() == blocks.leading->order().size()
                              ? blocks.leading->order()
                              : step::axes_by_stride(step::compact_strides(blocks.extents[n], {}));
    const std::vector<Box> boxes = rims_of(*own[n], interior ? inner[n] : std::nullopt, order);
    for (std::size_t k = 0; k < boxes.size(); ++k) {
      if (volume(boxes[k]) > 0) wanted[k][n] = boxes[k];
    }
  }
  for (Boxes& boxes : wanted) {
    if (!has_any(boxes)) continue;
    Excerpt& rim = rims.emplace_back(step, std::move(boxes));
    if (step.has_nested_filters() && !has_reductions) rim.compute(rim.framed(blocks.extents));
  }
}

/// Results of the same extents and block have the same interior, so that they fuse.
Boxes Pieces::find_interior() const {
  Boxes inner(own.size());
  Boxes left = own;
  for (std::size_t first = 0; first < own.size(); ++first) {
    if (!left[first]) continue;
    Boxes group(own.size());
    for (std::size_t n = first; n < own.size(); ++n) {
      if (left[n] == own[first] && blocks.extents[n] == blocks.extents[first]) std::swap(group[n], left[n]);
    }
    const auto found = interior_of(*own[first], blocks.extents[first], [&](const Box& box) {
      const Boxes needed = step.needs(all_as(group, box));
      for (int n = 0; n < std::ssize(needed); ++n) {
        const step::Node& node = step.node(n);
        if (node.op == Op::load && needed[n] && !contains(blocks.inputs[node.index]->block(), *needed[n])) return false;
      }
      return true;
    });
    for (std::size_t n = first; n < own.size(); ++n) inner[n] = group[n] ? found : inner[n];
  }
  return inner;
}

bool Pieces::stays_within(const Excerpt& excerpt) const {
  return std::ranges::all_of(excerpt.loads(), [&](const Excerpt::Load& load) {
    return contains(blocks.inputs[load.input]->block(), load.box);
  });
}

std::vector<Excerpt> Pieces::slabs() const {
  if (!interior || step.has_nested_filters()) return {};
  const Boxes& inner = interior->wanted();
  const Box& box = **std::ranges::find_if(inner, [](const auto& each) { return each.has_value(); });
  const auto first = std::ranges::find(inner, box) - inner.begin();
  if (own != all_as(inner, *own[first]) || inner != all_as(inner, box) || box.size() != blocks.leading->order().size())
    return {};
  const Index axis = blocks.leading->order()[0];
  const Halo halo = step::halo_among(halos, std::nullopt);
  std::vector<Excerpt> slabs;
  for (const Box& slab : slabs_of(box, axis, halo.low.size() == box.size() ? halo.low[axis] + halo.high[axis] : 0))
    slabs.emplace_back(step, all_as(inner, slab));
  const bool are_sound = std::ranges::all_of(slabs, [&](const Excerpt& slab) { return stays_within(slab); });
  return are_sound ? slabs : std::vector<Excerpt>();
}

bool Pieces::needs_corners(std::size_t input) const {
  return halos[input].corners || !step.keeps_places() || own != all_as(own, blocks.inputs[input]->block());
}

}  // namespace faltung::detail::distributed
